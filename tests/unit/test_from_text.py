import decimal
import math
import random
import re
import time as timer
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from seaway.errors import BadInput
from seaway.model.datatypes import Kind, parse_type
from seaway.rows.arrow_types import arrow_type
from seaway.values.date_patterns import DatePattern
from seaway.values.errors import Misfit
from seaway.values.from_text import Layouts, from_text

BAD = object()
EXACT = decimal.Context(prec=2000)


def sliced(values, arrow=None):
    return pa.array([*values[-1:], *values], arrow or pa.string())[len(values[-1:]) :]


def outcome(converted):
    converted.values.validate(full=True)
    values = converted.values.to_pylist()
    assert all(values[row] is None for row in converted.bad)
    return [BAD if row in converted.bad else value for row, value in enumerate(values)]


def read(texts, spelling, **options):
    """Alone, a value may take the quick way; among others, the careful one. Both must agree."""
    data_type = parse_type(spelling)
    together = from_text(sliced(texts), data_type, **options)
    assert together.values.type == arrow_type(data_type)
    assert [outcome(from_text(sliced([text]), data_type, **options))[0] for text in texts] == outcome(together)
    return outcome(together)


def number_like(rng):
    def digits():
        size = rng.choice([0, 1, 1, 2, 3, 5, 10, 18, 19, 20, 30, 38, 39, 45])
        return "".join(rng.choices(rng.choice(["0123456789", "0", "9", "0001"]), k=size))

    text = rng.choice(["", "", "-", "+"]) + digits() + rng.choice(["", "." + digits()])
    text += rng.choice(["", "", "", f"e{rng.randint(-50, 50)}", f"E+{rng.randint(0, 400)}", "e-400"])
    place = rng.randint(0, len(text))
    return text[:place] + rng.choice(" x.-e,_") + text[place:] if rng.random() < 0.1 else text


def exactly(text, data_type):
    if not (text := text.strip()):
        return None
    if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,9})?", text):
        return BAD
    number = Decimal(text)
    if data_type.kind in (Kind.FLOAT32, Kind.FLOAT64):
        with np.errstate(over="ignore"):
            value = float(text) if data_type.kind is Kind.FLOAT64 else float(np.float32(text))
        return BAD if math.isinf(value) or (value == 0 and number != 0) else value
    if number and abs(number.adjusted()) > 500:
        return BAD
    unscaled = number.scaleb(data_type.scale, EXACT)
    if unscaled != int(unscaled):
        return BAD
    if data_type.kind is Kind.DECIMAL:
        return number if abs(int(unscaled)) < 10**data_type.precision else BAD
    limit = 2 ** (arrow_type(data_type).bit_width - 1)
    return int(number) if -limit <= int(number) < limit and "e" not in text.lower() else BAD


@pytest.mark.parametrize(
    "spelling",
    [
        "tinyint",
        "int",
        "bigint",
        "float",
        "double",
        "decimal(5,2)",
        "decimal(38,0)",
        "decimal(38,18)",
        "decimal(38,38)",
    ],
)
def test_a_number_is_read_exactly_or_not_at_all(spelling):
    rng = random.Random(spelling)
    texts = [number_like(rng) for _ in range(600)]
    texts += ["0xFF", str(2**128 + 1), "9" * 30, *(str(sign * 2**63 + step) for sign in (1, -1) for step in (0, -1))]
    assert read(texts, spelling) == [exactly(text, parse_type(spelling)) for text in texts]


def test_floats_may_be_spelled_as_not_finite():
    values = from_text(sliced(["NaN", "-Infinity", "inf", "nan(1)"]), parse_type("double")).values
    assert str(values.to_pylist()) == "[nan, -inf, inf, None]"


def test_with_a_decimal_comma_a_point_only_sets_off_thousands():
    texts = ["1,5", "-1.234,50", " 1.234.567 ", "1.5", "0.500", "1,2,3"]
    expected = [Decimal("1.5"), Decimal("-1234.5"), 1234567, BAD, BAD, BAD]
    assert read(texts, "decimal(10,2)", decimal_comma=True) == expected


def test_booleans_are_read_in_any_case_and_strings_stay_as_they_are():
    assert read(["TRUE", " False ", "1", "n", "Yes", "", None, "2"], "boolean") == [
        *[True, False] * 2,
        True,
        None,
        None,
        BAD,
    ]
    assert read([" a ", "", None], "string") == [" a ", "", None]
    assert read([" é", "", None], "bytes") == [" é".encode(), b"", None]


@pytest.mark.parametrize(
    "spelling", ["null", "boolean", "int", "float", "decimal(9,2)", "date", "time", "timestamp_tz"]
)
def test_no_rows_and_only_nulls_convert(spelling):
    assert read([], spelling) == []
    assert read([None, None], spelling) == [None, None]
    assert read([None, " ", "?"], spelling) == [None, None, BAD]


def moments(seed, count=150):
    rng = random.Random(seed)
    return [datetime(1000, 1, 1) + timedelta(microseconds=rng.randrange(28 * 10**16)) for _ in range(count)]


