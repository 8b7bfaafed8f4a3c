"""Names and hashes that are worked out anew at each start, and must then equal the stored ones.

Those of targets, ledgers and files are tested with their samples.
"""

from seaway.bus.clients import new_producer
from seaway.bus.topics import cache_topic
from seaway.jobs.definition import read_job
from seaway.jobs.from_urls import sync_job
from seaway.jobs.sync_rules import SyncRules
from seaway.plugins.packages import current_package
from seaway.seatunnel.identity import number_from_id
from tests.compatibility.pipelines import bound
from tests.compatibility.stored import PLACE, each, read_lines, save_lines, writes

# Nothing here connects.
POSTGRES, MYSQL = "postgresql://app@source.invalid/shop", "mysql://app@source.invalid/shop"
SYNCS = {
    "postgres stream": (POSTGRES, "postgresql://app@target.invalid/copy", ["orders"], True),
    "mysql stream": (MYSQL, "kafka://target.invalid:9092", [], True),
    "copy by a cursor": (POSTGRES, "/lake", ["orders"], False, "id"),
    "copy with rules": (MYSQL, "mysql://app@target.invalid/copy", [], False, "", SyncRules(exclude=("logs",))),
}
TRANSFORMS = {
    "none": [],
    "Sql": [{"plugin_name": "Sql", "query": "SELECT id, upper(label) AS label FROM t"}],
    "DropColumns": [{"plugin_name": "DropColumns", "columns": ["items.label"]}],
    "HashColumns": [{"plugin_name": "HashColumns", "columns": ["items.label"], "secret": "a key of some length"}],
    "FilterRows": [{"plugin_name": "FilterRows", "where": ["items: id > 1"]}],
    "ChangeColumns": [{"plugin_name": "ChangeColumns", "soft_delete": "gone"}],
}


def identifiers(settings):
    for name, arguments in SYNCS.items():
        definition = read_job(sync_job(*arguments))
        (plan,) = definition.pipelines("job", "name", "cluster", settings)
        yield f"{name}: default name", definition.env.name
        yield f"{name}: fingerprint", definition.fingerprint
        yield f"{name}: pipeline", plan.id
        yield f"{name}: endpoint", plan.endpoint
        if plan.source_id:
            yield f"{name}: cache", cache_topic(settings, plan.source_id).name
    for name, transforms in TRANSFORMS.items():  # A table with another recipe is copied again.
        (target,) = (
            bound({"plugin_name": "Console"}, settings, "job", "stream", ["items"], transforms).targets[0].values()
        )
        yield f"transform {name}: id, version and recipe", [target.table.id, target.table.version, target.recipe]
    (package := PLACE / "package").mkdir()
    (package / "pyproject.toml").write_text('[project]\nname = "p"\n[project.entry-points."seaway.sinks"]\nP = "p:P"\n')
    yield "a plug-in's fingerprint", current_package(str(package), settings).fingerprint
    yield "a job's number", number_from_id("fedcba9876543210")


@writes("identifiers.jsonl")
def write_identifiers(draft, settings):
    save_lines(draft, identifiers(settings))


@each("identifiers*")
def test_each_identifier_is_as_it_was(sample, settings):
    stated, now = dict(read_lines(sample)), dict(identifiers(settings))
    assert {name: now[name] for name in stated} == stated


def test_a_key_goes_to_the_partition_that_holds_its_state(settings, topics):
    """Kafka's Java client chooses these, and so does any producer that uses murmur2."""
    topic, keys = topics.create(partitions=4), {"orders": 0, "é": 3, "job-1": 0, "pin": 3, "a": 0, "abc": 3}
    producer = new_producer(settings.model_copy(update={"kafka": topics.servers}))
    for key in keys:
        producer.produce(topic, b"", key)
    assert producer.flush(30) == 0
    assert {message.key().decode(): message.partition() for message in topics.read(topic)} == keys
