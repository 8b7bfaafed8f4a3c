"""The routes of SeaTunnel's REST API that are about the cluster, its nodes and its logs."""

import html
import re
import sys
import threading
import time
import traceback
from collections import Counter
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse

from seaway.errors import BadInput, Transient
from seaway.jobs.coercion import as_string
from seaway.jobs.definition import load_json
from seaway.members import ClusterMember
from seaway.model.public import Sample, moment
from seaway.seatunnel.identity import FINAL, name_of, parse_number, state_of
from seaway.seatunnel.operations import unknown
from seaway_gateway.cluster import Cluster, TheCluster
from seaway_gateway.native_views import history
from seaway_gateway.seatunnel_jobs import Body, json_body

_LOG_NAME = re.compile(r"job-(\d+)\.log")
_LOG_EVENTS = 2000
_MAX_TAGS = 100

router = APIRouter()


@router.get("/overview")
def overview(cluster: TheCluster, request: Request) -> dict[str, str]:
    """Any pairs in the query choose workers by their tags."""
    workers = [worker for worker in _workers(cluster) if dict(request.query_params).items() <= worker.tags.items()]
    states = cluster.board.seatunnel_states()
    figures = {
        "projectVersion": cluster.monitor.version,
        "gitCommitAbbrev": "",
        **_slots(workers),
        "workers": len(workers),
        "runningJobs": sum(count for state, count in states.items() if state not in (*FINAL, "PENDING")),
        "pendingJobs": states["PENDING"],
        "finishedJobs": states["FINISHED"],
        "failedJobs": states["FAILED"],
        "cancelledJobs": states["CANCELED"],
    }
    return {name: str(value) for name, value in figures.items()}


@router.get("/pending-jobs")
def pending_jobs(
    cluster: TheCluster, job_id: Annotated[str, Query(alias="jobId")] = "", limit: Annotated[int, Query(ge=0)] = 0
) -> dict[str, Any]:
    entries = sorted(cluster.board.current(), key=lambda entry: entry.status.submitted_ms)
    pending, workers = [entry for entry in entries if state_of(entry.status) == "PENDING"], _workers(cluster)
    chosen = [entry for entry in pending if entry.number == parse_number(job_id)] if job_id else pending
    slots = _slots(workers)
    return {
        "queueSummary": {"size": len(pending), "scheduleStrategy": cluster.settings.job_schedule_strategy},
        "clusterSnapshot": {
            "totalSlots": slots["totalSlot"],
            "freeSlots": slots["unassignedSlot"],
            "workerCount": len(workers),
        },
        "pendingJobs": [
            {
                "jobId": str(entry.number),
                "jobName": name_of(entry.status),
                "jobStatus": "PENDING",
                "enqueueTimestamp": entry.status.submitted_ms,
                "failureMessage": next(pipeline.waiting for pipeline in entry.status.pipelines if pipeline.waiting),
            }
            for entry in chosen[: limit or len(chosen)]
        ],
    }


@router.get("/system-monitoring-information")
async def system_monitoring_information(cluster: TheCluster) -> list[dict[str, str]]:
    """One object for each service's process."""
    return [_node(sample) for sample in cluster.board.samples()]


@router.post("/update-tags", openapi_extra=json_body({}))
def update_tags(cluster: TheCluster, body: Body, worker: str = "") -> dict[str, str]:
    """Until the worker restarts. With several workers, `worker` names one by its instance."""
    tags = {name: str(as_string(value)) for name, value in load_json(body, "request").items()}
    if len(tags) > _MAX_TAGS or any(len(name) + len(value) > 500 for name, value in tags.items()):
        raise BadInput(f"There are more than {_MAX_TAGS} tags, or one is over 500 characters.", "Give fewer.")
    names = [member.instance for member in _workers(cluster)]
    if (worker := worker or (names[0] if len(names) == 1 else "")) not in names:
        raise BadInput("It is not clear which worker is meant.", f"Add ?worker= and one of: {', '.join(names)}.")
    cluster.client().retag(worker, tags)
    deadline = time.monotonic() + 10  # Its next heartbeat tells the scheduler.
    while not any(m.instance == worker and m.tags == tags for m in _workers(cluster, anew=True)):
        if time.monotonic() > deadline:
            raise Transient(f"The worker {worker} has not taken the tags.", "Check that it is up, and try again.")
        time.sleep(0.3)
    return {"status": "success", "message": "update node tags done."}


