"""Reading a job's options and wiring, and building a job from two URLs."""

import json

import pytest

from seaway.connectors.registry import open_source
from seaway.errors import BadInput
from seaway.jobs.definition import MAX_NESTING, Env, load_json, read_job
from seaway.jobs.from_urls import sync_job
from seaway.jobs.placeholders import fill_placeholders
from seaway.model.public import check_job_name
from tests.unit.samples import job, table

SOURCE, TARGET = "postgresql://app:hunter2@source.invalid/shop", "postgres://app@target.invalid/copy"


@pytest.fixture
def plan(settings):
    return lambda definition, cluster="c": read_job(definition).pipelines("id", "name", cluster, settings)


def wired(outputs, inputs):
    return {
        "source": [{"plugin_name": f"source{n}", "plugin_output": name} for n, name in enumerate(outputs)],
        "sink": [{"plugin_name": f"sink{n}", "plugin_input": names} for n, names in enumerate(inputs)],
    }


@pytest.mark.parametrize(
    "env",
    [
        {"job.mode": "STREAMING", "job.retry.times": 2, "parallelism": 4},
        {"job": {"mode": " streaming ", "retry": {"times": "2"}}, "parallelism": "4"},
        {"job": {"mode": "Streaming", "retry.times": 2.0, "name": None}, "parallelism": 4, "unknown": 1},
    ],
)
def test_options_may_be_dotted_nested_or_text(env):
    parsed = Env.parse(env, "env")
    assert (parsed.mode, parsed.retry_times, parsed.parallelism, parsed.name) == ("STREAMING", 2, 4, "")


@pytest.mark.parametrize("names", [["a", "b"], "a,b", " a , b ,"])
def test_a_list_may_be_text_with_commas(plan, settings, names):
    [pipeline] = plan(job(streaming=True, **{"table-names": names}))
    assert [t.name for t in open_source(pipeline.sources[0], settings).select(list(map(table, "abc")))] == ["a", "b"]


