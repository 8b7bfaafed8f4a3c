"""The commands that prove a target right, and put it right."""

import contextlib
import json
import shlex
from collections.abc import Callable

from seaway.cli.connecting import any_cluster, may_have_jobs
from seaway.cli.display import grid, new_console
from seaway.cli.outcome import error_of, raise_if_failed
from seaway.cli.printing import plain
from seaway.client import Client
from seaway.errors import BadInput, NeedsOperator
from seaway.model.public import ErrandStatus, Event, JobState, JobStatus
from seaway.settings import Settings

_COUNTS = ("rows", "missing", "surplus", "different", "repaired", "undecided")
_INTERRUPTED = (JobState.PAUSED, JobState.CANCELED, JobState.FAILED)


def verify(settings: Settings, job: str, tables: list[str], repair: bool, as_json: bool) -> None:
    with _cluster(settings, job) as client:
        outcome = _outcome(client, client.verify(job, tables, repair))
    if tables and not outcome.findings and not outcome.problem:
        raise BadInput("The patterns match no table of the job.", "`seaway status` lists its tables.")
    if as_json:
        fields = outcome.model_dump(mode="json", include={"findings", "notes", "problem"})
        print(json.dumps({"equal": outcome.succeeded, **fields}, indent=2))
    else:
        _show(outcome, _COUNTS)
    fix = "See the notes above." if repair else f"Run `seaway verify {shlex.quote(job)} --repair`."
    _raise_unless_right(outcome, lambda wrong: NeedsOperator(f"{_rows(wrong)} wrong on the target.", fix))
    if not as_json:
        rows, undecided = (sum(getattr(f, name) for f in outcome.findings) for name in ("rows", "undecided"))
        but = f", but for {undecided:,} that kept changing" if undecided else ""
        print(f"The target equals the source in {rows:,} row{'s' * (rows != 1)}{but}.")


def cutover(settings: Settings, job: str, repair: bool) -> None:
    with _cluster(settings, job) as client:
        outcome = _outcome(client, reply := client.cutover(job, repair))
        _show(outcome, _COUNTS)
        _raise_unless_right(outcome, lambda wrong: NeedsOperator(f"{_rows(wrong)} wrong on the target."))
        with contextlib.closing(client.watch(reply)) as statuses:
            next((status for status in statuses if not status.unfinished or status.state in _INTERRUPTED), None)
    print(f"{reply.name} has ended. The target is ready to take over.")


def replay(settings: Settings, job: str, tables: list[str]) -> None:
    with _cluster(settings, job) as client:
        outcome = _outcome(client, client.replay(job, tables))
    _show(outcome, ("rows", "repaired"))
    fix = "Correct them on the source, or the target's columns, and run `seaway replay` again."
    _raise_unless_right(outcome, lambda left: NeedsOperator(f"{_rows(left)} still set aside.", fix))
    print("No row is set aside" + (" any more." if outcome.findings else "."))


def _cluster(settings: Settings, job: str) -> contextlib.AbstractContextManager[Client]:
    if not may_have_jobs(settings):
        raise BadInput(
            f"There is no job named {job!r} in {settings.home}.",
            "A finished job is kept only by a running cluster: run `seaway up` first, or `seaway sync --verify`.",
        )
    return any_cluster(settings)


def _outcome(client: Client, reply: Event) -> ErrandStatus:
    """Of all pipelines together."""
    with contextlib.closing(client.watch(reply)) as statuses:
        for status in statuses:
            errands = [p.errand for p in status.pipelines if p.errand and p.errand.number == reply.version]
            if len(errands) == len(status.pipelines) and all(errand.done for errand in errands):
                return errands[0].but(
                    findings=tuple(finding for errand in errands for finding in errand.findings),
                    notes=tuple(note for errand in errands for note in errand.notes),
                    problem=next((errand.problem for errand in errands if errand.problem), None),
                )
            _raise_if_abandoned(status, reply)
    raise NeedsOperator(f"The job {reply.name!r} was deleted or run anew meanwhile.")


def _raise_if_abandoned(status: JobStatus, reply: Event) -> None:
    if any(p.errand is None or p.errand.number > reply.version for p in status.pipelines):
        raise_if_failed(status)
        raise NeedsOperator(f"Another command on {reply.name!r} came in between.", "Run this one again.")


def _show(outcome: ErrandStatus, counts: tuple[str, ...]) -> None:
    console, table = new_console(), grid("table", *counts, numbers_from=1)
    for finding in outcome.findings:
        table.add_row(plain(finding.table), *(f"{getattr(finding, name):,}" for name in counts))
    if outcome.findings:
        console.print(table)
    for finding in outcome.findings:
        for example in finding.examples:
            console.print(plain(f"{finding.table}: {example}"))
        if finding.problem:
            console.print(plain(str(finding.problem)), style="red")
    for note in outcome.notes:
        console.print(f"Note: {plain(note)}")


def _raise_unless_right(outcome: ErrandStatus, error: Callable[[int], NeedsOperator]) -> None:
    if outcome.problem:
        raise error_of(outcome.problem)
    if wrong := sum(finding.still_wrong for finding in outcome.findings):
        raise error(wrong)
    if problem := next((finding.problem for finding in outcome.findings if finding.problem), None):
        raise NeedsOperator(problem.cause, problem.fix)


def _rows(count: int) -> str:
    return "1 row is" if count == 1 else f"{count:,} rows are"
