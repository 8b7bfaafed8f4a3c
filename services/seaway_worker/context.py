"""What pipelines share in a worker, and what the parts of one pipeline's attempt share."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from seaway.bus.admin import Admin
from seaway.bus.publisher import Publisher
from seaway.connectors.catalog_cache import CatalogCache
from seaway.connectors.protocols import DeadLetterSink
from seaway.model.public import Letter
from seaway.planner.binding import Binding
from seaway.settings import Settings
from seaway_worker.checkpoint_client import CheckpointClient
from seaway_worker.engine.parcels import Post
from seaway_worker.engine.session import Spark
from seaway_worker.engine.waves import Waves
from seaway_worker.journal import Journal
from seaway_worker.lanes.pool import Lanes
from seaway_worker.loads.snapshots import Snapshots
from seaway_worker.reporter import Reporter
from seaway_worker.throttle import Throttles
from seaway_worker.turns import Turns, TurnsByKey

_LETTERS_SHOWN, _TABLES_WITH_LETTERS, _LETTER_CHARACTERS = 5, 20, 300


@dataclass(frozen=True)
class Worker:
    settings: Settings
    admin: Admin
    catalog: CatalogCache
    publisher: Publisher
    checkpoints: CheckpointClient
    spark: Spark
    lanes: Lanes
    copy_waves: Waves
    catch_up_waves: Waves
    post: Post
    snapshots: Snapshots
    starts: TurnsByKey  # For pipelines that are being checked or set up, by their endpoints.
    copy_slots: Turns
    throttled_slots: asyncio.Semaphore
    throttles: Throttles
    counts: Counter[str]


@dataclass(frozen=True)
class Attempt:
    """Lasts until the first error. The next one begins by reading the journal again."""

    worker: Worker
    binding: Binding
    journals: list[Journal]  # For each sink.
    reporter: Reporter
    make_way: Callable[[], Awaitable[None]]  # Gives up its turn to start, before work that may take long.

    async def count_dead_letters(self) -> None:
        if self.binding.plan.sets_rows_aside:
            counts: Counter[str] = Counter()
            for sink, journal in zip(self.binding.sinks, self.journals, strict=True):
                if isinstance(sink, DeadLetterSink):
                    counts += Counter(await asyncio.to_thread(sink.dead_letter_counts, journal.writer))
            letters, before = {}, self.reporter.set_aside
            for table_id in sorted(counts)[:_TABLES_WITH_LETTERS]:
                known = self.reporter.letters.get(table_id, ())
                # More of them do not change the first ones.
                stay = len(known) == min(counts[table_id], _LETTERS_SHOWN) and counts[table_id] >= before[table_id]
                letters[table_id] = known if stay else await asyncio.to_thread(self._first_letters, table_id)
            self.reporter.set_aside, self.reporter.letters = counts, letters

    def _first_letters(self, table_id: str) -> tuple[Letter, ...]:
        found = [
            letter
            for sink, targets, journal in zip(self.binding.sinks, self.binding.targets, self.journals, strict=True)
            if isinstance(sink, DeadLetterSink) and table_id in targets
            for letter in sink.dead_letters(journal.writer, targets[table_id].table, 0, _LETTERS_SHOWN)
        ]
        return tuple(
            Letter(operation=one.operation, key=one.key[:_LETTER_CHARACTERS], reason=one.reason[:_LETTER_CHARACTERS])
            for one in found[:_LETTERS_SHOWN]
        )
