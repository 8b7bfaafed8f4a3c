import asyncio
import contextlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from seaway.bus.admin import Admin
from seaway.bus.member import Seat
from seaway.bus.metrics import report_metrics
from seaway.bus.publisher import Publisher
from seaway.connectors.catalog_cache import CatalogCache
from seaway.errors import Transient
from seaway.model.messages import Assignment, Role
from seaway.plugins.cache import plugin_gauges
from seaway.process import start_vital_thread
from seaway.settings import Settings
from seaway_worker import jdbc
from seaway_worker.checkpoint_client import CheckpointClient
from seaway_worker.context import Worker
from seaway_worker.duties import Duties
from seaway_worker.engine.parcels import Post
from seaway_worker.engine.session import Spark
from seaway_worker.engine.settings import SPARE_COPY_TASKS, THROTTLED_TASKS
from seaway_worker.engine.waves import Waves
from seaway_worker.lanes.pool import Lanes
from seaway_worker.loads.snapshots import Snapshots
from seaway_worker.throttle import Throttles
from seaway_worker.turns import Turns, TurnsByKey

_BLOCKING_CALLS = 256  # Threads are made as needed. Calls that hang must leave enough for the others.
_USUAL_STARTS, _MOST_STARTS = 8, 24
_PATIENCE_S = 3


def run(settings: Settings) -> None:
    spark = Spark(settings)
    jdbc.install(spark.context, settings)
    admin = Admin(settings)
    admin.join_cluster()
    # Not asyncio.run, which after an error would wait for threads that are blocked in Spark.
    asyncio.new_event_loop().run_until_complete(_serve(settings, admin, spark))


async def _serve(settings: Settings, admin: Admin, spark: Spark) -> None:
    loop, publisher = asyncio.get_running_loop(), Publisher(settings)
    loop.set_default_executor(ThreadPoolExecutor(_BLOCKING_CALLS))
    worker = Worker(
        settings=settings,
        admin=admin,
        catalog=CatalogCache(settings),
        publisher=publisher,
        checkpoints=CheckpointClient(settings, publisher),
        spark=spark,
        lanes=Lanes(spark, settings),
        copy_waves=Waves(spark, "wave of copies"),
        catch_up_waves=Waves(spark, "wave of changes"),
        post=Post(spark.driver_host),
        snapshots=Snapshots(spark.permits),
        starts=TurnsByKey(_USUAL_STARTS, lambda: _MOST_STARTS, _PATIENCE_S),
        copy_slots=Turns(settings.copy_tasks, lambda: settings.copy_tasks + SPARE_COPY_TASKS, _PATIENCE_S),
        throttled_slots=asyncio.Semaphore(THROTTLED_TASKS),
        throttles=Throttles(spark.driver_host),
        counts=Counter(splits_read_total=0, splits_delivered_total=0),
    )
    duties = Duties(worker)

    def listen() -> None:
        def hand_over(unit: str, assignment: Assignment | None, epoch: int) -> None:
            loop.call_soon_threadsafe(duties.assign, unit, assignment.pipeline if assignment else None, epoch)

        Seat(settings, publisher, Role.WORKER).serve(hand_over, spark.permits.resize)

    def work_done() -> dict[str, float]:
        return {"waves_total": worker.copy_waves.started + worker.catch_up_waves.started, **worker.counts}

    sharing = worker.lanes.gauges, spark.permits.gauges, spark.slots.gauges, worker.catalog.gauges, work_done
    report_metrics(
        settings, "worker", *sharing, worker.checkpoints.gauges, plugin_gauges, jdbc.jvm_gauges(spark.context)
    )
    start_vital_thread("assignments", listen)
    await asyncio.gather(worker.lanes.keep_running(), _warm_up(spark))


async def _warm_up(spark: Spark) -> None:
    """The first task starts Python's daemon, which takes seconds."""
    with contextlib.suppress(Transient):
        await spark.run("warm up", int)
