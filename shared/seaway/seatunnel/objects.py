"""A job's status as SeaTunnel's job object."""

import re
import time
from collections import Counter, defaultdict
from typing import Any

from seaway.model.public import JobState, JobStatus, moment
from seaway.seatunnel.identity import FINAL, name_of, number_of, state_of

_RATES = {
    "SourceReceivedCount": "SourceReceivedQPS",
    "SourceReceivedBytes": "SourceReceivedBytesPerSeconds",
    "SinkWriteCount": "SinkWriteQPS",
    "SinkWriteBytes": "SinkWriteBytesPerSeconds",
}


def job_object(status: JobStatus) -> dict[str, Any]:
    state = state_of(status)
    found = {
        "jobId": str(number_of(status)),
        "jobName": name_of(status),
        "jobStatus": state,
        "createTime": moment(status.submitted_ms),
        "jobDag": _dag(status),
        "pluginJarsUrls": [],
        "metrics": metrics(status),
    }
    if state in FINAL:
        error = "\n".join(map(str, status.problems)) if status.state is JobState.FAILED else None
        return found | {"finishTime": moment(status.updated_ms), "errorMsg": error}
    jars = [{"jarPath": path.strip()} for path in status.env.get("jars", "").split(";") if path.strip()]
    is_restored = status.env.get("job.restored") == "true"
    return found | {"envOptions": status.env, "isStartWithSavePoint": is_restored, "pluginJarsUrls": jars}


def counts(status: JobStatus) -> dict[str, Counter[str]]:
    """By metric and table."""
    found: dict[str, Counter[str]] = {name: Counter() for name in _RATES}
    for table in status.tables:
        path, traffic = _path(table.name), table.traffic
        # A worker that crashes may take traffic with it, but the target knows how many rows were copied.
        written = max(traffic.rows_written, table.rows_copied + table.changes)
        figures = traffic.rows_read, traffic.bytes_read, written, traffic.bytes_written
        for name, figure in zip(_RATES, figures, strict=True):
            found[name][path] += figure
    return found


def metrics(status: JobStatus) -> dict[str, Any]:
    """Its rates are averages over the job's life."""
    seconds, found = max(_age_s(status), 0.001), dict[str, Any]()
    for name, by_table in counts(status).items():
        found[name], found[_RATES[name]] = str(by_table.total()), f"{by_table.total() / seconds:.3f}"
        found[f"Table{name}"] = {path: str(count) for path, count in by_table.items()}
        found[f"Table{_RATES[name]}"] = {path: f"{count / seconds:.3f}" for path, count in by_table.items()}
    return found


def _age_s(status: JobStatus) -> float:
    return (status.updated_ms / 1000 if state_of(status) in FINAL else time.time()) - status.submitted_ms / 1000


def _dag(status: JobStatus) -> dict[str, Any]:
    vertices: list[dict[str, Any]] = []
    edges: dict[str, list[dict[str, str]]] = defaultdict(list)
    for number, pipeline in enumerate(status.pipelines, 1):
        first, paths = len(vertices) + 1, list(dict.fromkeys(_path(table.name) for table in pipeline.tables))
        for vertex, node in enumerate(pipeline.nodes, first):
            name = f"pipeline-{number} [{node.role.title()}[{vertex - first}]-{node.plugin}]"
            vertices.append({"vertexId": vertex, "type": node.role, "vertexName": name, "tablePaths": paths})
            edges[str(number)] += [
                {"inputVertexId": str(first + place), "targetVertexId": str(vertex)} for place in node.inputs
            ]
    return {
        "jobId": str(number_of(status)),
        "envOptions": status.env,
        "vertexInfoMap": vertices,
        "pipelineEdges": edges,
    }


def _path(table: str) -> str:
    return re.sub(r" \(sink \d+\)$", "", table)
