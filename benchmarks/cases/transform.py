"""Draining a backlog through a Sql transform, against the same backlog without it."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.cases import backlog, followers
from benchmarks.data.backlogs import Backlog
from benchmarks.data.tables import check, fingerprint
from benchmarks.harness.database import Database, new_database
from benchmarks.harness.draining import frozen_sender
from benchmarks.harness.figures import Result
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import Rig
from benchmarks.harness.turns import SEAWAY, compared, in_turns
from seaway.jobs.from_urls import sync_job

_PLAIN = "Seaway without it"
# As many columns as the table has, of which five are computed. PostgreSQL runs it too, for the check.
# It only passes `note` on: computing with a text of any length would need whole old rows in the log.
_QUERY = """select id, customer, quantity, price * quantity as total, weight * quantity as mass, placed, note,
    case when paid then 'paid' else 'open' end as state, cast(extract(year from due) as int) as due_year,
    concat('customer ', lpad(cast(customer as varchar), 8, '0')) as label from orders"""


def measure(rig: Rig, rounds: int, scale: float) -> list[Result]:
    changes = Backlog().scaled(scale)

    def one_round() -> dict[str, Run]:
        """Each side has a source of its own, since two jobs on one source would share its reader."""
        ours = backlog.one_round(rig, changes, {SEAWAY: _transforming})
        return ours | backlog.one_round(rig, changes, {_PLAIN: followers.seaway})

    backlog.warm_up(rig, scale, {SEAWAY: _transforming})
    runs = in_turns(rounds, one_round, warm_up=False)
    return [compared("With a Sql transform", changes.changes, "changes", runs, {_PLAIN: 0.6})]


@contextlib.contextmanager
def _transforming(rig: Rig, source: Database, changes: Backlog) -> Iterator[Callable[[], Run]]:
    with new_database(rig.target_server) as target:
        job = sync_job(source.url, target.url, follow=True) | {"transform": [{"plugin_name": "Sql", "query": _QUERY}]}
        with rig.streaming(job), frozen_sender(source, followers.SEAWAY_SLOT) as thaw:
            yield partial(followers.drain, rig.measure, thaw, changes, target)
            check(target, {"orders": fingerprint(source, _QUERY)})