@pytest.mark.parametrize(
    ("definition", "complaint"),
    [
        ({}, "no list of sources"),
        (job() | {"sink": {"plugin_name": "Jdbc"}}, "no list of sinks"),
        (job() | {"sink": [{}]}, "sink 1: 'plugin_name' is required"),
        (job() | {"env": {"parallelism": 0}}, "env: 'parallelism' is not valid"),
        (job() | {"env": {"job.mode": "hunter2"}}, "'job.mode' is not valid"),
        (job(streaming=True) | {"env": {}}, "cannot run in a batch job"),
        (job(plugin_name="Jbdc"), "Did you mean Jdbc?"),
        (job(url=None), "'url' is required"),
        (job(parallelism="hunter2"), "'parallelism' is not valid"),
        (wired(["a"], ["a", "b"]), "which nothing produces"),
        (wired(["a", "b"], ["a", None]), "has no plugin_input"),
        (wired(["a", None], ["a"]), "has no plugin_output"),
        (job(plugin_name="Doris"), "a SeaTunnel source that Seaway does not have"),
        (job() | {"transform": [{"plugin_name": "Sqll"}]}, "Did you mean Sql?"),
        (wired(["a", "a"], ["a"]), "Two plug-ins have the output"),
        (wired(["a", "b"], ["b"]), "Nothing reads the output 'a'"),
        (job(sinks=257), "more than 256 sinks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named_without_its_value(plan, definition, complaint):
    with pytest.raises(BadInput) as raised:
        plan(definition)
    assert complaint in str(raised.value) and "hunter2" not in str(raised.value)


def test_a_fingerprint_ignores_passwords_and_key_order_but_not_options():
    fingerprint = read_job(job(password="one")).fingerprint
    assert read_job(json.loads(json.dumps(job(password="two"), sort_keys=True))).fingerprint == fingerprint
    assert read_job(job(password="one", table_path="a")).fingerprint != fingerprint


def test_a_log_is_shared_only_within_one_cluster_database_and_user(plan):
    def source_id(url, cluster="c", **options):
        return plan(job(streaming=True, url=url, **options), cluster)[0].source_id

    shared = source_id("postgresql://app:one@db/shop")
    assert source_id("jdbc:postgresql://db:5432/shop", username="app", password="two") == shared
    others = [source_id(f"postgresql://{rest}") for rest in ("other@db/shop", "app@db/other", "app@db:5433/shop")]
    assert len({shared, source_id("postgresql://app@db/shop", "other"), *others}) == 5


def test_a_batch_gives_up_but_a_stream_retries_for_ever_unless_told(plan):
    limited = job(streaming=True) | {"env": {"job.mode": "STREAMING", "job.retry.times": 0}}
    assert [plan(definition)[0].retry_times for definition in (job(), job(streaming=True), limited)] == [3, None, 0]


def test_a_syntax_error_is_given_with_its_line():
    with pytest.raises(BadInput, match="line 2, column 8"):
        load_json('{\n  "a": oops}', "job")


def test_nesting_is_accepted_up_to_its_limit():
    deepest = '{"a":' * MAX_NESTING + "1" + "}" * MAX_NESTING
    assert load_json(deepest, "job") == json.loads(deepest)
    with pytest.raises(BadInput, match="nested deeper"):
        load_json('{"a":' + deepest + "}", "job")


def test_placeholders_are_filled_once_and_an_unknown_one_is_refused():
    odd = table("${schema_name}\\1")
    assert fill_placeholders("${database_name}/${schema_name:x}/${table_name}", odd) == "shop/public/${schema_name}\\1"
    with pytest.raises(BadInput, match=r"no placeholder or variable \$\{table\}"):
        fill_placeholders("${table}", odd)


@pytest.mark.parametrize("follow", [False, True])
@pytest.mark.parametrize(("target", "sink"), [(TARGET, "Jdbc"), ("./lake", "LocalFile")])
def test_two_urls_make_a_job_that_can_be_planned(plan, settings, follow, target, sink):
    [pipeline] = plan(sync_job(SOURCE, target, ["b"], follow))
    assert (pipeline.sinks[0].connector.plugin, pipeline.source_id is not None) == (sink, follow)
    assert open_source(pipeline.sources[0], settings).select([table("a"), table("b")]) == [table("b")]


def test_a_sync_has_the_same_name_exactly_when_it_does_the_same_work():
    def name(*arguments):
        return check_job_name(sync_job(*arguments)["env"]["job.name"])

    assert name(SOURCE, TARGET) == name(SOURCE.replace("hunter2", "new"), TARGET)
    assert name(SOURCE, TARGET).startswith("shop-to-copy-")
    others = [(SOURCE, TARGET, ["a"]), (SOURCE, TARGET, [], True), (SOURCE, TARGET.replace("target", "other"))]
    others += [(SOURCE + "%0A" + "x" * 300, TARGET)]
    assert len({name(SOURCE, TARGET), *(name(*arguments) for arguments in others)}) == 5


def test_a_folder_is_the_same_however_it_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    absolute = sync_job(SOURCE, f"{tmp_path}/lake")
    assert absolute["sink"][0]["path"] == f"{tmp_path.resolve()}/lake/${{schema_name}}/${{table_name}}"
    for spelling in ("lake", "./lake/", "~/lake", f"file://{tmp_path}/lake"):
        assert sync_job(SOURCE, spelling) == absolute


@pytest.mark.parametrize(
    "target",
    [
        "",
        "app:hunter2@db/copy",
        "postgresql:/app:hunter2@db/copy",
        "jdbc:postgresql:copy",
        "mysql:a:hunter2@db/copy",
        "oracle://a:hunter2@db/copy",
    ],
)
def test_a_mistyped_url_does_not_become_a_folder(target):
    with pytest.raises(BadInput, match="The target") as raised:
        sync_job(SOURCE, target)
    assert "hunter2" not in str(raised.value)


def test_pgpassword_serves_only_a_url_without_a_password(monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "from the shell")
    definition = sync_job(SOURCE, TARGET)
    assert "password" not in definition["source"][0]
    assert definition["sink"][0]["password"] == "from the shell"
