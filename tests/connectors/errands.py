"""Runs errands on a finished batch job, with threads in place of Spark's tasks."""

import asyncio
import itertools
import pickle
from types import SimpleNamespace

from seaway.connectors.protocols import DeadLetter
from seaway.jobs.from_urls import sync_job
from seaway.model.plans import Errand
from seaway.model.progress import Phase, Split, TableState
from seaway_worker.errands import run_errand
from seaway_worker.turns import Turns
from tests.support.in_process import run_job

_numbers = itertools.count(1)


async def _run_task(_, task):
    return pickle.loads(pickle.dumps(await asyncio.to_thread(pickle.loads(pickle.dumps(task)))))


class Copied:
    def __init__(self, settings, source, target, *transforms, tables=(), reading=None, **writing):
        job = sync_job(source.url, getattr(target, "url", str(target)), tables)
        job["transform"] = list(transforms)
        for number, (earlier, later) in enumerate(itertools.pairwise([*job["source"], *transforms, *job["sink"]])):
            earlier["plugin_output"] = later["plugin_input"] = f"step{number}"
        job["source"][0] |= reading or {}
        job["sink"][0] |= writing
        self.settings, (self.binding,) = settings, run_job(job, settings).bindings

    def set_aside(self, operations):
        """Gives its only table dead letters, by their keys, as one more split would."""
        (sink,), (target,), writer = self.binding.sinks, self.binding.targets[0].values(), self.binding.writer(0, 2)
        state, split = TableState(generation=1, phase=Phase.COPYING, load_id="more"), Split(number=0, bounds="")
        origin = target.flows[0].origin.full_name
        sink.claim(writer)
        sink.begin_load(writer, target.table, state, [split])
        with sink.open_split(writer, target.table, state, split) as writing:
            writing.set_aside([DeadLetter(origin, what, key, key, "refused") for key, what in operations.items()])
            writing.finish()
        sink.finish_load(writer, target.table, state.but(phase=Phase.DONE))
        sink.release(writer)

    def errand(self, kind="verify", **fields):
        async def run():
            spark = SimpleNamespace(run=_run_task)
            worker = SimpleNamespace(settings=self.settings, spark=spark, copy_slots=Turns(2, lambda: 2, 1))
            return await run_errand(worker, Errand(number=next(_numbers), kind=kind, **fields), self.binding, None)

        return asyncio.run(run())

    def findings(self, **fields):
        """By the tables' bare names."""
        status = self.errand(**fields)
        assert status.problem is None
        return {finding.table.rpartition(".")[2]: finding for finding in status.findings}

    def counts(self, **fields):
        """Rows, then those missing, surplus, different and repaired."""
        findings = self.findings(**fields)
        assert [finding.problem for finding in findings.values() if finding.problem] == []
        return {name: (f.rows, f.missing, f.surplus, f.different, f.repaired) for name, f in findings.items()}
