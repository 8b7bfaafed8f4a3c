"""A whole `seaway run` of ten rows, and `seaway check` of the same file."""

from benchmarks.harness.figures import Result, result
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import Rig
from benchmarks.harness.turns import durations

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


def measure(rig: Rig, rounds: int, _scale: float) -> list[Result]:
    with rig.scratch() as folder:
        file = folder / "tiny.conf"
        file.write_text(_JOB)

        def timings(verb: str) -> list[Run]:
            runs = [rig.measure(lambda: rig.seaway(verb, str(file))) for _ in range(_WARM_UP_RUNS + rounds)]
            return runs[_WARM_UP_RUNS:]

        running, checking = (
            durations("seaway run", timings("run"), at_most=2),
            durations("seaway check", timings("check")),
        )
    return [result("A tiny job", running, checking)]
