"""Wiring a job, and cutting it into pipelines."""

import random
from collections import Counter

import pytest

from seaway.errors import BadInput
from seaway.model.plans import Connector
from seaway.planner.graph import Block, cut_into_pipelines, wire


def block(plugin, output="", *inputs):
    return Block(Connector(plugin=plugin, options="{}"), output, inputs)


def paths(graph):
    """Every way that a row takes from a source to a sink."""
    ways = [[(source.plugin,)] for source in graph.sources]
    for node in (*graph.transforms, *graph.sinks):
        ways.append([(*way, node.connector.plugin) for place in node.inputs for way in ways[place]])
    return Counter(way for found in ways[-len(graph.sinks) :] for way in found)


def random_job(rng):
    sources = [block(f"source{n}", f"source{n}") for n in range(rng.randint(2, 4))]
    names, transforms = [source.output for source in sources], []
    for n in range(rng.randint(0, 5)):
        transforms.append(block(f"transform{n}", f"transform{n}", *rng.sample(names, rng.choice([1, 1, 2]))))
        names.append(f"transform{n}")
    read = {name for transform in transforms for name in transform.inputs}
    inputs = [[name] for name in names if name not in read] + [rng.sample(names, 2) for _ in range(rng.randint(0, 2))]
    return sources, rng.sample(transforms, len(transforms)), [block(f"sink{n}", "", *i) for n, i in enumerate(inputs)]


@pytest.mark.parametrize("seed", range(200))
def test_pipelines_keep_every_path_once_and_read_each_bounded_source_once(seed):
    rng = random.Random(seed)
    sources, transforms, sinks = random_job(rng)
    by_name = {b.output: b for b in (*sources, *transforms)}

    def ways_to(b):
        return [(*w, b.connector.plugin) for name in b.inputs for w in ways_to(by_name[name])] or [(b.output,)]

    logs = [place for place in range(len(sources)) if rng.random() < 0.3]
    parts = cut_into_pipelines(wire(sources, transforms, sinks)[0], logs)

    assert sum(map(paths, parts), Counter()) == Counter(way for sink in sinks for way in ways_to(sink))
    log_names = {f"source{place}" for place in logs}
    reads = Counter(source.plugin for part in parts for source in part.sources)
    assert all(count == 1 for name, count in reads.items() if name not in log_names)
    for part in parts:
        if any(source.plugin in log_names for source in part.sources):
            assert (len(part.sources), len(part.sinks)) == (1, 1)


def test_unconnected_parts_are_separate_pipelines():
    graph, _ = wire([block("A", "a"), block("B", "b")], [], [block("X", "", "a"), block("Y", "", "b")])
    assert [list(paths(part)) for part in cut_into_pipelines(graph, [])] == [[("A", "X")], [("B", "Y")]]


@pytest.mark.parametrize(
    ("names", "way", "warning"),
    [
        (("", "", "", ""), ("S", "T", "K"), None),
        (("a", "a", "b", "b"), ("S", "T", "K"), None),
        (("a", "", "b", ""), ("S", "T", "K"), None),
        (("a", "wrong", "b", "b"), ("S", "T", "K"), "nothing produces"),
        (("a", "a", "b", "a"), ("S", "K"), "T has no effect"),
        (("", "", "b", ""), ("S", "K"), "T has no effect"),
    ],
)
def test_names_are_optional_in_a_simple_job(names, way, warning):
    source, reads, transform, sink = names
    graph, warnings = wire([block("S", source)], [block("T", transform, reads)], [block("K", "", sink)])
    assert list(paths(graph)) == [way]
    assert [warning in found for found in warnings] == ([True] if warning else [])


def test_transforms_that_read_each_other_are_refused():
    with pytest.raises(BadInput, match="read each other"):
        wire([block("S", "s")], [block("T", "a", "s", "b"), block("U", "b", "a")], [block("K", "", "b")])