@pytest.mark.parametrize("day", ["%Y-%m-%d", "%Y/%-m/%-d", "%Y.%m.%d", "%Y%m%d", "%d-%b-%Y", "%A, %B %-d, %Y"])
def test_unambiguous_spellings_are_read_as_python_reads_them(day):
    stamps, rng = moments(day), random.Random(day)
    assert read([stamp.strftime(day) for stamp in stamps], "date") == [stamp.date() for stamp in stamps]
    forms = [day + rng.choice(["", "T%H:%M", " %H:%M:%S", "T%H:%M:%S.%f", " %I:%M:%S %p"]) for _ in stamps]
    texts = [stamp.strftime(form) for stamp, form in zip(stamps, forms, strict=True)]
    expected = [datetime.strptime(text, form.replace("%-", "%")) for text, form in zip(texts, forms, strict=True)]
    assert read(texts, "timestamp") == expected
    zoned = [stamp.replace(tzinfo=timezone(timedelta(minutes=rng.randint(-720, 840)))) for stamp in stamps]
    assert read([stamp.strftime(f"{day} %H:%M:%S.%f%z") for stamp in zoned], "timestamp_tz") == zoned


@pytest.mark.parametrize(
    ("spelling", "text", "expected"),
    [
        ("date", "01/02/2024", BAD),
        ("date", "2023-02-29", BAD),
        ("date", "2024-13-01", BAD),
        ("date", "Monday, 31 Jan 2024", BAD),
        ("date", "2024-01-31 00:00:00", date(2024, 1, 31)),
        ("date", "2024-01-31 00:00:01", BAD),
        ("time", "9:05", time(9, 5)),
        ("time", "12:05 am", time(0, 5)),
        ("time", "101500", time(10, 15)),
        ("time", "10", BAD),
        ("time", "24:00:00", BAD),
        ("time", "10:15:00+01", BAD),
        ("timestamp", "20240131101500", datetime(2024, 1, 31, 10, 15)),
        ("timestamp", "2024-01-31 10:15:00.123456000", datetime(2024, 1, 31, 10, 15, 0, 123456)),
        ("timestamp", "2024-01-31 10:15:00.1234567", BAD),
        ("timestamp", "2024-01-31 10:15:60", BAD),
        ("timestamp", "2024-01-31 10:15:00+01:00", BAD),
        ("timestamp_tz", "2024-01-31 10:15", datetime(2024, 1, 31, 10, 15, tzinfo=UTC)),
        ("timestamp_tz", "2024/01/31 10:15 -00:30", datetime(2024, 1, 31, 10, 45, tzinfo=UTC)),
    ],
)
def test_a_date_or_time_is_never_guessed_or_cut_short(spelling, text, expected):
    assert read([text, "?"], spelling) == [expected, BAD]


@pytest.mark.parametrize(
    ("java", "python"),
    [
        ("yyyy-MM-dd HH:mm:ss", "%Y-%m-%d %H:%M:%S"),
        ("yyyyMMddHHmmssSSSSSS", "%Y%m%d%H%M%S%f"),
        ("d.M.uuuu H:mm", "%-d.%-m.%Y %-H:%M"),
        ("EEEE, MMMM d, YYYY 'at' hh 'o''clock' a", "%A, %B %-d, %Y at %I o'clock %p"),
        ("EEE dd MMM yyyy", "%a %d %b %Y"),
        ("yyyy年DDD", "%Y年%j"),
    ],
)
def test_a_pattern_writes_and_reads_as_python_does(java, python):
    stamps = moments(java)
    texts = [stamp.strftime(python) for stamp in stamps]
    assert DatePattern(java).format(sliced([*stamps, None], pa.timestamp("us"))).to_pylist() == [*texts, None]
    expected = [datetime.strptime(text, python.replace("%-", "%")) for text in texts]
    found = read([*texts, None, "2024-01-31T10:15:00"], "timestamp", layouts=Layouts(timestamp=java))
    assert found == [*expected, None, BAD]


def test_a_pattern_may_have_optional_parts_short_years_and_offsets():
    pattern, instant = DatePattern("dd/MM/yy[ HH:mm[XXX]]"), parse_type("timestamp_tz")
    texts = sliced(["31/01/99", "31/01/24 10:15+05:30", "30/02/24", ""])
    expected = [datetime(2099, 1, 31, tzinfo=UTC), datetime(2024, 1, 31, 4, 45, tzinfo=UTC), BAD, BAD]
    assert outcome(pattern.parse(texts, instant)) == expected
    assert pattern.format(pa.array(expected[1:2], pa.timestamp("us", "-03:00"))).to_pylist() == ["31/01/24 01:45-03:00"]


def test_a_week_s_year_is_used_only_beside_a_week():
    days = pa.array([date(2024, 12, 30)])
    assert [DatePattern(java).format(days)[0].as_py() for java in ("YYYY-MM", "YYYY-ww")] == ["2024-12", "2025-01"]


@pytest.mark.parametrize("java", ["yyyy-MM-ddTHH", "yyyy 'at", "ddd", "yyyy]", "y" * 300])
def test_a_malformed_pattern_is_refused(java):
    with pytest.raises(BadInput, match="date pattern"):
        DatePattern(java)


def test_a_misfit_names_the_first_bad_row():
    texts = sliced(["1", "x" * 100, "y"])
    with pytest.raises(Misfit) as caught:
        from_text(texts, parse_type("int")).or_misfit(texts)
    assert (caught.value.row, caught.value.value) == (1, "x" * 100)
    assert caught.value.reason == f"'{'x' * 80}...' is not a valid int"


@pytest.mark.parametrize(("spelling", "good"), [("int", "1"), ("decimal(9,2)", "1.5"), ("date", "2024-01-31")])
def test_many_bad_rows_are_found_quickly(spelling, good):
    texts, start = pa.array([good] * 100 + [good, "-"] * 100_000), timer.process_time()
    assert list(from_text(texts, parse_type(spelling)).bad) == list(range(101, 200_100, 2))
    assert timer.process_time() - start < 2
