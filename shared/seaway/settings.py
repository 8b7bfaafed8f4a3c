"""Settings of a cluster: defaults, then `seaway.yaml`, then `SEAWAY_*` environment variables."""

import json
import os
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ByteSize, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from seaway.delegation import delegated
from seaway.errors import BadInput

_PREFIX = "SEAWAY_"
_SMALLEST_CACHE_BYTES = 16 << 20
_MAPS = ("spark", "tags", "kafka_security", "checkpoint_storage_options", "webhook_headers")
_SECRET_TEXTS = ("checkpoint_storage", "http_admin_token", "http_read_token", "webhook_url")


def _user_folder(variable: str, fallback: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / fallback) / "seaway"


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    home: Path = Field(
        default_factory=lambda: _user_folder("XDG_DATA_HOME", ".local/share"),
        description="Holds the local cluster's data, key and logs.",
    )
    downloads: Path = Field(
        default_factory=lambda: _user_folder("XDG_CACHE_HOME", ".cache"),
        description="Holds fetched jars and programs, for all homes.",
    )
    cluster: str = Field("seaway", pattern=r"^[A-Za-z0-9_-]{1,40}$", description="The prefix of every topic.")
    kafka: str | None = Field(None, description="Bootstrap servers. Unset means the local cluster's broker.")
    kafka_security: dict[str, str] = Field(default_factory=dict, repr=False, description="TLS and SASL for Kafka.")
    replicas: int = Field(1, ge=1, description="Replicas of each topic that Seaway creates.")
    partitions: int = Field(4, ge=1, description="Partitions of the control topics, fixed when they are created.")
    instance: str | None = Field(None, description="A name, unique per service, that a restarted process keeps.")
    spark_master: str | None = Field(None, description="Spark's master. Unset means local mode.")
    spark: dict[str, str] = Field(default_factory=dict, description="Spark settings, passed through.")
    copy_tasks: int = Field(
        default_factory=lambda: min(os.cpu_count() or 2, 8), ge=1, description="Splits that a worker copies at once."
    )
    lanes: int = Field(3, ge=1, le=16, description="Lanes of a worker: one shared, the rest for busy jobs.")
    max_connections: int = Field(10, ge=6, description="To one database, as a source or as a target, over all workers.")
    checkpoint_path: Path | None = Field(None, description="Holds manifests. Unset means `checkpoints` in the home.")
    checkpoint_storage: str | None = Field(None, repr=False, description="A URL, in place of `checkpoint_path`.")
    checkpoint_storage_options: dict[str, str] = Field(default_factory=dict, repr=False, description="Keys and so on.")
    checkpoint_max_retained: int = Field(3, ge=1, le=10_000, description="Checkpoints kept of each pipeline.")
    checkpoint_timeout_ms: int | None = Field(None, ge=10, le=2**63 - 1, description="For a job that sets none.")
    cache_grace_s: float = Field(3600, ge=0, description="How long the cache keeps changes that every job has applied.")
    cache_max_bytes: ByteSize = Field(ByteSize(20 << 30), description="The cap of each source's cache. 0 for none.")
    cache_patience_s: float = Field(120, ge=3, le=86_400, description="How long a job may keep a cache above its cap.")
    checkpoint_interval_ms: int = Field(10_000, ge=10, le=86_400_000, description="For a job that sets none.")
    history_job_expire_minutes: float = Field(1440, gt=0, description="How long an ended job is remembered.")
    max_unfinished_jobs: int = Field(50_000, ge=1, description="Further submissions are refused.")
    slots: int | None = Field(None, ge=1, description="Pipelines that a worker runs at once. Unset means any number.")
    tags: dict[str, str] = Field(default_factory=dict, description="A worker's, for the `tag_filter` of jobs.")
    job_schedule_strategy: Literal["WAIT", "REJECT"] = Field("REJECT", description="For a new job without a slot.")
    catalog_expire_s: float = Field(600, ge=0, description="How long a description of a database's tables is kept.")
    catalog_max_tables: int = Field(50_000, ge=0, description="Descriptions of tables that a process keeps.")
    catalog_prewarm: tuple[str, ...] = Field((), repr=False, description="Databases that the catalog reads at start.")
    classloader_cache_mode: bool = Field(True, description="Whether plug-ins and jars stay loaded between jobs.")
    classloader_idle_s: float = Field(60, ge=0, le=86_400, description="For how long they do.")
    http_host: str = Field("127.0.0.1", min_length=1, description="Where the gateway and the health checks listen.")
    http_port: int | None = Field(None, ge=1, le=65_535, description="The gateway's. Unset: 8080, or a free one.")
    http_context_path: str = Field("", pattern=r"^(/[\w.~-]+)*/?$", description="Comes before every route.")
    http_hosts: tuple[str, ...] = Field((), description="Names by which browsers reach the gateway.")
    http_admin_token: str | None = Field(None, repr=False, description="Allows every request.")
    http_read_token: str | None = Field(None, repr=False, description="Allows those that only look.")
    http_certificate: Path | None = Field(None, description="A PEM file. With it, the gateway speaks TLS.")
    http_key: Path | None = Field(None, description="Its private key, unless the certificate's file has it.")
    webhook_url: str | None = Field(None, repr=False, description="Where the gateway posts events.")
    webhook_headers: dict[str, str] = Field(default_factory=dict, repr=False, description="Sent with them.")
    health_port: int | None = Field(None, ge=1, le=65_535, description="For a service's /health and /ready.")
    log_format: Literal["text", "json"] = Field("text", description="Of a service's log.")
    allowed_paths: tuple[str, ...] | None = Field(None, description="Folders that jobs may use. Unset means any.")
    allowed_secrets: tuple[str, ...] | None = Field(None, description="As env:DB_* or file:/run/secrets. Likewise.")
    maven_mirror: str = Field("https://repo.maven.apache.org/maven2", description="Where jars come from.")
    conda_mirror: str = Field(
        "https://conda.anaconda.org/conda-forge", description="Where a JDK and the demo's PostgreSQL come from."
    )

    @field_validator("home", "downloads", "checkpoint_path", "http_certificate", "http_key")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        try:
            return path and path.expanduser().absolute()
        except RuntimeError:
            raise ValueError("there is no such user") from None

    @field_validator("checkpoint_path", mode="before")
    @classmethod
    def _not_a_url(cls, path: Any) -> Any:
        if isinstance(path, str) and "://" in path:
            raise ValueError("it takes a folder, and checkpoint_storage takes a URL")
        return path

    @field_validator("cache_max_bytes")
    @classmethod
    def _holds_some_frames(cls, size: ByteSize) -> ByteSize:
        if size and not _SMALLEST_CACHE_BYTES <= size < 2**63:
            raise ValueError("it takes a size from 16MiB, such as 20GiB, or 0 for no cap")
        return size

    @field_validator("catalog_prewarm", "http_hosts", "allowed_paths", "allowed_secrets", mode="before")
    @classmethod
    def _as_list(cls, items: Any) -> Any:
        if isinstance(items, str):
            return json.loads(items) if items.startswith("[") else items.split()
        return items or ()

    @field_validator("allowed_paths", "allowed_secrets")
    @classmethod
    def _names_places(cls, items: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        starts = ("/",) if info.field_name == "allowed_paths" else ("env:", "file:/")
        if not all(item.startswith(starts) for item in items):
            raise ValueError(f"each entry must start with {' or '.join(starts)}")
        return items

    @field_validator("job_schedule_strategy", mode="before")
    @classmethod
    def _in_upper_case(cls, value: Any) -> Any:
        return value.upper() if isinstance(value, str) else value

    @field_validator(*_MAPS, mode="before")
    @classmethod
    def _as_text(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return {} if values is None else values
        flat: dict[str, str] = {}
        for name, value in values.items():
            if isinstance(value, dict):
                flat |= {f"{name}.{inner}": text for inner, text in cls._as_text(value).items()}
            else:
                flat[name] = str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)
        return flat

    @classmethod
    def load(cls) -> "Settings":
        values = _read_file()
        for name in cls.model_fields:
            if text := os.environ.get(_PREFIX + name.upper()):
                values[name] = _parse_yaml(text, _PREFIX + name.upper()) if name in _MAPS else text
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            raise BadInput(
                f"The setting {name!r} is not valid: {first['msg']}.",
                f"Correct it in seaway.yaml or in {_PREFIX}{name.upper()}.",
            ) from None

    def __getstate__(self) -> dict[Any, Any]:
        """Settings travel with every Spark task, so without those that may hold secrets. Tasks ask their worker."""
        state = super().__getstate__()
        maps: dict[str, Any] = {name: {} for name in _MAPS if name != "tags"}
        return state | {"__dict__": state["__dict__"] | maps | dict.fromkeys(_SECRET_TEXTS) | {"catalog_prewarm": ()}}

    def environment(self) -> dict[str, str]:
        """Variables that make a child process load these same settings, wherever it runs."""
        values = self.model_dump(mode="json", exclude_none=True)
        return {_PREFIX + name.upper(): v if isinstance(v, str) else json.dumps(v) for name, v in values.items()}

    @property
    def local_broker_file(self) -> Path:
        """Holds `host:port` of the local broker, which stays the same across its restarts."""
        return self.home / "broker.address"

    @property
    def local_gateway_file(self) -> Path:
        """Holds the URL of the gateway that was last started in this home."""
        return self.home / "gateway.url"

    @delegated
    def bootstrap_servers(self) -> str:
        if self.kafka:
            return self.kafka
        try:
            return self.local_broker_file.read_text().strip()
        except FileNotFoundError:
            raise self.no_cluster() from None

    def no_cluster(self) -> BadInput:
        fix = "Run `seaway up`, or set SEAWAY_KAFKA to your brokers."
        return BadInput(f"No cluster is running in {self.home}.", fix)


def _read_file() -> dict[str, Any]:
    named = os.environ.get("SEAWAY_CONFIG")
    path = Path(named or "seaway.yaml")
    if not path.is_file():
        if named:
            raise BadInput(f"SEAWAY_CONFIG names {path}, which is not a file.", "Correct the path or unset it.")
        return {}
    values = {str(name).replace("-", "_").lower(): v for name, v in _parse_yaml(path.read_bytes(), str(path)).items()}
    engine = {name: values.pop(name) for name in list(values) if name.partition(".")[0] == "seatunnel"}
    if engine:
        from seaway.engine_keys import as_settings

        has_brokers = bool(values.get("kafka") or os.environ.get(_PREFIX + "KAFKA"))
        return as_settings(Settings._as_text(engine), has_brokers, str(path)) | values
    return values


def _parse_yaml(text: str | bytes, origin: str) -> dict[str, Any]:
    import yaml

    class AsWritten(yaml.SafeLoader):
        """YAML would turn the zone +10:00 into 600, and the version 3.10 into 3.1."""

    AsWritten.yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    try:
        values = yaml.load(text, AsWritten) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise BadInput(f"{origin} is not valid YAML{where}.", "Write one `name: value` per line, in UTF-8.") from None
    if not isinstance(values, dict):
        raise BadInput(f"{origin} does not hold settings.", "Write one `name: value` per line.")
    return values
