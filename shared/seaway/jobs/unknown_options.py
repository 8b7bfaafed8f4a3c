"""Finds the keys of a job that no options model knows."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, get_args

from seaway.connectors.registry import ROLES, Role, pinned, plugin_for, vet
from seaway.errors import BadInput, did_you_mean
from seaway.jobs.coercion import bare, coerce
from seaway.jobs.definition import Env, Wiring
from seaway.jobs.options import KeyPath, Options
from seaway.model.plans import Connector
from seaway.settings import Settings

_FOR_OTHER_ENGINES = (
    "spark.*",
    "flink.*",
    "execution.*",
    "shade.identifier",
    "savemode.execute.location",
    "custom_parameters",
)


@dataclass(frozen=True)
class UnknownOption:
    path: KeyPath
    message: str


class UnusablePlugin(BadInput):
    path: KeyPath = ()


def unknown_options(job: Mapping[str, Any], settings: Settings) -> Iterator[UnknownOption]:
    """Passes over what has the wrong shape, which `read_job` refuses. Raises UnusablePlugin."""
    for key in job:
        if key not in ("env", *ROLES):
            yield _unknown((key,), "A job has no section {}.", key, ["env", *ROLES])
    env = job["env"] if isinstance(job.get("env"), dict) else {}
    yield from _Known("env", [Env], _FOR_OTHER_ENGINES).walk(env, ("env",))
    inherited = {name: env[name] for name in ("jars", "plugin_path") if env.get(name)}
    for role in ROLES:
        for place, block in enumerate(job[role] if isinstance(job.get(role), list) else ()):
            if isinstance(block, dict) and isinstance(block.get("plugin_name"), str):
                yield from _in_plugin(role, block, (role, place), inherited, settings)


def _in_plugin(
    role: Role, block: dict[str, Any], path: KeyPath, inherited: dict[str, str], settings: Settings
) -> Iterator[UnknownOption]:
    name = block["plugin_name"]
    try:
        folder, options = str(Path.cwd()), json.dumps(block | inherited)
        paths = {"plugin_name": name, "plugin_path": (inherited | block).get("plugin_path")}
        wiring = Wiring.parse(paths, f"{name} {role}", folder)
        connector = Connector(plugin=name, options=options, folder=folder, plugin_path=wiring.plugin_path)
        connector = pinned(role, connector, settings)
        vet(role, connector, settings)
        model = plugin_for(role, connector, settings).options_model
    except BadInput as error:
        unusable = UnusablePlugin(error.cause, error.fix)
        unusable.path = (*path, "plugin_name")
        raise unusable from None
    owner = f"The {name} {role}"
    if role != "transform":
        yield from _Known(owner, [model, Wiring], ["multi_table_sink_replica"]).walk(block, path)
        return
    from seaway.transforms.per_table import PerTableOptions

    yield from _Known(owner, [model, Wiring, PerTableOptions], ["multi_table_sink_replica"]).walk(block, path)
    entries = coerce(block.get("table_transform") or [], list[dict[str, Any]])
    for place, entry in enumerate(entries):
        if isinstance(entry, dict):
            known = _Known(owner, [model], ["table_path"], inside="table_transform")
            yield from known.walk(entry, (*path, "table_transform", place))


class _Known:
    """The names that one block may hold."""

    def __init__(self, owner: str, models: Sequence[type[Options]], also: Sequence[str] = (), inside: str = "") -> None:
        self._owner = owner
        self._complaint = f"{owner} has no option {{}} in {inside}." if inside else f"{owner} has no option {{}}."
        self._options = {name: field for model in reversed(models) for name, field in model.spellings().items()}
        self._silent = [*also, *(name for model in models for name in (*model.ignored, *model.unsupported))]
        self._names = [*self._options, *(name for name in self._silent if "*" not in name)]

    def walk(self, block: Mapping[str, Any], path: KeyPath, prefix: str = "") -> Iterator[UnknownOption]:
        for key, value in block.items():
            name, here = prefix + key, (*path, key)
            if field := self._options.get(name):
                yield from self._inside(coerce(value, field.annotation), field.annotation, here, name)
            elif any(fnmatchcase(name, pattern) for pattern in self._silent):
                continue
            elif isinstance(value, dict) and any(n.startswith(f"{name}.") for n in (*self._options, *self._silent)):
                yield from self.walk(value, here, f"{name}.")
            else:
                yield _unknown(here, self._complaint, name, self._names, isinstance(value, dict))

    def _inside(self, value: Any, annotation: Any, path: KeyPath, name: str) -> Iterator[UnknownOption]:
        wanted = bare(annotation)
        arguments = [argument for argument in get_args(wanted) if argument is not ...]
        if isinstance(wanted, type) and issubclass(wanted, Options):
            if isinstance(value, dict):
                yield from _Known(self._owner, [wanted], inside=name).walk(value, path)
        elif arguments and isinstance(value, list | dict):
            for place, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from self._inside(item, arguments[-1], (*path, place), name)


def _unknown(path: KeyPath, complaint: str, name: str, known: Sequence[str], is_block: bool = False) -> UnknownOption:
    prefixes = [other.partition(".")[0] for other in known] if is_block else []
    nearest = did_you_mean(name, [*known, *prefixes])
    return UnknownOption(path, f"{complaint.replace('{}', repr(name[:80]))} {nearest}".rstrip())
