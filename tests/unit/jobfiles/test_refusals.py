import json
import random
import time

import pytest

from seaway.errors import BadInput
from tests.unit.jobfiles.test_sql_form import SQL_JOB


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("env {\n  password = hunter2!\n}", "2:21: This character is only allowed inside quotes"),
        ('env {\n  password = "hunter2\n}', "2:14: This quoted string does not end"),
        ('env {\n  password = """hunter2\n}', "2:14: This triple-quoted string never ends"),
        ('env {\n  password = "hunter2\\d"\n}', "2:22: This backslash"),
        ("env {\n  password = a,hunter2\n}", "2:16: A key ends here"),
        ("env {\n  url = jdbc:hunter2\n}", "2:13: An = or : is not expected"),
        ("env {\n  password = \u201chunter2\u201d\n}", "2:14: This is a typographic"),
        ("env {\n  password = hunter2\u200b\n}", "2:21: There is an invisible character"),
        ("env {\n  a {\n  password = hunter2\n}", "1:5: This { is never closed"),
        ("env { a = [1 }", "1:14: This } does not match the [ at job.conf:1:11"),
        ("env { a = }", "1:9: The value is missing"),
        ("env { a = hunter2 [1] }", "1:7: This value joins"),
        ("env { a = 1, a += 2 }", "1:14: += adds to a list"),
        ("total = 1\nenv { a = ${totl} }", "2:11: The variable 'totl' is not set. Fix: Did you mean total?"),
        ("a = ${b}\nb = ${a}", "2:5: The substitution ${a} refers to itself"),
        ("source { url = hunter2 }", "1:10: This option stands outside any plug-in"),
        ('include url("file:///other.conf")', "1:1: Only files can be included"),
        ('include required("absent")', "1:1: There is no file absent"),
        ('include "./job.conf"', "1:1: Including job.conf here makes a cycle"),
        ("env { shade.identifier = aes }", "1:7: There is no codec 'aes'"),
        ('env { shade.identifier = base64 }\nsink { A { password = "hunter2!" } }', "2:12: The password is not base64"),
        ('env { password = "hunter2 é" }'.encode("cp1252"), "1:27: This character is not valid in the UTF-8"),
        (b"PK\3\4\0\0", " The file is not text"),
        ("# nothing\n", " The job file is empty"),
    ],
)
def test_a_mistake_is_placed_without_quoting_the_file(refusal, text, complaint):
    message = refusal(text)
    assert message.startswith(f"job.conf:{complaint}")
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"env": {\n "password": hunter2}}', "2:14: This is not valid JSON"),
        ('{"env": {},\n "env": {}}', "2:2: This key is in its object twice"),
        ("{\u201cenv\u201d: {}}", "1:2: This is a typographic"),
        ("[]", "1:1: The file is not a JSON object"),
        ("[" * 100_000, "1:1: The job is nested deeper"),
    ],
    ids=range(5),
)
def test_json_is_strict(refusal, text, complaint):
    assert refusal(text, "job.json").startswith(f"job.json:{complaint}")


def doubling(first, step):
    return f"v0 = {first}\n" + "".join(f"v{n + 1} = {step.replace('@', f'${{v{n}}}')}\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("#" * 600_000, "larger than 512 KiB"),
        ("a = " + "[" * 200_000, "nested deeper than 32"),
        ("a->" * 100_000 + "b = 1", "nested deeper than 32"),
        ("a { b = ${a} }", "nested deeper than 32"),
        (doubling("x", "@@"), "larger than 512 KiB"),
        (doubling("[1]", "@ @"), "larger than 512 KiB"),
        (doubling("[]", "[@, @, @]"), "larger than 512 KiB"),
        (doubling("{a = 1}", "@ @"), "larger than 512 KiB"),
        ('a = "' + "${big}" * 50_000 + '"', "larger than 512 KiB"),
        ("".join(f"v{n} = ${{v{n + 1}}}\n" for n in range(2000)), "more than 64 steps"),
        ('include "absent"\n' * 100, "more than 64 includes"),
    ],
    ids=range(11),
)
def test_a_file_beyond_a_limit_is_refused_quickly(refusal, text, complaint):
    started = time.process_time()
    assert complaint in refusal(text, big="x" * 100_000)
    assert time.process_time() - started < 2


def test_included_files_share_the_limits(load, refusal, tmp_path):
    load("a = 1\n" + "#" * 300_000, "large.conf")
    assert "larger than 512 KiB" in refusal('include "large"\ninclude "large"')
    for number in range(20):
        (tmp_path / f"{number}.conf").write_text(f'include "{number + 1}"')
    assert "nested deeper than 8" in refusal('include "0"')


def test_a_damaged_file_is_read_or_refused_with_a_position(load):
    rng = random.Random(2)
    whole = {
        "job.conf": 'v = [1]\nenv { a->b = ${v} [2], c += "x\\n" }\nsource { A { q = """x""", r = ${?y}z } }',
        "job.sql": SQL_JOB,
        "job.json": '{"env": {"a": [1.5, "x"]}, "source": []}',
    }
    for name, text in list(whole.items()) * 400:
        at = rng.randrange(len(text))
        try:
            json.dumps(
                load(text[:at] + rng.choice(["", *"{}[]\"'$=,\n\\;(x"]) + text[at + rng.randrange(3) :], name).job
            )
        except BadInput as error:
            assert error.cause.startswith(f"{name}:") and error.cause[len(name) + 1].isdigit()
