"""Seeded random columns, checked against a plain working of each row."""

import base64
import decimal
import hashlib
import random
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from seaway.transforms.protocols import BadValue
from tests.unit.sql.running import values_of

LONG = decimal.Context(prec=300)
OPERATIONS = {"+": LONG.add, "-": LONG.subtract, "*": LONG.multiply, "/": LONG.divide, "%": LONG.remainder}


def rounded(value, places, mode):
    return value.quantize(Decimal(1).scaleb(-places), mode, LONG)


def decimal_type(rng):
    precision = rng.choice([1, 5, 18, 19, 30, 37, 38, 38])
    return precision, rng.choice([0, precision, rng.randint(0, precision)])


def decimals(rng, precision, scale):
    longest = rng.choice([precision, rng.randint(1, precision)])
    sizes = rng.choices(range(1, longest + 1), k=12)
    digits = [
        rng.choice([10**n - 1, 10**n - 10 ** rng.randrange(n), 10 ** (n - 1), rng.randrange(1, 10**n)]) for n in sizes
    ]
    return [Decimal(number * rng.choice([1, -1])).scaleb(-scale, LONG) for number in digits]


@pytest.mark.parametrize("operator", OPERATIONS)
def test_decimal_arithmetic_is_exact_or_fails(operator):
    rng = random.Random(operator)
    for _ in range(120):
        (p, s), (q, t) = decimal_type(rng), decimal_type(rng)
        scale, mode = max(s, t), decimal.ROUND_UP if operator == "/" else decimal.ROUND_HALF_UP
        limit = 10 ** min(max(p - s, q - t), 38 - scale)
        pairs = zip(decimals(rng, p, s), decimals(rng, q, t), strict=True)
        rows = [(a, b, rounded(OPERATIONS[operator](a, b), scale, mode)) for a, b in pairs]

        def worked_out(some, left=f"decimal({p},{s})", right=f"decimal({q},{t})"):
            return values_of(f"a {operator} b", a=(left, [r[0] for r in some]), b=(right, [r[1] for r in some]))

        if good := [row for row in rows if -limit < row[2] < limit]:
            assert worked_out(good) == [row[2] for row in good]
        for row in [row for row in rows if row not in good][:2]:
            with pytest.raises(BadValue, match="does not fit"):
                worked_out([row])


@pytest.mark.parametrize("source", ["decimal", "string"])
def test_a_cast_to_decimal_rounds_up_or_gives_null(source):
    rng = random.Random(source)
    for _ in range(200):
        (p, s), (q, t) = decimal_type(rng), decimal_type(rng)
        values = decimals(rng, p, s)
        column = (f"decimal({p},{s})", values) if source == "decimal" else ("string", list(map(str, values)))
        wanted = [rounded(value, t, decimal.ROUND_CEILING) for value in values]
        found = values_of(f"try_cast(a as decimal({q},{t}))", a=column)
        assert found == [value if value.copy_abs() < 10 ** (q - t) else None for value in wanted]


def test_a_decimal_is_rounded_exactly_or_fails():
    rng = random.Random(1)
    for _ in range(150):
        (p, s), places = decimal_type(rng), rng.choice([0, 1, -1, rng.randint(-45, 45)])
        for value in decimals(rng, p, s)[:3]:
            for name, mode, limit in [
                ("round", decimal.ROUND_HALF_UP, 10 ** (p - s)),
                ("ceil", decimal.ROUND_CEILING, 2**31),
            ]:
                wanted = rounded(value, places, mode)
                arguments = {"expression": f"{name}(a, {places})", "a": (f"decimal({p},{s})", [value])}
                if wanted.copy_abs() < limit:
                    assert values_of(**arguments) == [wanted if name == "round" else int(wanted)]
                else:
                    with pytest.raises(BadValue, match="does not fit"):
                        values_of(**arguments)


@pytest.mark.parametrize("places", [-2, 0, 1, 2, 5])
def test_doubles_are_rounded_and_divided_as_they_are_written(places):
    rng = random.Random(places)
    short = [rng.randint(-(10**7), 10**7) / 10 ** rng.randint(0, 6) for _ in range(3000)]
    values = short + [rng.uniform(-1000, 1000) for _ in range(1000)]
    for name, mode in [("round", decimal.ROUND_HALF_UP), ("trunc", decimal.ROUND_DOWN)]:
        wanted = [float(rounded(Decimal(repr(value)), places, mode)) for value in values]
        assert values_of(f"{name}(a, {places})", a=("double", values)) == wanted
    assert values_of("mod(a, 0.37)", a=("double", short)) == [float(Decimal(repr(a)) % Decimal("0.37")) for a in short]


