"""Reads the `seatunnel.engine` part of a settings file."""

from fnmatch import fnmatchcase

from seaway.errors import BadInput, did_you_mean

_PREFIX = "seatunnel.engine."
_SAME = {
    "classloader-cache-mode": "classloader_cache_mode",
    "history-job-expire-minutes": "history_job_expire_minutes",
    "job-schedule-strategy": "job_schedule_strategy",
    "checkpoint.interval": "checkpoint_interval_ms",
}
_STORAGE = "checkpoint.storage.plugin-config."
_READ_BELOW = ("backup-count", "slot-service.dynamic-slot", "slot-service.slot-num")
# They tune what Seaway does in its own way, or what it does not have.
_WITHOUT_EFFECT = (
    "queue-type",
    "task-execution-thread-share-mode",
    "print-execution-info-interval",
    "print-job-metrics-info-interval",
    "job-metrics-backup-interval",
    "slot-service.slot-allocate-strategy",
    "checkpoint.timeout",
    "checkpoint.schema-change-timeout",
    "checkpoint.storage.*",
    "http.*",
    "telemetry.*",
    "coordinator-service.*",
    "event-report-http.*",
    "jar-storage.*",
)


def as_settings(flat: dict[str, str], has_brokers: bool, file: str) -> dict[str, object]:
    """`flat` has dotted keys."""
    keys = {name.removeprefix(_PREFIX).replace("_", "-").lower(): value for name, value in flat.items()}
    known = [*_SAME, *_READ_BELOW, *_WITHOUT_EFFECT]
    if unknown := [name for name in keys if not any(fnmatchcase(name, pattern) for pattern in known)]:
        raise BadInput(
            f"{file}: seatunnel.engine has no key {unknown[0][:80]!r}.",
            f"{did_you_mean(unknown[0], known)}Correct it, or take it out.",
        )
    values: dict[str, object] = {setting: keys[name] for name, setting in _SAME.items() if name in keys}
    if keys.get("slot-service.dynamic-slot", "true").lower() == "false":
        values["slots"] = keys.get("slot-service.slot-num", 2)
    if has_brokers and (backups := keys.get("backup-count")):  # The local broker is alone.
        values["replicas"] = int(backups) + 1 if backups.isdecimal() else backups
    if namespace := keys.get(f"{_STORAGE}namespace"):
        if not keys.get(f"{_STORAGE}fs.defaultfs", "file:").startswith("file:") or f"{_STORAGE}s3.bucket" in keys:
            raise BadInput(f"{file}: checkpoints can only be stored in a folder.", "Set fs.defaultFS to file:///.")
        values["checkpoint_path"] = namespace
    return values
