"""Reads the `seatunnel.engine` part of a settings file."""

from fnmatch import fnmatchcase

from seaway.errors import BadInput, did_you_mean

_PREFIX = "seatunnel.engine."
_SAME = {
    "classloader-cache-mode": "classloader_cache_mode",
    "history-job-expire-minutes": "history_job_expire_minutes",
    "job-schedule-strategy": "job_schedule_strategy",
    "checkpoint.interval": "checkpoint_interval_ms",
    "checkpoint.timeout": "checkpoint_timeout_ms",
    "checkpoint.storage.max-retained": "checkpoint_max_retained",
    "http.port": "http_port",
    "http.context-path": "http_context_path",
    "event-report-http.url": "webhook_url",
}
_STORAGE = "checkpoint.storage.plugin-config."
_S3_OPTIONS = {
    "fs.s3a.access.key": "access_key",
    "fs.s3a.secret.key": "secret_key",
    "fs.s3a.session.token": "session_token",
    "fs.s3a.endpoint": "endpoint",
    "fs.s3a.endpoint.region": "region",
}
_HDFS_OPTIONS = {
    "hdfs-site-path": "site_files",
    "kerberosprincipal": "kerberos_principal",
    "kerberoskeytabfilepath": "kerberos_keytab",
}
_READ_BELOW = ("backup-count", "slot-service.dynamic-slot", "slot-service.slot-num")
# They tune what Seaway does in its own way, or what it does not have.
_WITHOUT_EFFECT = (
    "queue-type",
    "task-execution-thread-share-mode",
    "print-execution-info-interval",
    "print-job-metrics-info-interval",
    "job-metrics-backup-interval",
    "slot-service.slot-allocate-strategy",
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
    if keys.get("http.enable-dynamic-port", "").lower() == "true" and values.get("http_port") == "8080":
        del values["http_port"]
    headers = {name.partition("event-report-http.headers.")[2]: value for name, value in flat.items()}
    if headers := {name: value for name, value in headers.items() if name}:
        values["webhook_headers"] = headers
    if keys.get("slot-service.dynamic-slot", "true").lower() == "false":
        values["slots"] = keys.get("slot-service.slot-num", 2)
    if has_brokers and (backups := keys.get("backup-count")):  # The local broker is alone.
        values["replicas"] = int(backups) + 1 if backups.isdecimal() else backups
    if keys.get("checkpoint.storage.type", "hdfs").lower() not in ("hdfs", "localfile"):
        raise BadInput(f"{file}: checkpoint.storage.type is neither hdfs nor localfile.", "Correct it.")
    config = {name.removeprefix(_STORAGE): value for name, value in keys.items() if name.startswith(_STORAGE)}
    # Hadoop's keys keep their spelling.
    hadoop = {name.partition(".seatunnel.hadoop.")[2]: value for name, value in flat.items()}
    return values | _storage(config, {name: value for name, value in hadoop.items() if name}, file)


def _storage(config: dict[str, str], hadoop: dict[str, str], file: str) -> dict[str, object]:
    address = config.get("s3.bucket") or config.get("oss.bucket") or config.get("fs.defaultfs") or "file:"
    scheme = "s3" if "s3.bucket" in config else address.partition(":")[0].lower()
    kind, namespace = config.get("storage.type", "").lower(), config.get("namespace", "/seatunnel/checkpoint")
    if scheme == "file" and kind in ("", "local", "hdfs"):
        return {"checkpoint_path": namespace} if config.get("namespace") else {}
    place = f"{address.rpartition('://')[2].rstrip('/')}/{namespace.strip('/')}"
    if scheme in ("s3", "s3a", "s3n"):
        options = {ours: config[theirs] for theirs, ours in _S3_OPTIONS.items() if config.get(theirs)}
        is_plain = config.get("fs.s3a.connection.ssl.enabled", "").lower() == "false"
        if is_plain and "://" not in options.get("endpoint", "://"):
            options["endpoint"] = f"http://{options['endpoint']}"
        return {"checkpoint_storage": f"s3://{place}", "checkpoint_storage_options": options}
    if scheme == "hdfs":
        options = {ours: config[theirs] for theirs, ours in _HDFS_OPTIONS.items() if config.get(theirs)}
        return {"checkpoint_storage": f"hdfs://{place}", "checkpoint_storage_options": options | hadoop}
    raise BadInput(
        f"{file}: checkpoint.storage names neither a folder, nor HDFS, nor an S3 bucket.",
        "Give fs.defaultFS (file:/// or hdfs://host:port) or s3.bucket. For another cloud, add its fs.s3a.endpoint.",
    )
