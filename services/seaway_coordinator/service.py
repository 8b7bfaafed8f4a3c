from seaway.bus.admin import Admin
from seaway.bus.metrics import report_metrics
from seaway.control.host import serve
from seaway.control.partition import state_gauges
from seaway.process import start_vital_thread
from seaway.settings import Settings
from seaway.storage.archive import Archive
from seaway.storage.stores import open_store
from seaway_coordinator.archiver import Archiver
from seaway_coordinator.intake import Intake
from seaway_coordinator.jobs import Jobs
from seaway_coordinator.restoring import Restorer
from seaway_coordinator.scheduler import Scheduler


def run(settings: Settings) -> None:
    store, admin = open_store(settings), Admin(settings)
    cluster_id = admin.join_cluster()
    admin.fit_events_to_history()
    archive = Archive(store, settings.cluster)
    start_vital_thread("archiver", lambda: Archiver(settings, admin, archive, cluster_id).run())
    report_metrics(settings, "coordinator", state_gauges)
    scheduler = Scheduler(rejects=settings.job_schedule_strategy == "REJECT", max_connections=settings.max_connections)
    machines = Intake(settings), Jobs(settings, cluster_id), scheduler
    serve("coordinator", settings, machines, Restorer(settings, admin, store).perform)
