from typing import Any, Literal

import pytest

from seaway.errors import BadInput
from seaway.jobs.options import Options, TextList, named
from seaway.jobs.unknown_options import unknown_options
from seaway.settings import Settings


class Entry(Options):
    name: str = named("name", description="")


class Sample(Options):
    unsupported = ("exotic",)

    text: str | None = named("a.text", "old_text", default=None, description="")
    flag: bool = named("flag", default=False, description="")
    count: int = named("count", default=0, description="")
    mode: Literal["Fast", "slow"] = named("mode", default="slow", description="")
    names: TextList = named("names", default=(), description="")
    numbers: tuple[int, ...] = named("numbers", default=(), description="")
    entries: tuple[Entry, ...] = named("entries", default=(), description="")
    settings: dict[str, str] = named("settings", default={}, description="")
    free: dict[str, Any] = named("free", default={}, description="")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"a": {"text": "nested"}, "old_text": "old"}, {"text": "nested"}),
        ({"a.text": "literal", "a": {"text": "nested"}}, {"text": "literal"}),
        ({"a.text": None, "old_text": "old", "count": None}, {"text": "old"}),
        ({"a.text": [1, {"é": True}]}, {"text": '[1,{"é":true}]'}),
        ({"a.text": False}, {"text": "false"}),
        ({"a.text": 50, "count": "50"}, {"text": "50", "count": 50}),
        ({"flag": " TrUe ", "mode": "FAST", "exotic": "False"}, {"flag": True, "mode": "Fast"}),
        ({"names": "a, b", "numbers": "1,2"}, {"names": ("a", "b"), "numbers": (1, 2)}),
        ({"names": '["a,b", 1.00000000000000000001]'}, {"names": ("a,b", "1.00000000000000000001")}),
        ({"names": "[a, b]", "numbers": 5}, {"names": ("a", "b"), "numbers": (5,)}),
        ({"names": "[ab]_[cd]"}, {"names": ("[ab]_[cd]",)}),
        ({"entries": '[{"name": 1}]'}, {"entries": ({"name": "1"},)}),
        ({"settings": {"use.ssl": False, "port": 1}}, {"settings": {"use.ssl": "false", "port": "1"}}),
        ({"free": {"z": {"y": None}, "z.y": 1, "count": None}}, {"free": {"z": {"y": None}, "z.y": 1, "count": None}}),
    ],
)
def test_options_are_read_as_seatunnel_reads_them(values, expected):
    assert Sample.parse(values, "sample").model_dump(exclude_defaults=True) == expected


@pytest.mark.parametrize("values", [{"count": True}, {"flag": "maybe"}, {"mode": "hunter2"}, {"exotic": 1}])
def test_a_value_that_does_not_fit_is_refused_by_its_name(values):
    with pytest.raises(BadInput, match=f"sample: '{next(iter(values))}' is not") as raised:
        Sample.parse(values, "sample")
    assert "hunter2" not in str(raised.value)


def test_unknown_options_are_found_at_any_depth(tmp_path):
    schema = {"columns": [{"name": "a", "type": {"free": "int"}, "nulable": True}], "primaryKey": {"columNames": []}}
    job = {
        "env": {
            "job": {"mode": "BATCH", "nme": "x"},
            "spark": {"master": "local"},
            "flink.x": 1,
            "checkpoint.timeout": 1,
            "read_limit": {"rows_per_second": 1, "byte_per_second": 1},
        },
        "transfrom": [],
        "source": [
            {
                "plugin_name": "fakesource",
                "result_table_name": "t",
                "row": {"num": 1},
                "schema": {"fields": {"x": "int"}},
            },
            {"plugin_name": "FakeSource", "tables_configs": [{"row.nun": 1, "schema": schema}]},
        ],
        "transform": [
            {
                "plugin_name": "Filter",
                "table_match_regex": "",
                "table_transform": [{"table_path": "t", "include_field": []}],
            }
        ],
        "sink": [{"plugin_name": "Console", "multi_table_sink_replica": 2, "plugin_input": "t", "zzz": 1}],
    }
    entry = ("source", 1, "tables_configs", 0)
    assert {option.path: option.message for option in unknown_options(job, Settings(home=tmp_path))} == {
        ("transfrom",): "A job has no section 'transfrom'. Did you mean transform?",
        ("env", "job", "nme"): "env has no option 'job.nme'. Did you mean job.name?",
        ("env", "read_limit", "byte_per_second"): (
            "env has no option 'read_limit.byte_per_second'. Did you mean read_limit.bytes_per_second?"
        ),
        (*entry, "row.nun"): "The FakeSource source has no option 'row.nun' in tables_configs. Did you mean row.num?",
        (*entry, "schema", "columns", 0, "nulable"): (
            "The FakeSource source has no option 'nulable' in columns. Did you mean nullable?"
        ),
        (*entry, "schema", "primaryKey", "columNames"): (
            "The FakeSource source has no option 'columNames' in primaryKey. Did you mean columnNames?"
        ),
        ("transform", 0, "table_transform", 0, "include_field"): (
            "The Filter transform has no option 'include_field' in table_transform. Did you mean include_fields?"
        ),
        ("sink", 0, "zzz"): "The Console sink has no option 'zzz'.",
    }
