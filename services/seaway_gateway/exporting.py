"""The routes for Prometheus and for an orchestrator's probes."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import exposition
from prometheus_client.openmetrics import exposition as open_exposition

from seaway_gateway.cluster import TheCluster
from seaway_gateway.metrics import Scrape

router = APIRouter(default_response_class=PlainTextResponse)


@router.get("/metrics")
def metrics(cluster: TheCluster) -> Response:
    return Response(exposition.generate_latest(Scrape(cluster.monitor)), media_type="text/plain; version=0.0.4")


@router.get("/openmetrics")
def open_metrics(cluster: TheCluster) -> Response:
    text = open_exposition.generate_latest(Scrape(cluster.monitor))  # type: ignore[no-untyped-call]
    return Response(text, media_type=open_exposition.CONTENT_TYPE_LATEST)


@router.get("/health")
async def health() -> str:
    return "ok\n"


@router.get("/ready")
async def ready(cluster: TheCluster) -> Response:
    """Not while it has heard nothing through Kafka for a minute."""
    return PlainTextResponse("ok\n") if cluster.board.samples() else PlainTextResponse("Kafka is silent.\n", 503)
