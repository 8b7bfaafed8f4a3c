"""Plans a job that has plug-ins which are not Seaway's own, and so may crash, hang or change on disk."""

from collections.abc import Callable
from typing import TypeVar

from seaway.connectors.registry import Role, is_foreign, pinned, vet
from seaway.model.plans import Connector, Node
from seaway.planner.graph import Graph
from seaway.plugins.cache import plugin_cache
from seaway.settings import Settings

T = TypeVar("T")


def with_vetted_plugins(graph: Graph, settings: Settings, plan: Callable[[Graph], T]) -> T:
    """`plan` gets the graph with each plug-in pinned, and may open them."""
    if not foreign_plugins(graph):
        return plan(graph)
    from seaway.plugins.patience import without_stalling

    def pin(role: Role, nodes: tuple[Node, ...]) -> tuple[Node, ...]:
        return tuple(node.but(connector=pinned(role, node.connector, settings)) for node in nodes)

    sources = tuple(pinned("source", connector, settings) for connector in graph.sources)
    graph = Graph(sources, pin("transform", graph.transforms), pin("sink", graph.sinks))
    foreign = foreign_plugins(graph)

    def vet_and_plan() -> T:
        with plugin_cache.holding():
            for role, connector in foreign:
                vet(role, connector, settings)
            return plan(graph)

    key = frozenset((role, connector.plugin.lower(), connector.fingerprint) for role, connector in foreign)
    names = " or ".join(dict.fromkeys(connector.plugin for _, connector in foreign))
    return without_stalling(key, f"The plug-in {names}", vet_and_plan) if foreign else plan(graph)


def foreign_plugins(graph: Graph) -> list[tuple[Role, Connector]]:
    blocks: list[tuple[Role, Connector]] = [("source", connector) for connector in graph.sources]
    blocks += [("transform", node.connector) for node in graph.transforms]
    blocks += [("sink", node.connector) for node in graph.sinks]
    return [block for block in blocks if is_foreign(*block)]
