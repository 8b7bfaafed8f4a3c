"""The options of the `Http` source."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from seaway.disks.options import Properties
from seaway.jobs.options import LowerCase, Options, SourceOptions, UpperCase, named
from seaway.jobs.schema_block import SchemaBlock


class Paging(Options):
    field: str = named("page_field", default="page", description="The query parameter. `${page}` in `body` is set too.")
    first: int = named("start_page_number", default=1, ge=0, description="The first page.")
    last: int = named("total_page_size", default=0, ge=0, description="The last page. Unset: the first short one.")
    size: int = named("batch_size", default=100, ge=1, description="The rows of a full page.")

    unsupported = ("cursor_field", "cursor_response_field")


class HttpOptions(SourceOptions):
    url: str = named("url", min_length=1, description="`http://` or `https://`.")
    method: Annotated[Literal["GET", "POST"], UpperCase] = named("method", default="GET", description="Or `POST`.")
    headers: Properties = named("headers", default={}, description="They are kept as secrets.")
    params: Properties = named("params", default={}, description="Query parameters.")
    body: str = named("body", default="", description="Sent as JSON, unless a header says otherwise.")
    format: Annotated[Literal["text", "json"], LowerCase] = named("format", default="text", description="Or `json`.")
    block: SchemaBlock | None = named("schema", default=None, description="The columns. Unset: one, `content`.")
    content_field: str = named("content_field", default="", description="A JSON path to the rows.")
    json_field: dict[str, str] = named("json_field", default={}, description="For each column, a path to its values.")
    paging: Paging | None = named("pageing", "paging", default=None, description="Asks for numbered pages.")
    multi_lines: bool = named("enable_multi_lines", default=False, description="Each line is a record.")
    poll_interval_ms: int = named("poll_interval_millis", default=10_000, ge=10, description="In a streaming job.")
    retries: int = named("retry", default=3, ge=0, le=1000, description="After an I/O error, 408, 429 or 5xx.")
    first_pause_ms: int = named("retry_backoff_multiplier_ms", default=100, ge=0, description="It doubles each time.")
    longest_pause_ms: int = named("retry_backoff_max_ms", default=10_000, ge=0, description="`Retry-After` wins.")
    connect_timeout_ms: int = named("connect_timeout_ms", default=12_000, ge=1, description="To connect.")
    socket_timeout_ms: int = named("socket_timeout_ms", default=60_000, ge=1, description="Between two reads.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.declares_columns and self.format != "json":
            raise ValueError("a 'schema' needs the format json")
        if self.content_field and self.json_field:
            raise ValueError("give either 'content_field' or 'json_field', not both")
        if self.json_field and not self.declares_columns:
            raise ValueError("'json_field' needs a 'schema'")
        return self

    @property
    def declares_columns(self) -> bool:
        return bool(self.block and (self.block.fields or self.block.columns))
