import base64
import json
import math
import random
import struct
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from seaway.errors import BadInput
from seaway.model.datatypes import Kind, parse_type
from seaway.rows.arrow_types import arrow_type
from seaway.values.errors import Misfit
from seaway.values.java_text import java_text
from seaway.values.json_path import JsonPath
from seaway.values.json_read import from_python, read_json
from seaway.values.json_write import to_json
from tests.unit.test_from_text import BAD, outcome, sliced

SCALARS = [
    "boolean",
    "tinyint",
    "bigint",
    "double",
    "decimal(20,10)",
    "date",
    "time",
    "timestamp",
    "timestamp_tz",
    "bytes",
    "string",
]
FLAT = "{" + ",".join(f"c{place}={spelling}" for place, spelling in enumerate(SCALARS)) + "}"
DEEP = f'{{"a \\"b"=array<{FLAT}>,m=map<date,array<array<string>>>,r={{n="null",s=map<string,int>}}}}'


def read(texts, spelling, **options):
    converted = read_json(sliced(texts), parse_type(spelling), **options)
    assert converted.values.type == arrow_type(parse_type(spelling))
    return outcome(converted)


def any_text(rng):
    return "".join(rng.choices("ab \"\\/{}[],:'\n\t\x00\x1fué€😀", k=rng.randrange(6)))


def any_json(rng, depth=3):
    shape = rng.randrange(7 if depth else 3)
    if shape < 3:
        return (any_text(rng), rng.randint(-99, 99), rng.choice([None, True, False, 1.5, -2e-30]))[shape]
    items = [any_json(rng, depth - 1) for _ in range(rng.randrange(4))]
    return items if shape < 5 else {rng.choice(["a", "b", any_text(rng)]): item for item in items}


def spelled(rng, value):
    return json.dumps(value, ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, None, 1]))


def any_value(rng, data_type, nulls=0.15):
    if rng.random() < nulls or data_type.kind is Kind.NULL:
        return None
    items, several = data_type.items, range(rng.randrange(4))
    if data_type.kind is Kind.ROW:
        return {name: any_value(rng, item) for name, item in zip(data_type.names, items, strict=True)}
    if data_type.kind is Kind.MAP:
        return list({any_value(rng, items[0], 0): any_value(rng, items[1]) for _ in several}.items())
    if data_type.kind is Kind.ARRAY:
        return [any_value(rng, items[0]) for _ in several]
    stamp = datetime(1900, 1, 1) + timedelta(microseconds=rng.randrange(10**7) * rng.choice([1, 10**3, 6 * 10**8]))
    return {
        Kind.BOOLEAN: rng.random() < 0.5,
        Kind.FLOAT64: rng.uniform(-9, 9) * 10 ** rng.randint(-5, 8),
        Kind.DECIMAL: Decimal(rng.randrange(10 ** rng.randrange(20))).scaleb(-10),
        Kind.DATE: stamp.date(),
        Kind.TIME: stamp.time(),
        Kind.TIMESTAMP: stamp,
        Kind.INSTANT: stamp.replace(tzinfo=UTC),
        Kind.BYTES: rng.randbytes(rng.randrange(6)),
        Kind.TEXT: any_text(rng),
        Kind.INT64: rng.randrange(-(2**63), 2**63),
    }.get(data_type.kind, rng.randint(-128, 127))


def python_reads(value, data_type):
    if value is None:
        return None
    items = data_type.items
    readers = {
        Kind.ROW: lambda row: {n: python_reads(row[n], item) for n, item in zip(data_type.names, items, strict=True)},
        Kind.MAP: lambda pairs: [(python_reads(k, items[0]), python_reads(v, items[1])) for k, v in pairs.items()],
        Kind.ARRAY: lambda values: [python_reads(item, items[0]) for item in values],
        Kind.INT32: lambda number: int(number) if isinstance(number, str) else number,
        Kind.FLOAT64: float,
        Kind.DATE: date.fromisoformat,
        Kind.TIME: time.fromisoformat,
        Kind.TIMESTAMP: datetime.fromisoformat,
        Kind.INSTANT: datetime.fromisoformat,
        Kind.BYTES: base64.b64decode,
    }
    return readers.get(data_type.kind, lambda same: same)(value)


