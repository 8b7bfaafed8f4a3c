from seaway.bus.admin import Admin
from seaway.control.host import serve
from seaway.settings import Settings
from seaway_coordinator.intake import Intake
from seaway_coordinator.jobs import Jobs
from seaway_coordinator.scheduler import Scheduler


def run(settings: Settings) -> None:
    admin = Admin(settings)
    cluster_id = admin.join_cluster()
    admin.fit_events_to_history()
    scheduler = Scheduler(rejects=settings.job_schedule_strategy == "REJECT", max_connections=settings.max_connections)
    serve("coordinator", settings, [Intake(settings), Jobs(settings, cluster_id), scheduler])
