"""Makes the plans of a job's pipelines, as far as that needs no tables."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from seaway.connectors.cdc_options import EvolutionSwitch
from seaway.connectors.feeds import is_feed
from seaway.connectors.protocols import CataloguedSource, LogSource, Source, capped_endpoint_of
from seaway.connectors.registry import open_sink, open_source, plugin_for
from seaway.errors import BadInput
from seaway.model.base import digest
from seaway.model.plans import Connector, Evolution, PipelinePlan, ReadLimit
from seaway.planner.graph import Graph, cut_into_pipelines
from seaway.settings import Settings

if TYPE_CHECKING:
    from seaway.jobs.definition import Env

MAX_PIPELINES = 256
_BATCH_RETRY_TIMES = 3


def plan_pipelines(
    graph: Graph, env: Env, job_id: str, name: str, cluster_id: str, settings: Settings
) -> list[PipelinePlan]:
    opened = {connector: open_source(connector, settings) for connector in graph.sources}
    for node in graph.transforms:
        plugin_for("transform", node.connector, settings)
    sinks = {node.connector: open_sink(node.connector, settings) for node in graph.sinks}
    logs = [place for place, source in enumerate(graph.sources) if isinstance(opened[source], LogSource)]
    endless = [c for c, source in opened.items() if isinstance(source, LogSource) and source.stops_at is None]
    if endless and env.mode == "BATCH":
        raise BadInput(
            f"{endless[0].plugin} follows a log, so it cannot run in a batch job.",
            'Set "job.mode" to "STREAMING" in env.',
        )
    feeds = [p for p, source in enumerate(graph.sources) if env.mode == "STREAMING" and is_feed(opened[source])]
    parts = cut_into_pipelines(graph, logs + feeds)
    if len(parts) > MAX_PIPELINES:
        raise BadInput(f"The job has more than {MAX_PIPELINES} pipelines.", "Split it into several jobs.")
    plans, timeout_ms = [], env.checkpoint_timeout_ms or settings.checkpoint_timeout_ms
    for number, part in enumerate(parts, 1):
        first, *others = sources = [opened[connector] for connector in part.sources]
        follows = isinstance(first, LogSource) or (env.mode == "STREAMING" and is_feed(first))
        widths = [json.loads(connector.options).get("parallelism") for connector in part.sources]
        readers = sum(int(width or 1) for width in widths)
        capped = set(map(capped_endpoint_of, (*sources, *(sinks[node.connector] for node in part.sinks))))
        plans.append(
            PipelinePlan(
                id=f"{job_id}-{number}",
                job_id=job_id,
                job_name=name,
                sources=part.sources,
                transforms=part.transforms,
                sinks=part.sinks,
                endpoint=" ".join(source.endpoint for source in sources),
                capped_endpoints=tuple(sorted(capped - {""})),
                catalogued=not others and isinstance(first, CataloguedSource) and first.catalogued,
                idles=env.mode == "STREAMING" and any(source.idles for source in sources),
                source_id=_source_id(first, cluster_id, job_id),
                parallelism=sum(map(int, widths)) if all(widths) else None,
                checkpoint_interval_s=(env.checkpoint_interval_ms or settings.checkpoint_interval_ms) / 1000,
                checkpoint_timeout_s=timeout_ms and timeout_ms / 1000,
                checkpoints_retained=env.checkpoints_retained,
                read_limit=ReadLimit(rows_per_s=env.rows_per_s * readers, bytes_per_s=env.bytes_per_s * readers),
                tags=env.tags,
                retry_times=_BATCH_RETRY_TIMES if env.retry_times is None and not follows else env.retry_times,
                retry_interval_s=env.retry_interval_s,
                evolution=env.evolution or _evolution(part.sources[0]),
                drops_tables=env.drops_tables,
                ignores_truncates=env.ignores_truncates,
                sets_rows_aside=env.bad_rows == "set_aside",
            )
        )
    return plans


def _source_id(source: Source, cluster_id: str, job_id: str) -> str | None:
    """A job that does not copy first needs a cache that begins exactly where it does."""
    if not isinstance(source, LogSource):
        return None
    shares_log = source.copies_first and not source.starts_earlier
    return digest(cluster_id, source.endpoint, *(() if shares_log else (job_id,)))


def _evolution(source: Connector) -> Evolution:
    switch = EvolutionSwitch.parse(json.loads(source.options), f"{source.plugin} source")
    return Evolution.EVOLVE if switch.follows_schema else Evolution.PAUSE