@pytest.mark.parametrize("spelling", [*SCALARS, FLAT, DEEP, "array<bytes>", "map<int,{a=int}>"])
def test_what_is_written_is_read_back_the_same_by_python_and_by_seaway(spelling):
    rng, data_type = random.Random(spelling), parse_type(spelling)
    values = [any_value(rng, data_type) for _ in range(300)]
    for some in (values, [value for value in values if value is not None], [], [None]):
        texts = to_json(sliced(some, arrow_type(data_type))).to_pylist()
        assert [text and python_reads(json.loads(text, parse_float=Decimal), data_type) for text in texts] == some
        assert read(texts, spelling) == some


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_document_is_refused_as_python_refuses_it_and_harms_no_other(seed):
    rng, texts = random.Random(seed), []
    for _ in range(3000):
        text = spelled(rng, [any_json(rng)])
        for _ in range(rng.randrange(3)):
            place = rng.randrange(len(text) + 1)
            text = text[:place] + rng.choice(["", *'"\\{}[],: 1e-u']) + text[place + rng.randrange(2) :]
        texts.append(text)
    for text, found in zip(texts, read(texts, "string"), strict=True):
        try:
            expected = json.loads(text, strict=False) if text.strip() else None
        except ValueError:
            assert found is BAD, text
        else:
            assert (found if isinstance(expected, str | None) else json.loads(found, strict=False)) == expected


def test_a_flat_row_is_read_the_same_with_and_without_arrow_s_reader():
    fields = [
        "1",
        "-0",
        "1.0",
        "1.5",
        "1e2",
        "300",
        '"7"',
        '" 7"',
        '""',
        "true",
        "null",
        "[1]",
        "1e999",
        "1e-999",
        "1e39",
    ]
    fields += [
        "9" * 30,
        "9" * 80,
        '"' + "9" * 80 + '"',
        "1.005",
        "NaN",
        "-Infinity",
        "Inf",
        "-NaN",
        '"\\ud800"',
        '"\\udc00"',
    ]
    fields += ['"1e0x1"', '"1e+-1"', '"2024-01-31"', "01", '1,"a":2', '1}{"a":2', '"a\\u0000b"', "0.1", "1e-9"]
    for spelling in ("boolean", "tinyint", "float", "double", "decimal(5,2)", "decimal(38,30)", "date", "string"):
        for field in fields:
            text, row = f'{{"a":{field}}}', f"{{a={spelling}}}"
            assert str(read([text], row)) == str(read([text, None], row)[:1]), (spelling, field)


def test_rows_are_read_by_name_or_by_position():
    texts = ['{"b":{"x": [1, "a b"]},"z":0,"a":"7","a":"8"}', '[1.0,"s","more"]', "[]", " ", "null", '{"a":1.5}', "7"]
    expected = [{"a": 8, "b": '{"x":[1,"a b"]}'}, {"a": 1, "b": "s"}, {"a": None, "b": None}, None, None, BAD, BAD]
    assert read(texts, "{a=int,b=string}") == expected


def test_a_bad_value_deep_inside_fails_its_own_row_and_is_named():
    texts = sliced(['{"l":[{"k":"YQ"}]}', '{"l":[{},{"k":"?"}]}', '{"l":{}}', '{"l":[{"\\ud800":null}]}', "{"])
    values, bad = read_json(texts, parse_type("{l=array<map<string,bytes>>}"))
    assert values.to_pylist() == [{"l": [[("k", b"a")]]}, None, None, None, None]
    assert bad == {
        1: "l: '?' is not base64",
        2: "l: '{}' is not a JSON array",
        3: "l: '\"\\ud800\"' is not a valid key",
        4: "'{' is not valid JSON",
    }


def test_a_map_keeps_the_later_of_two_equal_keys():
    assert read(['{"1":1,"2":2,"01":3}', '{"1":4}', '{"":1}'], "map<int,int>") == [[(2, 2), (1, 3)], [(1, 4)], BAD]


def test_rows_keep_their_numbers_in_a_large_batch_and_nesting_is_limited():
    texts = [f'["{"x" * 500}",{row}]' for row in range(5000)] + ["[" * 100_000 + "]" * 100_000]
    texts[4321] = "["
    expected = [{"s": "x" * 500, "n": row} if row != 4321 else BAD for row in range(5000)]
    assert read(texts, "{s=string,n=int}") == [*expected, BAD]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{a: b c, 1: 2, true : null}", {"a": "b c", "1": 2, "true": None}),
        ("{'a': 'it\\'s \"so\"\\\\', \"b\": \"'\"}", {"a": 'it\'s "so"\\', "b": "'"}),
        ("{at: 10:15, url: http://x/y, n: 007}", {"at": "10:15", "url": "http://x/y", "n": "007"}),
        ("[a, [1, ], {k: 'v',},]", ["a", [1], {"k": "v"}]),
        ("{a: 'open}", BAD),
        ("{a b}", BAD),
        ("[1,,2]", BAD),
    ],
)
def test_the_lenient_parser_takes_bare_words_and_single_quotes(text, expected):
    assert read([text], "string") == [BAD]
    found, after = read([text, "[0]"], "string", lenient=True)
    assert (found if found is BAD else json.loads(found), after) == (expected, "[0]")