def words(rng, alphabet, longest, count=600):
    return ["".join(rng.choices(alphabet, k=rng.randint(0, longest))) for _ in range(count)]


@pytest.mark.parametrize("alphabet", ["ab", "aé😀"])
def test_strings_are_cut_and_searched_by_whole_characters(alphabet):
    rng = random.Random(alphabet)
    texts, needles = words(rng, alphabet, 7), [word or "a" for word in words(rng, alphabet, 2)]
    starts = [rng.randint(-9, 9) for _ in texts]
    columns = {"a": ("string", texts), "b": ("string", needles), "c": ("int", starts)}
    rows = list(zip(texts, needles, starts, strict=True))
    assert values_of("substring(a, c)", **columns) == [a[c - (c > 0) :] or None for a, _, c in rows]
    assert values_of("lpad(a, c, b)", **columns) == [a[: max(c, 0)].rjust(c, b[0]) for a, b, c in rows]
    assert values_of("hextoraw(rawtohex(a))", **columns) == texts
    assert values_of("locate(b, a, c)", **columns) == [
        1 + (a.find(b, max(c - 1, 0)) if c >= 0 else a.rfind(b, 0, max(len(a) + c + len(b), 0))) for a, b, c in rows
    ]


def test_like_has_two_wildcards_and_nothing_else():
    rng = random.Random(2)
    texts, patterns = words(rng, "a.\né", 3, 3000), words(rng, "a.%_é", 3, 3000)
    regexes = [re.escape(pattern).replace("%", ".*").replace("_", ".") for pattern in patterns]
    wanted = [bool(re.fullmatch(regex, text, re.DOTALL)) for regex, text in zip(regexes, texts, strict=True)]
    assert values_of("a like b", a=("string", texts), b=("string", patterns)) == wanted


@pytest.mark.parametrize("name", ["America/New_York", "Australia/Lord_Howe"])
def test_local_time_is_the_process_zone(name, local_zone):
    local_zone(name)
    zone, moments = ZoneInfo(name), [datetime(2024, 1, 1) + timedelta(minutes=29 * n) for n in range(18_000)]
    instants = [moment.replace(tzinfo=UTC) for moment in moments]
    clocks = [instant.astimezone(zone).replace(tzinfo=None) for instant in instants]
    assert values_of("cast(a as timestamp)", a=("bigint", [int(i.timestamp()) * 1000 for i in instants])) == clocks
    assert values_of("hour(a)", a=("timestamp_tz", instants)) == [clock.hour for clock in clocks]
    wanted = [moment.replace(tzinfo=zone).astimezone(UTC) for moment in moments]
    assert values_of("cast(a as timestamp_tz)", a=("timestamp", moments)) == wanted
    assert abs(values_of("now()")[0] - datetime.now(zone).replace(tzinfo=None)) < timedelta(minutes=1)


def test_aes_gives_what_any_cbc_reader_opens():
    texts = words(random.Random(3), "aé", 40, 200)
    key, opened = algorithms.AES(hashlib.sha256(b"phrase").digest()[:16]), []
    sealed = values_of("aes_encrypt(a, 'phrase')", a=("string", texts))
    for raw in map(base64.b64decode, sealed):
        padded = Cipher(key, modes.CBC(raw[:16])).decryptor().update(raw[16:])
        opened.append(padded[: -padded[-1]].decode())
    assert opened == texts
    assert len(set(sealed)) == len(texts)


@pytest.mark.parametrize("method", ["RANDOM_PROJECTION", "SPARSE_RANDOM_PROJECTION"])
def test_a_projection_is_the_same_linear_map_for_every_row(method):
    vector = [float(n % 7) for n in range(40)]
    column = ("array<float>", [vector, [1.0], [2 * element for element in vector]])
    one, short, doubled = values_of(f"vector_reduce(a, 3, '{method}')", a=column)
    assert (len(one), short, doubled) == (3, [1.0], [2 * element for element in one])
    assert any(one)
    assert one != vector[:3]
