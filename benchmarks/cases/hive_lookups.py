"""How often a flood of jobs on one Hive table makes the metastore describe it."""

from benchmarks.harness.figures import Result, figure, result
from benchmarks.harness.rig import Failed, Rig, wait_until
from seaway.model.public import JobState
from tests.support.metastore import Hive, Metastore

JOBS = 1000


def measure(rig: Rig, _rounds: int, scale: float) -> list[Result]:
    """One round, since it counts calls."""
    count = int(JOBS * scale)
    with rig.scratch() as folder, Metastore(folder) as metastore:
        block = Hive(metastore, "shop").create("items", {"id": "int"}, {"day": "int"})
        rows = [{"kind": "INSERT", "fields": [n, n % 2]} for n in range(100)]
        fake = {"plugin_name": "FakeSource", "schema": {"fields": {"id": "int", "day": "int"}}, "rows": rows}
        rig.run({"source": [fake], "sink": [block]})
        rules = [{"rule_type": rule, "rule_value": len(rows)} for rule in ("MIN_ROW", "MAX_ROW")]
        job = {"source": [block], "sink": [{"plugin_name": "Assert", "rules": {"row_rules": rules}}]}
        earlier = len(metastore.calls())
        rig.client.submit_all(jobs := {f"hive-{n}": job for n in range(count)})

        def has_ended() -> bool:
            states = [status.state for status in rig.client.jobs() if status.name in jobs]
            if JobState.FAILED in states:
                raise Failed("A job on the Hive table failed.")
            return states.count(JobState.FINISHED) == count

        wait_until(has_ended, 2)
        lookups = [call for call in metastore.calls()[earlier:] if call.startswith(("get_table", "get_partition"))]
    return [result(f"{count:,} jobs on a Hive table", figure("lookups", "calls", len(lookups), at_most=9))]
