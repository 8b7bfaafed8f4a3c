"""The native routes that only look. Most answer from memory, in the event loop, so no slow command holds them up."""

from collections import deque
from typing import Annotated

from fastapi import APIRouter, Query, Request

from seaway.members import ClusterMember
from seaway.model.public import Event, JobState, JobStatus, Sample
from seaway.monitor.reports import JobPage, JobView, Overview
from seaway_gateway.cluster import Cluster, TheCluster
from seaway_gateway.native_forms import Caller, TheJob

_MESSAGE_CHARACTERS = 10_000

router = APIRouter(tags=["Look"])
_Search = Annotated[str, Query(max_length=200)]
_Limit = Annotated[int, Query(ge=0, le=1000)]


@router.get("/caller")
async def caller(request: Request) -> Caller:
    """What the token allows."""
    return Caller(admin=request.scope["is_admin"])


@router.get("/overview")
async def overview(cluster: TheCluster, limit: _Limit = 10) -> Overview:
    """Throughput, lag, and what needs attention."""
    return cluster.monitor.overview(limit)


@router.get("/jobs")
async def jobs(
    cluster: TheCluster,
    search: _Search = "",
    state: JobState | None = None,
    attention: bool = False,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: _Limit = 50,
) -> JobPage:
    """Unfinished jobs first, then the newest. It searches names, ids, plug-ins and addresses."""
    return cluster.monitor.page(search, state, attention, offset, limit)


@router.get("/jobs/{job}")
async def status(entry: TheJob) -> JobStatus:
    """As `seaway status --json`."""
    return entry.status


@router.get("/jobs/{job}/view")
async def view(cluster: TheCluster, entry: TheJob, search: _Search = "", limit: _Limit = 100) -> JobView:
    """With rates, lag, checkpoints and charts. The search and the limit are for its tables."""
    return cluster.monitor.view(entry, search, limit)


@router.get("/jobs/{job}/events")
def events(cluster: TheCluster, entry: TheJob, schema_changes: bool = False, limit: _Limit = 200) -> list[Event]:
    """The last of its history, as `seaway logs`. Long messages are cut."""
    return history(cluster, entry.status.name, limit, schema_changes)


@router.get("/members")
def members(cluster: TheCluster) -> list[ClusterMember]:
    """As `seaway cluster`."""
    return cluster.members()


@router.get("/samples")
async def samples(cluster: TheCluster) -> list[Sample]:
    """As `seaway metrics`."""
    return cluster.board.samples()


def history(cluster: Cluster, name: str, limit: int, only_schema_changes: bool = False) -> list[Event]:
    wanted = (
        event.but(message=event.message[:_MESSAGE_CHARACTERS])
        for event in cluster.client().events(name)
        if (event.changed_table or not only_schema_changes) and not event.is_routine
    )
    return list(deque(wanted, limit))
