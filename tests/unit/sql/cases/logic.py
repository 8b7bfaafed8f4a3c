from datetime import time
from decimal import Decimal as D

from tests.unit.sql.cases.table import BIG, DAY, INF, INSTANT, LEAP, MISFIT, NAN, NOON, N, T, case

case("a = b", "bigint bigint -> boolean", (BIG, BIG - 1, False), (1, 1, True), (N, 1, False), (N, N, False))
case(
    "a != b | a <> b",
    "string string -> boolean",
    ("a", "A", True),
    ("a", "a", False),
    (N, "a", True),
    ("a", N, True),
    (N, N, False),
)
case("a < b", "string string -> boolean", ("Z", "a", True), ("é", "z", False), (N, "a", False))
case(
    "a <= b",
    "decimal(38,0) decimal(38,38) -> boolean",
    (D(0), D("0.1"), True),
    (D(10**37), D("0.1"), False),
    (N, N, False),
)
case("a > b", "decimal(30,8) bigint -> boolean", (D(BIG), BIG - 1, True), (D(BIG), BIG, False))
case(
    "a >= b",
    "date timestamp -> boolean",
    (DAY("2023-03-05"), NOON, False),
    (DAY("2023-03-06"), NOON, True),
    (N, NOON, False),
)
case("a = b", "int double -> boolean", (1, 1.0, True), (1, NAN, False))
case("a = 9007199254740993.0", "bigint -> boolean", (2**53 + 1, True), (2**53, False))
case("a = 0.1", "decimal(30,25) -> boolean", (D("0.1"), True), (D("0.1000000000000000000000001"), False))
case("a is null | not a is not null", "array<int> -> boolean", (N, True), ([], False))
case("a is true", "boolean -> boolean", (True, True), (N, False))
case("not a | a is not true", "boolean -> boolean", (True, False), (False, True), (N, True))
case("a and b", "boolean boolean -> boolean", (True, True, True), (True, False, False), (N, True, False))
case("a or b", "boolean boolean -> boolean", (False, True, True), (False, False, False), (N, True, True), (N, N, False))
case(
    "a in (1, 2.0, 300, 4.5, b, null)",
    "tinyint int -> boolean",
    (1, 0, True),
    (2, 0, True),
    (3, 3, True),
    (4, N, False),
    (N, N, False),
)
case("a in (1.5, 2)", "decimal(5,2) -> boolean", (D("1.50"), True), (D(2), True), (D(1), False))
case(
    "a not in ('x', b)",
    "string string -> boolean",
    ("x", "y", False),
    ("y", "y", False),
    ("z", N, True),
    (N, "y", False),
)
case("not a in ('x')", "string -> boolean", ("x", False), (N, True))
case("a between b and 3", "int int -> boolean", (1, 1, True), (3, 1, True), (4, 1, False), (N, 1, False), (2, N, False))
case("a not between 1 and 3", "double -> boolean", (0.5, True), (1.0, False), (3.5, True), (N, False))
case(
    "a like b",
    "string string -> boolean",
    ("abc", "a%", True),
    ("abc", "a_c", True),
    ("abc", "a.c", False),
    ("a(c", "%(%", True),
    ("a\nb", "a%b", True),
    ("é", "_", True),
    ("ABC", "abc", False),
    ("a_c", r"a\_c", True),
    ("abc", r"a\_c", False),
    (r"C:\dir", r"C:\d%", True),
    ("a\\", "a\\", True),
    (N, "%", False),
    ("a", N, False),
)
case("a not like '1%'", "int -> boolean", (12, False), (21, True), (N, False))
case("a like '5!%' escape '!'", "string -> boolean", ("5%", True), ("55", False))
case("a not like '5!%' escape '!'", "string -> boolean", ("5%", False), ("55", True), (N, False))

