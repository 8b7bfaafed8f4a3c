"""The two ways to keep a target up to date that are compared. Each is live when its block begins."""

import contextlib
from collections.abc import Callable, Iterator

from benchmarks import orders
from benchmarks.rig import Database, Rig, check_equal, new_database, wait_until

Follower = Callable[[Rig, Database, Database], contextlib.AbstractContextManager[None]]


@contextlib.contextmanager
def seaway(rig: Rig, source: Database, target: Database) -> Iterator[None]:
    rig.seaway("sync", source.url, target.url, "--follow", "--detach", "--name", "bench")
    rig.seaway("wait", "bench")
    yield
    rig.seaway("delete", "bench")


@contextlib.contextmanager
def subscription(rig: Rig, source: Database, target: Database) -> Iterator[None]:
    source.run("CREATE PUBLICATION bench FOR TABLE orders")
    target.run(orders.CREATE, f"CREATE SUBSCRIPTION bench CONNECTION '{source.url}' PUBLICATION bench")
    wait_until(lambda: target.run("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"))
    yield
    target.run("DROP SUBSCRIPTION bench")


@contextlib.contextmanager
def followed(rig: Rig, follower: Follower, rows: int) -> Iterator[tuple[Database, Database]]:
    """A source with so many rows, and its target. Their contents are compared at the end."""
    with new_database(rig.source_server) as source, new_database(rig.target_server) as target:
        source.run(orders.CREATE, orders.insert(1, rows), "VACUUM ANALYZE orders")
        with follower(rig, source, target):
            yield source, target
            check_equal(source, target, "orders")
