"""The worker's client against the service's machine, over a line that loses, repeats and delays."""

import asyncio
import itertools
import random
from types import SimpleNamespace

import pytest

from seaway.bus import codec
from seaway.model.messages import Acknowledgement, Completion, PinGrant, PinRelease
from seaway.model.progress import Cursor, Phase, PipelineState, Split, StagedFile, StagedLoad, TableState
from seaway_checkpoint.checkpoints import Checkpoints
from seaway_checkpoint.state import StoreManifest, whole_manifest
from seaway_worker.checkpoint_client import CheckpointClient
from tests.unit.driver import Driver, sent

PLAN = SimpleNamespace(job_id="j", job_name="n", checkpoint_interval_s=1, checkpoints_retained=None, epoch_base=0)


class Line(CheckpointClient):
    def __init__(self, rng=None):
        self._serials, self._rng = itertools.count(1), rng
        self.service = Driver(Checkpoints(60, 3600))
        self.requests, self.completed, self.written = [], [], set()

    def tell(self, message):
        decision = self.service.handle("s", codec.decode(codec.encode(message), type(message)))
        self.completed += [whole_manifest(e.head, e.contents) for e in decision.effects if isinstance(e, StoreManifest)]
        self.written = decision.durable
        return sent(decision, PinGrant | Completion)

    def happens(self, chance):
        return self._rng and self._rng.random() < chance

    async def _ask(self, plan, request):
        self.requests.append(request)
        for _ in range(100):
            if self.happens(0.2):
                self.service.restart()
            if self.happens(0.3):
                self.tell(self._rng.choice(self.requests))
            if not self.happens(0.3) and (answers := self.tell(request)) and not self.happens(0.3):
                return codec.decode(codec.encode(answers[0]), PinGrant, Completion)
        pytest.fail("The request is never answered.")

    def open(self, epoch=1):
        self.writer = SimpleNamespace(pipeline="j-1", epoch=epoch)
        return asyncio.run(self.pin(PLAN, self.writer, "t"))

    def checkpoint(self, state, last, files=()):
        return asyncio.run(self.complete(PLAN, self.writer, state, files, last))


def staged(name):
    return StagedFile(staged=f"{name}.staged", published=f"{name}.parquet")


def load_of(splits):
    return StagedLoad(splits=tuple(Split(number=n, bounds=f"[{n}]") for n in range(splits)))


def without_split(load, number, *files):
    return StagedLoad(splits=tuple(s for s in load.splits if s.number != number), files=(*load.files, *files))


def changed(rng, state, step):
    tables, loads = dict(state.tables), dict(state.loads)
    cursor = Cursor(topic_id="t", log_id="l", offset=step, sequence=step, position="0/0")
    for table_id in rng.sample(["a", "b", "a/b", "0/a", "", "é c"], rng.randrange(4)):
        match rng.randrange(8):
            case 0:
                tables.pop(table_id, None)
            case 1:
                loads.pop(table_id, None)
            case 2:
                loads[table_id] = load_of(rng.choice([0, 1, 12]))
            case 3 | 4:
                tables[table_id] = TableState(generation=rng.randrange(2), cursor=rng.choice([None, cursor]))
            case _ if table_id in loads:
                files = [staged(rng.random()) for _ in range(rng.choice([0, 1, 11]))]
                loads[table_id] = without_split(loads[table_id], rng.randrange(12), *files)
    return PipelineState(cursor=cursor, tables=tables, loads=loads)


@pytest.mark.parametrize("seed", range(20))
def test_any_loss_repeat_or_restart_gives_the_manifests_of_whole_acknowledgements(seed):
    rng, epoch = random.Random(seed), 1
    line, faultless = Line(rng), Line()
    last, state = line.open(), PipelineState()
    faultless.open()
    for step in range(40):
        state, files = changed(rng, state, step), (staged(step),)
        if step > 2 and rng.random() < 0.1:
            last = line.completed[rng.randrange(step - 1)]  # A base that the service no longer has.
        last = line.checkpoint(state, last, files)
        assert last == line.completed[-1]
        assert (last.checkpoint, last.state, last.files) == (step + 1, state, files)
        assert line.service.states["pin/j-1"].offset == state.oldest_cursor.offset
        faultless.checkpoint(state, None, files)
        if rng.random() < 0.2:
            epoch += rng.randrange(2)
            last = line.open(epoch)
            assert last == line.completed[-1]
    contents = [[(m.checkpoint, m.state, m.files) for m in each.completed] for each in (line, faultless)]
    assert contents[0] == contents[1]
    assert sum(isinstance(r, Acknowledgement) and not r.whole for r in line.requests) == 39

    line.tell(PinRelease(pipeline="j-1"))
    line.service.restart()
    assert set(line.service.states) == {"agenda", "pin/j-1"}


def test_one_split_among_3000_tables_costs_a_few_hundred_bytes_and_four_keys():
    tables = {f"t{n}": TableState(generation=1, phase=Phase.COPYING) for n in range(3000)}
    state, line = PipelineState(tables=tables, loads={"t7": load_of(1000)}), Line()
    last = line.checkpoint(state, line.open())
    loads = {"t7": without_split(state.loads["t7"], 5, staged("f"))}
    state = PipelineState(tables=tables | {"t7": tables["t7"].but(rows_copied=9)}, loads=loads)
    line.checkpoint(state, last)
    assert len(codec.encode(line.requests[-1])) < 300
    assert line.written == {"pin/j-1", "part/j-1/table/0/t7", "part/j-1/split/5/t7", "part/j-1/file/0/t7"}
    line.service.restart()
    assert line.open(epoch=2).state == state


def test_a_service_that_has_lost_the_base_gets_the_whole_state_and_uses_no_number_twice():
    state, line = PipelineState(tables={"a": TableState(generation=1)}), Line()
    last = line.checkpoint(state, line.checkpoint(state, line.open()))
    line.service = Line().service
    assert line.checkpoint(state, last).checkpoint == 3
    assert line.open(epoch=2).state == state