case("case when a > 0 then 10 / a when a < 0 then 0.5 end", "int -> double", (5, 2.0), (-1, 0.5), (0, N), (N, N))
case(
    "case a when 1 then 'one' when b then 'same' else 'other' end",
    "int int -> string",
    (1, 1, "one"),
    (2, 2, "same"),
    (N, N, "other"),
)
case(
    "case when a then b else 0.125 end",
    "boolean decimal(4,1) -> decimal(6,3)",
    (True, D("999.9"), D("999.9")),
    (N, N, D("0.125")),
)
case("multi_if(a > 1, 'many', a = 1, 'one', 'none')", "int -> string", (2, "many"), (1, "one"), (N, "none"))
case("coalesce(a, b, 'z')", "string int -> string", ("x", 1, "x"), (N, 1, "1"), (N, N, "z"))
case("coalesce(a, b) | ifnull(a, b)", "int bigint -> bigint", (1, BIG, 1), (N, BIG, BIG), (N, N, N))
case("ifnull(a, 0)", "tinyint -> tinyint", (5, 5), (N, 0))
case("coalesce(a, 0.5)", "int -> double", (1, 1.0), (N, 0.5))
case("coalesce(a, 0)", "decimal(5,2) -> decimal(5,2)", (D("1.5"), D("1.5")), (N, D(0)))
case("coalesce(a, '2020-01-02')", "date -> date", (N, DAY("2020-01-02")))
case("nullif(a, b)", "bigint int -> bigint", (1, 1, N), (2**32 + 1, 1, 2**32 + 1), (1, N, 1), (N, 1, N))

case(
    "cast(a as int) | cast(a as integer)",
    "string -> int",
    ("-12", -12),
    ("1.5", MISFIT),
    ("", MISFIT),
    ("0x1F", MISFIT),
    ("3000000000", MISFIT),
    (N, N),
)
case(
    "cast(a as bigint) | cast(a as long)", "double -> bigint", (2.0, 2), (1.5, MISFIT), (2.0**63, MISFIT), (NAN, MISFIT)
)
case(
    "try_cast(a as tinyint) | try_cast(a as byte)",
    "decimal(30,2) -> tinyint",
    (D(-128), -128),
    (D(128), N),
    (D("1.5"), N),
)
case("try_cast(a as smallint)", "bigint -> smallint", (-32768, -32768), (32768, N))
case("cast(a as double)", "float -> double", (1.23, 1.23))
case("cast(a as double)", "decimal(38,18) -> double", (D("0.3"), 0.3), (D("123456789.123456789"), 123456789.123456789))
case("cast(a as float)", "double -> float", (0.5, 0.5), (1e300, MISFIT))
case(
    "cast(a as decimal(5,2))",
    "string -> decimal(5,2)",
    ("1.5", D("1.5")),
    ("1.001", D("1.01")),
    ("-1.009", D(-1)),
    ("+.5", D("0.5")),
    ("1e2", D(100)),
    ("1e-60", D("0.01")),
    ("999.991", MISFIT),
    ("9" * 80, MISFIT),
    ("1e999999", MISFIT),
    ("x", MISFIT),
)
case("try_cast(a as decimal(5,2))", "double -> decimal(5,2)", (1.1, D("1.1")), (1e-7, D("0.01")), (1e30, N), (INF, N))
case("try_cast(a as decimal(38,30))", "bigint -> decimal(38,30)", (7, D(7)), (BIG, N))
case(
    "cast(a as string) | cast(a as varchar(3)) | to_char(a)", "double -> string", (1.0, "1.0"), (1e10, "1.0E10"), (N, N)
)
case(
    "cast(a as string) | to_char(a)",
    "timestamp -> string",
    (LEAP, "2024-02-29T23:59"),
    (NOON, "2023-03-05T12:30:45.678901"),
)
case("try_cast(a as string)", "bytes -> string", ("é😀".encode(), "é😀"), (b"\xff", N))
case("cast(a as bytes) | cast(a as binary)", "int -> bytes", (12, b"12"), (N, N))
case("try_cast(a as boolean)", "string -> boolean", ("TRUE", True), ("0", False), ("maybe", N))
case("cast(a as boolean)", "int -> boolean", (1, True), (0, False), (2, MISFIT))
case("cast(a as int)", "boolean -> int", (True, 1))
case(
    "cast(a as date)",
    "int -> date",
    (20240229, DAY("2024-02-29")),
    (20230229, MISFIT),
    (20231301, MISFIT),
    (-1, MISFIT),
)
case("cast(a as time)", "int -> time", (90507, time(9, 5, 7)), (240000, MISFIT))
case(
    "cast(a as timestamp) | cast(a as datetime)",
    "bigint -> timestamp",
    (1500, T("1970-01-01T00:00:01.5")),
    (BIG, MISFIT),
)
case("cast(a as date)", "timestamp -> date", (T("1969-12-31T23:00"), DAY("1969-12-31")))
case("cast(a as time)", "timestamp -> time", (T("1969-12-31T23:00"), time(23)))
case("try_cast(a as timestamp)", "string -> timestamp", ("2024-02-29 23:59:00", LEAP), ("soon", N))
case("cast(a as timestamp_tz)", "string -> timestamp_tz", ("2024-07-01T22:00:00+02:00", INSTANT))
