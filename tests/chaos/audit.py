"""The jobs that run through the chaos, and what must hold for them."""

import contextlib
import itertools
from collections import Counter

import psycopg2

from seaway.demo.bank import OPENING_BALANCE
from seaway.jobs.from_urls import sync_job
from seaway.members import SERVICES
from seaway.model.progress import Phase
from seaway.model.public import JobState
from tests.chaos.lake_replica import LakeReplica
from tests.chaos.stage import INSTANCES
from tests.chaos.workload import ACCOUNTS, COPIED_TABLES, STEADY_TABLES, STREAMED_TABLES
from tests.support.waiting import wait_for

RECOVERY_S = 300
_KEYS = {"accounts": "id", "notes": "id"}
_ENV = {"checkpoint.interval": 1000}


class WrongRows(AssertionError):
    """A row was lost, doubled or changed, or a transaction showed in part."""


class Audit:
    """The streams `bank`, into a database, and `lake`, into files. A new batch job runs in each round."""

    def __init__(self, stage):
        self._stage, self._client = stage, stage.client
        self._replicas = {table: LakeReplica(stage.lake, table, _KEYS.get(table)) for table in STREAMED_TABLES}
        self._copy_names, self._copy = (f"copy-{number}" for number in itertools.count(1)), None
        self._loads = None
        self._totals = set()
        for name, target in {"bank": stage.url(stage.target), "lake": str(stage.lake)}.items():
            job = sync_job(stage.url(stage.source), target, STREAMED_TABLES, follow=True)
            self._client.submit(job | {"env": job["env"] | _ENV}, name)

    def start_copy(self):
        """It takes some seconds, so that faults meet it. It appends, so that a split written twice would show."""
        stage, self._copy = self._stage, next(self._copy_names)
        stage.copies.run(f"DROP TABLE IF EXISTS {', '.join(COPIED_TABLES)}")
        job = sync_job(stage.url(stage.source), stage.url(stage.copies), COPIED_TABLES)
        job["env"] |= {"read_limit.rows_per_second": 1500}
        job["source"][0]["split.size"] = 1000
        self._client.submit(job, self._copy)

    def copy_was_refused(self):
        """Checks refuse a new job whose database does not answer, before it has written anything."""
        status = self._client.wait(self._copy, RECOVERY_S)
        is_refusal = status.state is JobState.FAILED and all(problem.bad_input for problem in status.problems)
        return is_refusal and not self._stage.copies.tables()

    def glance(self):
        """At any moment, the target's accounts must be in balance."""
        with contextlib.suppress(psycopg2.OperationalError):
            self._totals.add(self._stage.target.value("SELECT sum(balance) FROM accounts"))

    def await_recovery(self):
        """Nobody helps. Returns the members once all are back, and every job has caught up or finished."""
        for status in self._client.wait_all(["bank", "lake", *filter(None, [self._copy])], RECOVERY_S):
            state = JobState.RUNNING if status.streaming else JobState.FINISHED
            assert status.state is state, f"A person is needed: {status}"
            _expect_no_missing_row(status)
            assert all(table.state is not Phase.PAUSED for table in status.tables), f"A person is needed: {status}"
        self._stage.fleet.start(detached=False)
        self._stage.kafka.await_in_sync()
        everyone = len(SERVICES) * len(INSTANCES)
        return wait_for(lambda: len(members := self._client.members()) == everyone and members, RECOVERY_S)

    def await_stored_checkpoint(self):
        """One that the storage does not have yet."""
        store = self._stage.store
        wait_for(lambda: store.value("SELECT to_regclass('_seaway.checkpoints')"), RECOVERY_S)
        query = "SELECT path FROM _seaway.checkpoints WHERE path LIKE '%/manifest.avro'"
        earlier = set(store.rows(query))
        wait_for(lambda: set(store.rows(query)) - earlier, RECOVERY_S)

    def compare(self):
        """While the source is still, and after `await_recovery`."""
        stage = self._stage
        for table, replica in self._replicas.items():
            expected = _rows(stage.source, table)
            _expect(f"The target's {table}", _rows(stage.target, table), expected)
            _expect(f"The lake's {table}", replica.rows(), expected)
        for table in COPIED_TABLES if self._copy else ():
            _expect(f"The copy of {table}", _rows(stage.copies, table), _rows(stage.source, table))
        if wrong := self._totals - {ACCOUNTS * OPENING_BALANCE}:
            raise WrongRows(f"The target's accounts were out of balance: {wrong}")
        self._expect_no_new_copy()

    def _expect_no_new_copy(self):
        """It would hide rows that were wrong before it."""
        query = "SELECT pg_relation_filenode(name::regclass) FROM unnest(%s) name"
        loads = self._stage.target.rows(query, list(STEADY_TABLES))
        loads += [self._replicas[table].generations for table in STEADY_TABLES]
        self._loads = self._loads or loads
        assert loads == self._loads, "A table was copied again."


def _expect_no_missing_row(status):
    """A deletion that was applied twice can stop its table before the comparison comes to it."""
    for table in status.tables:
        if table.problem and "lacks a row" in table.problem.cause:
            raise WrongRows(f"The target's {table.name} lacks a row, as the job itself found: {status}")


def _rows(database, table):
    with database.session() as cursor:
        cursor.execute(f"SELECT * FROM {table}")
        names = [column.name for column in cursor.description]
        return Counter(tuple(zip(names, row, strict=True)) for row in cursor)


def _expect(what, found, expected):
    if found != expected:
        lacking, surplus = expected - found, found - expected
        counts = f"lacks {lacking.total()} rows, and has {surplus.total()} too many"
        raise WrongRows(f"{what} {counts}. For example: {[*lacking][:2]} and {[*surplus][:2]}")
