"""The routes of SeaTunnel's REST API that are about jobs."""

import json
import weakref
from collections.abc import Iterable
from pathlib import PurePath
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response, UploadFile

from seaway.errors import BadInput
from seaway.jobs.definition import load_json
from seaway.jobs.shade import encode_shaded
from seaway.model.public import EventType
from seaway.monitor.board import Entry
from seaway.seatunnel import operations
from seaway.seatunnel.identity import FINAL, parse_number, state_of
from seaway.seatunnel.objects import job_object
from seaway.seatunnel.operations import Order
from seaway_gateway.cluster import Cluster, TheCluster
from seaway_gateway.job_texts import read_text

_MAX_ITEMS = 1000
_ALL_STATES = (*FINAL, "INITIALIZING", "CREATED", "PENDING", "SCHEDULED", "RUNNING", "FAILING", "CANCELING")
_ended_objects: weakref.WeakKeyDictionary[Entry, bytes] = weakref.WeakKeyDictionary()

router = APIRouter()


async def _body(request: Request) -> bytes:
    """Whatever its content type, which SeaTunnel never looks at."""
    return await request.body()


async def _parameters(
    job_id: Annotated[str, Query(alias="jobId")] = "",
    job_name: Annotated[str, Query(alias="jobName")] = "",
    restores: Annotated[str, Query(alias="isStartWithSavePoint")] = "",
) -> dict[str, Any]:
    return {"jobId": job_id, "jobName": job_name, "isStartWithSavePoint": restores}


Body = Annotated[bytes, Depends(_body)]
_Parameters = Annotated[dict[str, Any], Depends(_parameters)]


def json_body(*examples: Any) -> dict[str, Any]:
    """Describes a body that its route reads by itself."""
    return {"requestBody": {"content": {"application/json": {"schema": {"examples": list(examples)}}}}}


_JOB = {"source": [{"plugin_name": "FakeSource", "schema": {"fields": {"id": "int"}}}]}
_JOB |= {"sink": [{"plugin_name": "Console"}]}


@router.post("/submit-job", openapi_extra=json_body(_JOB))
def submit_job(cluster: TheCluster, body: Body, parameters: _Parameters, format: str = "json") -> dict[str, str]:
    return _submit(cluster, [_order(read_text(body, format, {}, cluster.settings).job, parameters)])[0]


@router.post("/submit-job/upload")
def upload_job(cluster: TheCluster, config_file: UploadFile, parameters: _Parameters) -> dict[str, str]:
    syntax = {".json": "json", ".sql": "sql"}.get(PurePath(config_file.filename or "").suffix.lower(), "hocon")
    sent = read_text(config_file.file.read(), syntax, {}, cluster.settings)
    return _submit(cluster, [_order(sent.job, parameters)])[0]


@router.post("/submit-jobs", openapi_extra=json_body([_JOB | {"params": {"jobName": "first"}}]))
def submit_jobs(cluster: TheCluster, body: Body) -> list[dict[str, str]]:
    """None starts if one cannot be planned."""
    orders = []
    for place, item in enumerate(_items(body), 1):
        try:
            parameters = item.pop("params", None) or {}
            if not isinstance(parameters, dict):
                raise BadInput("Its params are not an object.", 'Write them as {"jobName": "orders"}.')
            sent = read_text(json.dumps(item).encode(), "json", {}, cluster.settings)
            sent.definition.pipelines("unsubmitted", "job", "", cluster.settings)
            orders.append(_order(sent.job, parameters))
        except BadInput as error:
            raise BadInput(f"Job {place}: {error.cause}", error.fix) from None
    return _submit(cluster, orders)


@router.post("/stop-job", openapi_extra=json_body({"jobId": 1, "isStopWithSavePoint": False}))
def stop_job(cluster: TheCluster, body: Body) -> dict[str, str]:
    return _stop(cluster, [load_json(body, "request")])[0]


@router.post("/stop-jobs", openapi_extra=json_body([{"jobId": 1}]))
def stop_jobs(cluster: TheCluster, body: Body) -> list[dict[str, str]]:
    return _stop(cluster, _items(body))


@router.get("/job-info/{job_id}")
@router.get("/running-job/{job_id}")
async def job_info(cluster: TheCluster, job_id: str) -> dict[str, Any]:
    entry = await cluster.find(number := parse_number(job_id))
    return job_object(entry.status) if entry else {"jobId": str(number)}


