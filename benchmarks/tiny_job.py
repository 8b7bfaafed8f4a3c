"""A whole `seaway run` of ten rows, and `seaway check` of the same file."""

from benchmarks.comparing import seconds
from benchmarks.figures import Figure
from benchmarks.rig import Rig

# The job checks its own rows.
_JOB = """
source { FakeSource { row.num = 10, int.max = 5, schema { fields { name = string, age = int } } } }
transform { Sql { query = "select upper(name) as name, age + 10 as age from people" } }
sink {
  Assert {
    rules {
      row_rules = [{ rule_type = MIN_ROW, rule_value = 10 }, { rule_type = MAX_ROW, rule_value = 10 }]
      field_rules = [{ field_name = age, field_type = int, field_value = [{ rule_type = MIN, rule_value = 10 }] }]
    }
  }
}
"""
_WARM_UP_RUNS = 3


def measure(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    with rig.scratch() as folder:
        file = folder / "tiny.conf"
        file.write_text(_JOB)

        def timings(verb: str) -> list[float]:
            return [seconds(lambda: rig.seaway(verb, str(file))) for _ in range(_WARM_UP_RUNS + rounds)][_WARM_UP_RUNS:]

        return [
            Figure("A tiny job: seaway run", "s", timings("run"), at_most=2),
            Figure("  seaway check", "s", timings("check")),
        ]
