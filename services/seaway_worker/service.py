import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor

from seaway.bus.admin import Admin
from seaway.bus.member import serve_assignments
from seaway.bus.metrics import report_metrics
from seaway.bus.publisher import Publisher
from seaway.errors import Transient
from seaway.model.messages import Assignment, Role
from seaway.plugins.cache import plugin_gauges
from seaway.process import start_vital_thread
from seaway.settings import Settings
from seaway_worker import jdbc
from seaway_worker.checkpoint_client import CheckpointClient
from seaway_worker.context import Worker
from seaway_worker.duties import Duties
from seaway_worker.lane import Lane
from seaway_worker.spark import CATCH_UP_TASKS, THROTTLED_TASKS, Spark
from seaway_worker.throttle import Throttles

_BLOCKING_CALLS = 32


def run(settings: Settings) -> None:
    spark = Spark(settings)
    jdbc.install(spark.session, settings)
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
        publisher=publisher,
        checkpoints=CheckpointClient(settings, publisher),
        spark=spark,
        lane=Lane(spark, settings),
        copy_slots=asyncio.Semaphore(settings.copy_tasks),
        catch_up_slots=asyncio.Semaphore(CATCH_UP_TASKS),
        throttled_slots=asyncio.Semaphore(THROTTLED_TASKS),
        throttles=Throttles(spark.driver_host),
    )
    duties = Duties(worker)

    def listen() -> None:
        def hand_over(unit: str, assignment: Assignment | None, epoch: int) -> None:
            loop.call_soon_threadsafe(duties.assign, unit, assignment.pipeline if assignment else None, epoch)

        serve_assignments(settings, publisher, Role.WORKER, hand_over)

    report_metrics(settings, "worker", plugin_gauges, jdbc.jvm_gauges(spark.session))
    start_vital_thread("assignments", listen)
    await asyncio.gather(worker.lane.keep_running(), _warm_up(spark))


async def _warm_up(spark: Spark) -> None:
    """The first task starts Python's daemon, which takes seconds."""
    with contextlib.suppress(Transient):
        await spark.run("warm up", int)
