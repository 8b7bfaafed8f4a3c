"""The commands that only look."""

import json

from rich.text import Text

from seaway.cli.connecting import running_cluster
from seaway.cli.display import describe, grid, new_console
from seaway.cli.outcome import raise_unless_complete
from seaway.cli.printing import plain
from seaway.model.public import JobState, moment
from seaway.settings import Settings


def list_jobs(settings: Settings, as_json: bool) -> None:
    jobs = running_cluster(settings).jobs()
    if as_json:
        print(json.dumps([job.model_dump(mode="json") for job in jobs], indent=2))
        return
    rows = grid("name", "id", "state", "submitted", "tables", "rows copied", "changes", numbers_from=4)
    for job in jobs:
        counts = len(job.tables), sum(t.rows_copied for t in job.tables), sum(t.changes for t in job.tables)
        rows.add_row(Text(job.name), job.id, job.state, moment(job.submitted_ms), *(f"{count:,}" for count in counts))
    new_console().print(rows if jobs else "There are no jobs.")


def show_status(settings: Settings, job: str, as_json: bool) -> None:
    status = running_cluster(settings).status(job)
    if as_json:
        print(status.model_dump_json(indent=2))
    else:
        new_console().print(describe(status))


def show_history(settings: Settings, job: str, follow: bool) -> None:
    client = running_cluster(settings)
    name = next((status.name for status in client.jobs() if status.id == job), job)
    if next(client.events(name), None) is None:
        client.status(name)  # Raises for a job that never was; an old one's history may just have expired.
    for event in client.events(name, follow):
        if not event.is_routine:
            fix = f" Fix: {event.fix}" if event.fix else ""
            for line in f"{event.message}{fix}".split("\n"):
                print(plain(f"{moment(event.time_ms)}  {event.type:<8}  {line}"), flush=True)


def wait_for(settings: Settings, jobs: list[str], timeout_s: float | None) -> None:
    for status in running_cluster(settings).wait_all(jobs, timeout_s):
        raise_unless_complete(status)
        print(f"{status.name} is {'up to date' if status.state is JobState.RUNNING else status.state}.")


def show_metrics(settings: Settings, as_json: bool) -> None:
    samples = running_cluster(settings).metrics()
    if as_json:
        print(json.dumps([sample.model_dump(mode="json") for sample in samples], indent=2))
        return
    rows = grid("service", "instance", "gauge", "value", numbers_from=3)
    for sample in samples:
        for name, value in sorted(sample.values.items()):
            rows.add_row(sample.service, Text(sample.instance), name, f"{value:,.3f}".rstrip("0").rstrip("."))
    new_console().print(rows if rows.row_count else "No service has reported yet.")
