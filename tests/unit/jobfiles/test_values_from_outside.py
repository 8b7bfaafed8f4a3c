import base64
import json

import pytest

from seaway.errors import BadInput
from seaway.jobfiles import parse_variables


def test_variables_are_looked_up_in_the_file_then_the_environment_then_the_command(load, monkeypatch):
    monkeypatch.setenv("own", "environment")
    monkeypatch.setenv("outer", "environment")
    text = """
        own = file
        env { bare = [${own}, ${outer}, ${given}], quoted = ["${own}", "${outer}", "${given}"], list = ${list} }
        source { A {
          entries = [{ path = "/${given:x}/${unset: y }/${unset:}/${empty:z}/${unset}", joined = ${list}"!" }]
        } }
    """
    job = load(text, outer="command", given="command", empty="", list="[a, b]").job
    assert job == {
        "env": {
            "bare": ["file", "environment", "command"],
            "quoted": ["${own}", "command", "command"],
            "list": ["a", "b"],
        },
        "source": [{"plugin_name": "A", "entries": [{"path": "/command/y//z/${unset}", "joined": "[a, b]!"}]}],
    }


def test_secret_references_and_table_placeholders_survive(load):
    options = {
        "password": "${env:PW}",
        "user": "${file:/run/user}",
        "url": "postgresql://u:${env:PW}@h/d",
        "table": "${schema_name:public}.${table_name}",
        "file_name_expression": "${transactionId}_${now}",
    }
    file = load(f'sink {{ A {json.dumps(options)}, B {{ token = ${{env:T}}, path = "/${{env:dev}}" }} }}', env="prod")
    assert file.job["sink"] == [
        {"plugin_name": "A"} | options,
        {"plugin_name": "B", "token": "${env:T}", "path": "/prod"},
    ]
    assert not file.warnings


def test_a_reference_that_may_be_meant_as_a_variable_earns_a_warning(load):
    file = load('source { A { query = "stage = ${env:dev}" } }')
    assert file.job["source"][0]["query"] == "stage = ${env:dev}"
    assert "job.conf:1:14: ${env:...} stays as written" in file.warnings[0]


def test_the_command_line_splits_at_commas_outside_quotes_and_brackets():
    variables = parse_variables(['a=1, b=[x,y],c="p,q"', "d=k=v", "e=", 'f="Orders"', "a=2"])
    assert variables == {"a": "2", "b": "[x,y]", "c": "p,q", "d": "k=v", "e": "", "f": '"Orders"'}
    for argument, complaint in [("pw=hun,ter2", "NAME=VALUE"), ("table_name=t", "table placeholder")]:
        with pytest.raises(BadInput, match=complaint) as raised:
            parse_variables([argument])
        assert "ter2" not in str(raised.value)


def test_includes_are_found_beside_the_file_that_names_them(load):
    load('host = db\nurl = "jdbc:"${host}', "parts/login.conf")
    load('{"user": "ann"}', "parts/user.json")
    load('A { include "login", include required(file("user.json"))\n host = other }', "parts/source.conf")
    file = load('source {\n include "parts/source.conf"\n B {} }\ninclude "absent.conf"')
    assert file.job["source"] == [
        {"plugin_name": "A", "host": "other", "url": "jdbc:other", "user": "ann"},
        {"plugin_name": "B"},
    ]
    assert str(file.where(("source", 0, "url"))) == "parts/login.conf:2:1"
    assert file.warnings == ("job.conf:4:1: There is no file absent.conf to include, so it is left out.",)


def test_a_section_that_replaces_another_earns_a_warning(load):
    file = load("sink { A {} }\nsink { B {} }")
    assert file.job == {"sink": [{"plugin_name": "B"}]}
    assert file.warnings == ("job.conf:2:1: This sink replaces the one at job.conf:1:1.",)


@pytest.mark.parametrize("env", ["shade.identifier = base64", "shade { identifier = BASE64 }"])
def test_shaded_values_are_decoded(load, env):
    code = base64.b64encode("pässword".encode()).decode()
    block = f'A {{ password = "{code}", username = "{code}", user = "{code}", token = "${{env:T}}" }}'
    job = load(f"env {{ {env} }}\nsource {{ {block} }}\nsink {{ {block} }}").job
    decoded = {"plugin_name": "A", "password": "pässword", "username": "pässword", "user": code, "token": "${env:T}"}
    assert job["source"] == job["sink"] == [decoded]
