import base64
import json
import re

from seaway.model.public import JobState
from tests.support.lab import seaway

PEOPLE = """
source {
  FakeSource {
    plugin_output = people
    schema { fields { id = int, name = string, balance = "decimal(30, 10)" } }
    rows = [
      { kind = INSERT, fields = [1, "${who:Ann}", 12345678901234567890.0123456789] }
      { kind = DELETE, fields = [2, Bob, null] }
    ]
  }
}
"""
CONSOLE = "sink { Console {} }"


def saved(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def printed_rows(output):
    return re.findall(r"SeaTunnelRow#kind=(.*)", output)


def test_a_job_file_runs_with_its_variables_and_includes_despite_unknown_options(lab, tmp_path):
    saved(tmp_path, "people.conf", PEOPLE)
    file = tmp_path / "Report.CONF"
    file.write_text('include "people"\r\nsink { console { log.print.dta = true } }\r\n', "utf-16", newline="")
    output = lab.cli("run", file, "-i", "who=Zoë,other=1")
    rows = ["INSERT : 1, Zoë, 12345678901234567890.0123456789", "DELETE : 2, Bob, null"]
    assert f"{file}:2:18: The console sink has no option 'log.print.dta'. Did you mean log.print.data?" in output
    assert printed_rows(output) == printed_rows(lab.cli("logs", "Report")) == rows


def test_the_sql_form_runs_with_encoded_credentials_and_table_placeholders(lab, tmp_path):
    address = lab.target.url.rpartition("@")[2]
    user, _, password = lab.target.url.partition("://")[2].rpartition("@")[0].partition(":")
    user, password = (base64.b64encode(text.encode()).decode() for text in (user, password))
    job = f"""/* config
        env {{ shade.identifier = base64 }}
        */
        CREATE TABLE numbers WITH (
          'connector' = 'FakeSource', 'type' = 'source', 'schema' = '{{ table = numbers, fields {{ n = int }} }}',
          'rows' = '[{{fields = [1]}}, {{fields = [2]}}, {{fields = [3]}}]');
        CREATE TABLE db WITH (
          'connector' = 'jdbc', 'type' = 'sink', 'url' = 'jdbc:postgresql://{address}', 'generate_sink_sql' = 'true',
          'username' = '{user}', 'password' = '{password}', 'table' = '${{schema_name:public}}.${{table_name}}_copy');
        INSERT INTO db SELECT n * ${{factor}} AS n FROM numbers WHERE n > 1;
    """
    lab.cli("run", saved(tmp_path, "job.sql", job), "-i", "factor=10", "--strict", "--name", lab.name)
    assert lab.target.value("SELECT array_agg(n ORDER BY n) FROM public.numbers_copy") == [20, 30]


def test_an_assert_that_should_fail_does_fail(lab, tmp_path):
    for number, (rules, complaint) in enumerate(
        [
            ("field_rules = [{field_name = balance, field_value = [{rule_type = NOT_NULL}]}]", "breaks NOT_NULL"),
            ("row_rules = [{rule_type = MIN_ROW, rule_value = 3}]", "has 2 rows, which breaks MIN_ROW 3"),
            ("table-names = [others]", "table-names expects"),
        ]
    ):
        file = saved(tmp_path, f"{number}.conf", f"{PEOPLE} sink {{ Assert {{ rules {{ {rules} }} }} }}")
        assert complaint in lab.cli("run", file, code=1)


def test_submit_starts_all_files_or_none(lab, tmp_path):
    rules = {"row_rules": [{"rule_type": kind, "rule_value": 600} for kind in ("MIN_ROW", "MAX_ROW")]}
    job = {
        "env": {"job.name": "counted", "parallelism": 2},
        "source": [
            {"plugin_name": "FakeSource", "row.num": "${n}", "split.num": 3, "schema": {"fields": {"a": "int"}}}
        ],
        "sink": [{"plugin_name": "Assert", "rules": rules}],
    }
    files = [saved(tmp_path, "a.json", json.dumps(job)), saved(tmp_path, "shown.conf", PEOPLE + CONSOLE)]
    broken = saved(tmp_path, "broken.conf", PEOPLE + "sink {")
    assert "1 of 3 job files cannot run" in lab.cli("submit", *files, broken, "-i", "n=300", code=2)
    assert not lab.client.jobs()
    lab.cli("submit", *files, "-i", "n=300")
    assert [lab.settle(name).state for name in ("counted", "shown")] == [JobState.FINISHED] * 2


def test_check_names_every_mistake_without_a_cluster(own_home, tmp_path):
    def with_transform(block):
        return f"{PEOPLE} transform {{ {block} }} {CONSOLE}"

    mistakes = {
        "env {\n  password = hunter2!\n}": ":2:21: This character is only allowed inside quotes",
        PEOPLE + "sink { Consol {} }": ":12:8: There is no sink named 'Consol'.\nFix: Did you mean Console?",
        PEOPLE + "sink { Doris {} }": ":12:8: Doris is a SeaTunnel sink that Seaway does not have",
        with_transform("Filter { include_fields = [nme] }"): "Did you mean name?",
        with_transform('Sql { query = "select uper(name) from people" }'): "Did you mean upper?",
        "a = " + "[" * 1000: "nested deeper than 32 levels",
    }
    files = [saved(tmp_path, f"{number}.conf", text) for number, text in enumerate(mistakes)]
    good = saved(tmp_path, "good.conf", PEOPLE + CONSOLE)
    output = seaway(own_home, "check", good, *files, tmp_path / "absent.conf", code=2)
    errors = output.split("Error: ")[1:]
    for file, error, complaint in zip(files, errors, mistakes.values(), strict=False):
        assert error.startswith(str(file))
        assert complaint.lower() in error.lower()
    assert f"{good}: OK" in output
    assert "cannot be read" in errors[-2]
    assert "7 of 8 job files cannot run" in errors[-1]
    assert "hunter2" not in output
    assert not own_home.local_broker_file.exists()


def test_strict_refuses_an_unknown_option_before_anything_starts(own_home, tmp_path):
    file = saved(tmp_path, "job.conf", f"env {{ job.mod = BATCH, spark.master = local }} {PEOPLE} {CONSOLE}")
    warning = f"Warning: {file}:1:7: env has no option 'job.mod'. Did you mean job.mode?\n"
    assert seaway(own_home, "check", file) == f"{warning}{file}: OK\n"
    assert seaway(own_home, "run", file, "--strict", code=2).startswith(f"{warning}Error: {file}: --strict refuses")
    assert not own_home.local_broker_file.exists()


def test_check_looks_at_a_database_only_when_told_to(lab, tmp_path):
    lab.source.run("CREATE TABLE people (id int PRIMARY KEY, name text)")
    source = f'source {{ Jdbc {{ url = "{lab.source.url}", table_path = public.people }} }}'
    file = saved(tmp_path, "job.conf", f"{source} transform {{ Filter {{ include_fields = [nme] }} }} {CONSOLE}")
    assert "columns of Jdbc were not checked" in lab.cli("check", file)
    assert "Did you mean name?" in lab.cli("check", file, "--connect", code=2)


def test_a_streaming_job_idles_after_its_fake_rows(lab, tmp_path):
    file = saved(tmp_path, "stream.conf", f"env {{ job.mode = streaming }} {PEOPLE} {CONSOLE}")
    lab.cli("run", file, "--detach", "-n", lab.name)
    status = lab.until(lambda status: [table.rows_copied for table in status.tables] == [2])
    assert (status.state, status.problems) == (JobState.RUNNING, [])