@router.get("/running-jobs")
def running_jobs(cluster: TheCluster) -> list[dict[str, Any]]:
    return [job_object(entry.status) for entry in cluster.board.current() if state_of(entry.status) not in FINAL]


@router.get("/finished-jobs")
def all_finished_jobs(cluster: TheCluster) -> Response:
    return _ended(entry for entry in cluster.board.entries() if state_of(entry.status) in FINAL)


@router.get("/finished-jobs/{state}")
def finished_jobs(cluster: TheCluster, state: str) -> Response:
    if (state := state.upper()) not in _ALL_STATES:
        raise BadInput(f"There is no state {state[:40]!r}.", f"Use one of {', '.join(FINAL)}.")
    return _ended(entry for entry in cluster.board.entries() if state in FINAL and state_of(entry.status) == state)


@router.post("/encrypt-config", openapi_extra=json_body(_JOB | {"env": {"shade.identifier": "base64"}}))
def encrypt_config(body: Body) -> Response:
    return Response(json.dumps(encode_shaded(load_json(body, "job"))), media_type="application/json")


def _order(job: dict[str, Any], parameters: dict[str, Any]) -> Order:
    number = None if parameters.get("jobId") in (None, "") else parse_number(parameters["jobId"])
    return Order(job, str(parameters.get("jobName") or ""), number, _is_on(parameters, "isStartWithSavePoint"))


def _submit(cluster: Cluster, orders: list[Order]) -> list[dict[str, str]]:
    with cluster.naming:
        submissions = operations.submissions(orders, [entry.status for entry in cluster.board.entries()])
        replies = cluster.client().submit_all({submission.name: submission.job for submission in submissions})
        refused = [reply for reply in replies if reply.type is EventType.REJECTED]
        for reply in replies:
            if reply not in refused:
                cluster.shown(reply)
    if refused:
        others = f" The other {len(replies) - len(refused)} have started." if len(refused) < len(replies) else ""
        raise BadInput(f"{refused[0].name}: {refused[0].message}{others}", refused[0].fix)
    return [{"jobId": str(submission.number), "jobName": submission.title} for submission in submissions]


def _stop(cluster: Cluster, requests: list[dict[str, Any]]) -> list[dict[str, str]]:
    """None stops if one request is wrong."""
    stops = []
    for request in requests:
        if not (entry := cluster.board.await_job(number := parse_number(request.get("jobId")), 1)):
            raise operations.unknown(number)
        stops.append((entry, _is_on(request, "isStopWithSavePoint"), _is_on(request, "force")))
    client = cluster.client()
    for entry, saves, force in stops:
        try:
            if reply := operations.stop(client, entry.status, saves, force):
                cluster.shown(reply)
        except BadInput:
            if client.status(entry.status.name).unfinished:  # Otherwise it has just ended by itself.
                raise
    return [{"jobId": str(entry.number)} for entry, _, _ in stops]


def _ended(entries: Iterable[Entry]) -> Response:
    """Each is encoded once, since tools ask for the whole history again and again."""
    found = []
    for entry in sorted(entries, key=lambda entry: entry.status.updated_ms):
        if (text := _ended_objects.get(entry)) is None:
            text = _ended_objects[entry] = json.dumps(job_object(entry.status), separators=(",", ":")).encode()
        found.append(text)
    return Response(b"[" + b",".join(found) + b"]", media_type="application/json")


def _items(body: bytes) -> list[dict[str, Any]]:
    try:
        items = json.loads(body)
    except (ValueError, RecursionError):
        items = None
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise BadInput("The request is not a JSON array of objects.", "Put them between [ and ].")
    if len(items) > _MAX_ITEMS:
        raise BadInput(f"The request has more than {_MAX_ITEMS:,} jobs.", "Send them in parts.")
    return items


def _is_on(values: dict[str, Any], name: str) -> bool:
    """A misspelt flag must not turn a savepoint into a cancel, or a restore into a new start."""
    if (text := str(values.get(name) or "false").strip().lower()) not in ("true", "false"):
        raise BadInput(f"{name} is neither true nor false.", "Correct it.")
    return text == "true"
