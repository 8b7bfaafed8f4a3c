import json
import random
from decimal import Decimal

import pytest


def in_order(value):
    return json.dumps(value)


def test_plugins_become_lists_in_file_order_and_never_merge(load):
    file = load("""
        source {
          B { z = 1, a = 2 }
          A { source { kept = int } }
          B = { plugin_name = C }
        }
        transform {}
        sink = [{plugin_name = Console}]
    """)
    sources = [
        {"plugin_name": "B", "z": 1, "a": 2},
        {"plugin_name": "A", "source": {"kept": "int"}},
        {"plugin_name": "C"},
    ]
    assert in_order(file.job) == in_order({"source": sources, "transform": [], "sink": [{"plugin_name": "Console"}]})
    assert str(file.where(("source", 0, "a"))) == "job.conf:3:22"
    assert str(file.where(("source", 1, "absent"))) == "job.conf:4:11"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a = x\na.b = 1", {"a": "x", "a.b": 1}),
        ('a->b = 1, a->"c->d" : 2', {"a": {"b": 1, "c->d": 2}}),
        ('"a\\"b" = "\\\\d\\u0001"', {'a"b': "\\d\x01"}),
        ("a = NULL, b = null, c = True, d = true", {"a": "NULL", "b": None, "c": "True", "d": True}),
        ('a = "a"true"b", b = 1.50  of   x // why', {"a": "atrueb", "b": "1.50  of   x"}),
        (
            "a = 5652-5657, b = -3, c = 2.5e+3, d = 007, e = 1.2.3",
            {"a": "5652-5657", "b": -3, "c": 2500.0, "d": "007", "e": "1.2.3"},
        ),
        ('a = """one\n"two" \\n # three""""', {"a": 'one\n"two" \\n # three"'}),
        ('a = "http://host/#x" # comment', {"a": "http://host/#x"}),
        ("a = [\n{x = 1}\n{x = 2},\n]", {"a": [{"x": 1}, {"x": 2}]}),
        ("a {x = 1, y {p = 1}}\na {y {q = 2}, x = 3}", {"a": {"x": 3, "y": {"p": 1, "q": 2}}}),
        ("a {x = 1}\na = 5\na {y = 2}", {"a": {"y": 2}}),
        ("a = [1]\na += 2\nb += x\nc = [1] [2]", {"a": [1, 2], "b": ["x"], "c": [1, 2]}),
        ("a\n{\nb\n=\n1\n} c {d = array<int>}", {"a": {"b": 1}, "c": {"d": "array<int>"}}),
        ("include = 1, password = 1.50", {"include": 1, "password": "1.50"}),
        ("a = ${env->b}_t\nb = ${env->c}\nc = 1", {"a": "1_t", "b": 1, "c": 1}),
        ("a = x\na = ${env->a}y", {"a": "xy"}),
        ("a = 1\na = ${?unset}\nb = ${?unset}\nc = [${?unset}]", {"a": 1, "c": []}),
        ("a {x = 1, y = 2}\nb = ${env->a} {y = 3}", {"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 3}}),
    ],
)
def test_the_dialect_is_read_as_seatunnel_reads_it(load, text, expected):
    assert in_order(load(f"env {{\n{text}\n}}").job["env"]) == in_order(expected)


def random_value(rng, depth):
    def text():
        return "".join(rng.choices('ab .#/"\\:=,{}[]\né\U0001f600->', k=rng.randrange(6)))

    shape = rng.randrange(4 if depth else 2)
    if shape == 2:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    if shape == 3:
        return {text(): random_value(rng, depth - 1) for _ in range(rng.randrange(4))}
    return text() if shape else rng.choice([None, True, False, rng.getrandbits(90), -rng.random() * 1e-9, 0])


def as_hocon(rng, value):
    def separated(parts):
        return "".join(part + rng.choice([",", "\n", " ,\n", " # note\n", "\n // note\n\n"]) for part in parts)

    if isinstance(value, list):
        return f"[{separated(as_hocon(rng, item) for item in value)}]"
    if isinstance(value, dict):
        marks = {key: rng.choice(["=", " : ", " "][: 2 + isinstance(item, dict)]) for key, item in value.items()}
        return "{" + separated(json.dumps(k) + marks[k] + as_hocon(rng, item) for k, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=rng.random() < 0.5)


def test_any_value_comes_back_from_hocon_and_json(load):
    rng = random.Random(1)
    for _ in range(200):
        job = {"env": {"value": random_value(rng, 4)}}
        assert in_order(load(as_hocon(rng, job)).job) == in_order(job)
        assert in_order(load(json.dumps(job, indent=1), "job.json").job) == in_order(job)


@pytest.mark.parametrize("name", ["job.conf", "job.json"])
def test_numbers_keep_their_digits_through_json(load, name):
    numbers = ["9223372036854775807", "9" * 60, "12345678901234567890.123456789012345678", "0.1", "1e999", "9" * 5000]
    job = json.loads(json.dumps(load(f'{{"env": {{"n": [{", ".join(numbers)}]}}}}', name).job))
    assert [Decimal(str(number)) for number in job["env"]["n"]] == list(map(Decimal, numbers))


SAVED = 'env {\n  # café\n  name = "é"\n  query = """a\nb"""\n}\n'


@pytest.mark.parametrize(
    "content",
    [
        *(SAVED.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        *(SAVED.replace("\n", ending).encode() for ending in ("\r\n", "\r")),
        SAVED.replace("  ", "\u00a0\t").encode(),
        SAVED.encode().replace("café".encode(), "注释".encode("gbk")),
    ],
    ids=range(9),
)
def test_a_file_reads_the_same_however_it_was_saved(load, content):
    assert load(content, "JOB.CONF").job == {"env": {"name": "é", "query": "a\nb"}}
