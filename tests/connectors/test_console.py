import time

import pyarrow as pa

from seaway.connectors.console import ConsoleOptions, ConsoleSink
from seaway.model.tables import Column, TableSchema
from tests.support.in_process import run_job


def printed(settings, types, source, console=None):
    source = {"plugin_name": "FakeSource", "plugin_output": "t", "schema": {"fields": types}} | source
    return run_job({"source": [source], "sink": [{"plugin_name": "Console"} | (console or {})]}, settings)


def test_rows_are_printed_as_seatunnel_prints_them(settings):
    types = {
        "s": "string",
        "d": "double",
        "at": "timestamp",
        "b": "bytes",
        "a": "array<int>",
        "r": {"m": "map<string, int>"},
    }
    rows = [
        {"fields": ["é", 1e10, "2024-01-31T10:15:00", "YWI=", [1, None], [{"k": 1}]]},
        {"kind": "UPDATE_BEFORE", "fields": []},
    ]
    assert printed(settings, types, {"rows": rows}).output == [
        "subtaskIndex=0  rowIndex=1:  SeaTunnelRow#tableId=t SeaTunnelRow#kind=INSERT : "
        'é, 1.0E10, 2024-01-31T10:15, [97, 98], [1, null], [{"k":1}]',
        "subtaskIndex=0  rowIndex=2:  SeaTunnelRow#tableId=t SeaTunnelRow#kind=UPDATE_BEFORE : "
        "null, null, null, null, null, null",
    ]


def test_a_part_prints_a_bounded_number_of_lines_and_counts_the_rest(settings):
    outcome = printed(settings, {"s": "string"}, {"row.num": 1_000_000})
    assert (outcome.rows, len(outcome.output)) == (1_000_000, 10_001)
    assert outcome.output[-2].startswith("subtaskIndex=0  rowIndex=10000:")
    assert outcome.output[-1] == "... and 990,000 more rows of t, which are not printed."


def test_a_part_prints_a_bounded_number_of_bytes(settings):
    *lines, last = printed(settings, {"s": "string"}, {"row.num": 100, "string.length": 200_000}).output
    assert 3 << 20 < sum(map(len, lines)) <= 4 << 20
    assert all(line.endswith("... (cut)") for line in lines)
    assert last.startswith(f"... and {100 - len(lines)} more rows")


def test_printing_can_be_turned_off_and_slowed(settings):
    started = time.monotonic()
    outcome = printed(settings, {"s": "string"}, {}, {"log.print.data": False, "log.print.delay.ms": 40})
    assert (outcome.rows, outcome.output) == (5, [])
    assert time.monotonic() - started >= 0.2


def test_a_value_that_no_type_can_hold_is_printed_as_its_text(settings):
    table = TableSchema(id="t", name="t", columns=(Column(name="day", type="date"), Column(name="ok", type="boolean")))
    batch = pa.record_batch({"day": ["infinity"], "ok": ["t"]})
    (line,) = ConsoleSink(ConsoleOptions(), settings).write_part(table, [batch], "part-00003").output
    assert line == "subtaskIndex=3  rowIndex=1:  SeaTunnelRow#tableId=t SeaTunnelRow#kind=INSERT : infinity, true"
