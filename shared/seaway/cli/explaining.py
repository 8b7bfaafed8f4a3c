"""`seaway explain`."""

from typing import Any

from seaway.cli.printing import plain
from seaway.jobs.definition import read_job
from seaway.jobs.preflight import plan_job
from seaway.planner import explain as drawing
from seaway.planner.binding import Binding
from seaway.settings import Settings


def explain(settings: Settings, job: dict[str, Any], name: str, connect: bool) -> None:
    definition = read_job(job)
    pipelines = plan_job(definition, name, settings, connect)
    for line in drawing.explain(definition.graph, pipelines):
        print(plain(line))
    if not connect and not all(isinstance(pipeline, Binding) for pipeline in pipelines):
        print("\nAdd --connect to look them up.")