def test_constants_follow_the_same_rules():
    row = parse_type("{n=decimal(30,8),d=date,m=map<string,{a=int}>}")
    values = from_python([[99999.99999999, "2012-12-21", {"k": [1]}], "{n: 1}", None], row).to_pylist()
    first = {"n": Decimal("99999.99999999"), "d": date(2012, 12, 21), "m": [("k", {"a": 1})]}
    assert values == [first, {"n": 1, "d": None, "m": None}, None]
    assert from_python([1, True, [1, 2]], parse_type("string")).to_pylist() == ["1", "true", "[1,2]"]
    with pytest.raises(Misfit) as caught:
        from_python([1, 128], parse_type("tinyint"))
    assert (caught.value.row, caught.value.value) == (1, "128")


def inside(value):
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def below(value):
    return [value, *(found for child in inside(value) for found in below(child))]


def member(name):
    return lambda value: [value[name]] if isinstance(value, dict) and name in value else []


def elements(*slices):
    return lambda value: [item for part in slices for item in value[part]] if isinstance(value, list) else []


ONE = {".a": member("a"), "['b']": member("b"), "[0]": elements(slice(1)), "[-1]": elements(slice(-1, None))}
SEVERAL = {".*": inside, "[*]": inside, "[1:]": elements(slice(1, None)), "[-2:-1]": elements(slice(-2, -1))}
SEVERAL |= {"[::2]": elements(slice(0, None, 2)), "[2, 0]": elements(slice(2, 3), slice(1))}
SEVERAL |= {"..a": lambda value: [found for node in below(value) for found in member("a")(node)]}


@pytest.mark.parametrize("seed", range(4))
def test_a_path_finds_what_a_walk_in_python_finds(seed):
    rng = random.Random(seed)
    documents = [any_json(rng, 4) for _ in range(150)]
    texts = sliced([*(spelled(rng, document) for document in documents), None, '{"a":'])
    for _ in range(60):
        steps = rng.sample([*ONE, *SEVERAL], rng.randrange(4))
        definite = next((place for place, step in enumerate(steps) if step in SEVERAL), len(steps))
        expected = []
        for document in documents:
            stages = [[document]]
            for step in steps:
                stages.append([found for value in stages[-1] for found in (ONE | SEVERAL)[step](value)])
            expected.append(BAD if not stages[definite] else stages[-1] if definite < len(steps) else stages[-1][0])
        raw, found = JsonPath("$" + "".join(steps)).extract(texts)
        assert [BAD if text is None else json.loads(text) for text in raw.to_pylist()] == [*expected, BAD, BAD], steps
        assert found.tolist() == raw.is_valid().to_pylist()


@pytest.mark.parametrize("path", ["", "$.", "$[", "$.a[x]", "$[?(@.a)]", "$.a.length()", "$..a..b", "$['a','b']", "$a"])
def test_a_path_that_is_not_supported_is_refused(path):
    with pytest.raises(BadInput, match="JSON path"):
        JsonPath(path)


@pytest.mark.parametrize(
    ("spelling", "values", "texts"),
    [
        (
            "double",
            [1.0, -0.0, 1e7, 9999999.5, 0.001, 0.00099],
            ["1.0", "-0.0", "1.0E7", "9999999.5", "0.001", "9.9E-4"],
        ),
        ("float", [0.1, 1.5e10, math.nan, -math.inf], ["0.1", "1.5E10", "NaN", "-Infinity"]),
        ("decimal(12,8)", [Decimal("1.5"), Decimal(0)], ["1.50000000", "0E-8"]),
        ("time", [time(1, 2), time(1, 2, 0, 500000), time(1, 2, 3, 10)], ["01:02", "01:02:00.500", "01:02:03.000010"]),
        ("timestamp", [datetime(1969, 12, 31, 10, 15)], ["1969-12-31T10:15"]),
        ("timestamp_tz", [datetime(2024, 1, 31, 10, 15, 1)], ["2024-01-31T10:15:01Z"]),
        ("bytes", [b"a\xff", b""], ["[97, -1]", "[]"]),
        ("map<string,array<boolean>>", [[("a", [True, None]), ("b", None)], []], ["{a=[true, null], b=null}", "{}"]),
        ("{a=int,b=date}", [{"a": None, "b": date(2024, 1, 31)}], ["[null, 2024-01-31]"]),
    ],
)
def test_values_are_spelled_as_java_spells_them(spelling, values, texts):
    arrow = arrow_type(parse_type(spelling))
    assert java_text(sliced([None, *values], arrow)).to_pylist() == [None, *texts]
    assert java_text(pa.array([], arrow)).to_pylist() == []


def test_the_text_of_a_double_gives_the_same_double():
    rng = random.Random(0)
    doubles = [value for (value,) in struct.iter_unpack("d", rng.randbytes(80_000)) if not math.isnan(value)]
    assert [float(text) for text in java_text(pa.array(doubles)).to_pylist()] == doubles


def test_a_far_year_is_written_with_its_sign():
    days = pa.array([-800_000, 0, 20_000_000], pa.date32())
    assert java_text(days).to_pylist() == ["-0221-09-04", "1970-01-01", "+56728-02-22"]
