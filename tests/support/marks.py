"""A table without a key that grows while a test runs, so that a row which is lost or doubled shows."""

import contextlib
import itertools

from tests.support import lake
from tests.support.background import repeating

MARKS = "CREATE TABLE marks (n int); ALTER TABLE marks REPLICA IDENTITY FULL; INSERT INTO marks VALUES (0), (0)"
ALL_MARKS = "SELECT n FROM marks ORDER BY n"
_numbers = itertools.count(1)


def mark(lab):
    lab.source.run(f"INSERT INTO marks VALUES ({next(_numbers)})")


@contextlib.contextmanager
def marking(lab):
    with repeating(lambda: mark(lab), 0.3):
        yield


def recover(lab, name=None):
    """A problem is shown until the step after it has worked."""
    lab.client.wait(name or lab.name, 180)
    lab.until(lambda status: not status.problems, name)
    lab.settle(name)


def assert_marks_in(lab, database, name=None):
    recover(lab, name)
    assert database.rows(ALL_MARKS) == lab.source.rows(ALL_MARKS)


def assert_marks_in_lake(lab, folder, name=None):
    recover(lab, name)
    assert sorted((row["n"],) for row in lake.read(folder, "marks")) == lab.source.rows(ALL_MARKS)
