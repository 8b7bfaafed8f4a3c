"""The `Http` source. In a streaming job it is a feed, whose position is the time of its last poll."""

from __future__ import annotations

import itertools
import json
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from seaway.connectors.feeds import Portion
from seaway.connectors.http.client import Client, Patience
from seaway.connectors.http.options import HttpOptions
from seaway.connectors.plain import PlainSource
from seaway.errors import TableFault
from seaway.jobs.schema_block import SchemaBlock
from seaway.model.progress import Split
from seaway.model.tables import Column, TableSchema
from seaway.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa

_VERSION = "1:"


class HttpSource(PlainSource):
    options_model = HttpOptions
    is_local = idles = True
    options: HttpOptions

    def __init__(self, options: HttpOptions, settings: Settings) -> None:
        super().__init__(options, settings)
        times_ms = (
            options.first_pause_ms,
            options.longest_pause_ms,
            options.connect_timeout_ms,
            options.socket_timeout_ms,
        )
        patience = Patience(options.retries, *(time_ms / 1000 for time_ms in times_ms))
        headers = ({"Content-Type": "application/json"} if options.body else {}) | options.headers
        self._client = Client(options.url, headers, patience, settings)
        self.endpoint, self.poll_interval_s = self._client.shown, min(options.poll_interval_ms / 1000, 1)

    def tables(self) -> list[TableSchema]:
        from seaway.values.json_path import JsonPath

        options = self.options
        table = (options.block or SchemaBlock.model_validate({})).table(options.output)
        for name, path in options.json_field.items():
            table.column(name)
            JsonPath(path)
        JsonPath(options.content_field or "$")
        return [table if table.columns else table.but(columns=(Column(name="content"),))]

    def check(self, tables: Sequence[TableSchema], source_id: str | None) -> set[str]:
        if self.options.method == "GET":  # A POST may change something.
            self._page(self.options.paging.first if self.options.paging else None)
        return set()

    def read(self, table: TableSchema, split: str) -> Iterator[pa.RecordBatch]:
        from seaway.connectors.http.records import rows_in

        paging, last = self.options.paging, b""
        for number in itertools.count(paging.first) if paging else [None]:
            origin, answer = self.endpoint + (f", page {number}" if paging else ""), self._page(number)
            rows = rows_in(answer, self.options, table, origin)
            if paging and answer == last and rows.num_rows:
                raise TableFault(f"{origin} is the same as the page before it.", "Check pageing.page_field.")
            if rows.num_rows:
                yield rows
            if not paging or (
                number >= paging.last if paging.last and number is not None else rows.num_rows < paging.size
            ):
                return
            last = answer

    def first_position(self, table: TableSchema, anew: bool) -> str:
        return f"{_VERSION}0"

    def portion_after(self, table: TableSchema, position: str) -> Portion | None:
        now_ms = time.time_ns() // 10**6
        if abs(now_ms - int(position.removeprefix(_VERSION))) < self.options.poll_interval_ms:
            return None
        return Portion([Split(number=0, bounds="")], f"{_VERSION}{now_ms}")

    def _page(self, number: int | None) -> bytes:
        options = self.options
        params, body = options.params, options.body
        if options.paging:
            mark = f"${{{options.paging.field}}}"
            params = {name: value.replace(mark, str(number)) for name, value in params.items()}
            params, body = params | {options.paging.field: str(number)}, body.replace(mark, json.dumps(number))
        return self._client.fetch(options.method, params=params, body=body)
