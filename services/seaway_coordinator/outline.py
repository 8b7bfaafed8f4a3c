"""What a status shows of a job's definition. None of it may be a secret, not even a sealed one."""

import functools
import json
import re

from seaway.jobs.definition import FOLDER, Env
from seaway.jobs.options import flattened
from seaway.jobs.sealing import without_secrets
from seaway.model.plans import PipelinePlan
from seaway.model.public import NodeStatus

_ADDRESSES = (
    "url",
    "base-url",
    "bootstrap.servers",
    "metastore_uri",
    "iceberg.catalog.config.uri",
    "iceberg.catalog.config.warehouse",
    "bucket",
    "fs.defaultFS",
    "path",
)
_MAX_CHARACTERS = 200
_REMEMBERED = 1024  # A running job's status is made twice a second.


def nodes_of(plan: PipelinePlan) -> tuple[NodeStatus, ...]:
    sources = [NodeStatus(role="source", plugin=c.plugin, address=_address(c.options)) for c in plan.sources]
    transforms = [NodeStatus(role="transform", plugin=n.connector.plugin, inputs=n.inputs) for n in plan.transforms]
    sinks = [
        NodeStatus(role="sink", plugin=n.connector.plugin, address=_address(n.connector.options), inputs=n.inputs)
        for n in plan.sinks
    ]
    return (*sources, *transforms, *sinks)


@functools.lru_cache(_REMEMBERED)
def env_of(definition: str) -> dict[str, str]:
    given, known = flattened(json.loads(definition or "{}").get("env") or {}), Env.spellings().keys() - {FOLDER}
    shown = without_secrets({name: value for name, value in given.items() if name in known})
    return {name: (v if isinstance(v, str) else json.dumps(v))[:_MAX_CHARACTERS] for name, v in shown.items()}


@functools.lru_cache(_REMEMBERED)
def _address(options: str) -> str:
    values = flattened(json.loads(options or "{}"))
    text = next((values[name] for name in _ADDRESSES if isinstance(values.get(name), str)), "")
    without_login = re.sub(r"(?<=://)[^?;]*@|(?<=:thin:).*@", "", re.sub(r"\$\{sealed1:[^}]*\}", "", text))
    return re.split("[?;]", without_login.strip().removeprefix("jdbc:"))[0][:_MAX_CHARACTERS]
