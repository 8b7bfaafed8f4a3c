"""Draws a job's plan, stage by stage, as lines of text."""

from collections.abc import Iterator, Sequence

from seaway.connectors.protocols import Condition, EngineSource
from seaway.model.plans import PipelinePlan
from seaway.planner.binding import Binding
from seaway.planner.flows import Flow
from seaway.planner.graph import Graph

_TABLES_SHOWN = 50


def explain(graph: Graph, pipelines: Sequence[PipelinePlan | Binding]) -> Iterator[str]:
    yield "Logical plan"
    yield from _wiring(graph)
    for number, pipeline in enumerate(pipelines, 1):
        plan = pipeline.plan if isinstance(pipeline, Binding) else pipeline
        yield ""
        yield f"Pipeline {number} ({'streaming' if plan.source_id else 'batch'})"
        yield from _wiring(Graph(plan.sources, plan.transforms, plan.sinks), cached=plan.source_id is not None)
        if isinstance(pipeline, Binding):
            yield "  Optimised plan"
            yield from _reads(pipeline)
        else:
            yield "  Its pushdowns and routes depend on the source's tables, which were not looked up."


def _wiring(graph: Graph, cached: bool = False) -> Iterator[str]:
    for place, source in enumerate(graph.sources, 1):
        yield f"  [{place}] source {source.plugin}" + (" -> cache in Kafka, shared by its readers" if cached else "")
    for place, node in enumerate((*graph.transforms, *graph.sinks), len(graph.sources) + 1):
        role = "transform" if place <= len(graph.sources) + len(graph.transforms) else "sink"
        yield f"  [{place}] {role} {node.connector.plugin} <- {' + '.join(f'[{n + 1}]' for n in node.inputs)}"


def _reads(binding: Binding) -> Iterator[str]:
    readers: dict[tuple[int, str], list[tuple[int, Flow]]] = {}
    for sink, targets in enumerate(binding.targets):
        for flow in (flow for target in targets.values() for flow in target.flows):
            readers.setdefault((flow.source, flow.origin.id), []).append((sink, flow))
    for group in list(readers.values())[:_TABLES_SHOWN]:
        first = group[0][1]
        once = f", once for {len(group)} targets" if len(group) > 1 else ""
        yield f"    read {first.origin.full_name} from {binding.plan.sources[first.source].plugin}{once}"
        if len(first.selection.columns) < len(first.origin.carried):
            yield f"      pushed down, columns: {', '.join(first.selection.columns)}"
        if first.selection.conditions:
            yield f"      pushed down, filter: {' and '.join(map(_condition, first.selection.conditions))}"
        for sink, flow in group:
            plugin, destination = binding.plan.sinks[sink].connector.plugin, binding.sinks[sink].destination(flow.table)
            yield f"      -> {plugin} {destination} ({', '.join(f'{c.name} {c.type}' for c in flow.table.columns)})"
            if flow.labels:
                work = " + ".join(stage.label for stage in flow.stages) or "nothing"
                yield f"         fused: {' + '.join(flow.labels)}; left to compute: {work}"
            yield f"         route: {route(binding, sink, flow, shared=len(group) > 1)}"
    if len(readers) > _TABLES_SHOWN:
        yield f"    and {len(readers) - _TABLES_SHOWN:,} more tables"


def route(binding: Binding, sink: int, flow: Flow, shared: bool) -> str:
    dialects = {column.dialect for column in flow.table.columns}
    if isinstance(binding.sources[flow.source], EngineSource):
        copy = "Spark's JDBC source, then Arrow in the same task"
    elif flow.passes_bytes and not shared and dialects == {binding.sinks[sink].dialect} == {"postgresql"}:
        copy = "COPY bytes straight through"
    else:
        copy = "Arrow in one task"
    return f"{copy}; then changes from the cache, as Arrow in a lane" if binding.plan.source_id else copy


def _condition(condition: Condition) -> str:
    values = ", ".join(map(repr, condition.values))
    return f"{condition.column} {condition.operator} {f'({values})' if condition.operator == 'in' else values}".strip()