@router.get("/logs")
@router.get("/log")
def logs(cluster: TheCluster, request: Request, format: str = "html") -> Response:
    """A job's log is its history. The services' own logs stay where they run."""
    return _listing(cluster, request, [entry.number for entry in cluster.board.entries()], format)


@router.get("/logs/{name}")
@router.get("/log/{name}")
def log(cluster: TheCluster, request: Request, name: str, format: str = "html") -> Response:
    """By a job's id, the list of its logs. By a log's name, its text."""
    named = _LOG_NAME.fullmatch(name)
    entry = cluster.board.find(number := parse_number(named[1] if named else name))
    if not named:
        return _listing(cluster, request, [number] if entry else [], format)
    if not entry:
        raise unknown(number)
    events = history(cluster, entry.status.name, _LOG_EVENTS)
    lines = (f"{moment(e.time_ms)} {e.type.upper()} {e.message}{e.fix and f' Fix: {e.fix}'}\n" for e in events)
    return PlainTextResponse("".join(lines))


@router.get("/thread-dump")
async def thread_dump() -> list[dict[str, Any]]:
    """Of this gateway."""
    frames = sys._current_frames()
    return [
        {
            "threadName": thread.name,
            "threadId": thread.native_id,
            "threadState": "RUNNABLE",
            "stackTrace": "".join(traceback.format_stack(frames[thread.ident])),
        }
        for thread in threading.enumerate()
        if thread.ident in frames
    ]


@router.get("/running-threads")
async def running_threads() -> list[dict[str, str]]:
    return [{"threadName": thread.name, "classLoader": "null"} for thread in threading.enumerate()]


def _workers(cluster: Cluster, anew: bool = False) -> list[ClusterMember]:
    if anew:
        cluster.forget_members()
    return [member for member in cluster.members() if member.service == "worker"]


def _slots(workers: list[ClusterMember]) -> dict[str, int]:
    free = sum(max(worker.slots - len(worker.owns), 0) for worker in workers if worker.slots)
    return {"totalSlot": sum(worker.slots or 0 for worker in workers), "unassignedSlot": free}


def _node(sample: Sample) -> dict[str, str]:
    """What has no counterpart outside a JVM is zero."""
    values = Counter(sample.values)
    processors = int(values["machine_processors"])
    sizes = {
        "physical.memory.total": values["machine_memory_bytes"],
        "physical.memory.free": values["machine_memory_free_bytes"],
        "heap.memory.used": values["process_resident_bytes"],
        "heap.memory.total": values["process_resident_bytes"],
        "heap.memory.max": values["machine_memory_bytes"],
    }
    zeros = (
        "swap.space.total swap.space.free heap.memory.free minor.gc.count minor.gc.time major.gc.count major.gc.time"
    )
    return {
        "host": f"{sample.service}/{sample.instance}",
        "isMaster": str(sample.service == "coordinator").lower(),
        "processors": str(processors),
        **{name: f"{size / 2**30:.1f}G" if size >= 2**30 else f"{size / 2**20:.1f}M" for name, size in sizes.items()},
        **dict.fromkeys(zeros.split(), "0"),
        "load.process": f"{values['process_cpu_share']:.2%}",
        "load.system": f"{min(values['machine_load'] / max(processors, 1), 1):.2%}",
        "load.systemAverage": f"{values['machine_load']:.2f}",
        **dict.fromkeys(("thread.count", "thread.peakCount"), str(int(values["process_threads"]))),
        "connection.count": str(int(values["connections"])),
    }


def _listing(cluster: Cluster, request: Request, numbers: list[int], form: str) -> Response:
    base = f"{request.url.scheme}://{request.headers.get('host', '')}{request.scope.get('root_path', '')}/logs"
    names = [f"job-{number}.log" for number in numbers]
    if form.lower() == "json":
        return JSONResponse([{"node": cluster.settings.cluster, "logLink": f"{base}/{n}", "logName": n} for n in names])
    if form.lower() != "html":
        raise BadInput(f"There is no format {form[:40]!r}.", "Use html or json.")
    links = "".join(f'<li><a href="{html.escape(base)}/{name}">{name}</a></li>' for name in names)
    return HTMLResponse(f"<!doctype html><title>Logs</title><h2>Logs</h2><ul>{links}</ul>")
