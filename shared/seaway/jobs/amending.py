"""Changes a job's definition in the ways that `seaway update` offers without a job file."""

import json
from collections.abc import Sequence
from typing import Any

from seaway.errors import BadInput, did_you_mean
from seaway.jobs.coercion import as_list
from seaway.jobs.definition import Env, load_json
from seaway.jobs.from_urls import sink_block
from seaway.jobs.sealing import seal_job, without_secrets
from seaway.model.public import Amendment
from seaway.settings import Settings

_INPUT = ("plugin_input", "source_table_name")


def amendment(
    tables: Sequence[str],
    add_tables: Sequence[str],
    remove_tables: Sequence[str],
    add_sinks: Sequence[str],
    remove_sinks: Sequence[str],
    env: Sequence[str],
) -> Amendment:
    """From a command line, where sinks are URLs or folders."""
    if not all("=" in setting for setting in env):
        raise BadInput("A --set has no value.", "Write one like --set parallelism=4.")
    return Amendment(
        tables=tuple(tables),
        add_tables=tuple(add_tables),
        remove_tables=tuple(remove_tables),
        add_sinks=tuple(json.dumps(sink_block(url)) for url in add_sinks),
        remove_sinks=tuple(json.dumps(sink_block(url)) for url in remove_sinks),
        env={name.strip(): value for name, _, value in (setting.partition("=") for setting in env)},
    )


def sealed(wanted: Amendment, settings: Settings) -> Amendment:
    def seal(blocks: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(json.dumps(seal_job(load_json(block, "sink"), settings)) for block in blocks)

    return wanted.but(add_sinks=seal(wanted.add_sinks), remove_sinks=seal(wanted.remove_sinks))


def address(block: dict[str, Any]) -> str:
    """Says where a sink writes."""
    options = without_secrets(block)
    return str(options.get("url") or options.get("base-url") or options.get("path") or "")


def amended(job: dict[str, Any], wanted: Amendment) -> dict[str, Any]:
    if unknown := wanted.env.keys() - Env.spellings().keys():
        name = min(unknown)
        raise BadInput(f"env has no option {name[:80]!r}.", f"{did_you_mean(name, Env.spellings())}See the manual.")
    sources = job["source"]
    if wanted.tables or wanted.add_tables or wanted.remove_tables:
        if len(sources) > 1:
            raise BadInput("The job has several sources.", "Change its tables in its file, and give that.")
        sources = [_with_tables(sources[0], wanted)]
    return job | {"env": (job.get("env") or {}) | wanted.env, "source": sources, "sink": _sinks(job["sink"], wanted)}


def _with_tables(source: dict[str, Any], wanted: Amendment) -> dict[str, Any]:
    if wanted.tables:
        source = source | {"table-names": list(wanted.tables), "table-pattern": "", "exclude-tables": []}
    names, excluded = (as_list(source.get(option) or []) for option in ("table-names", "exclude-tables"))
    if names or source.get("table-pattern"):
        staying = [name for name in names if name not in wanted.remove_tables]
        names = list(dict.fromkeys([*(staying or names), *wanted.add_tables]))  # Without names, it would take all.
    excluded = [name for name in dict.fromkeys([*excluded, *wanted.remove_tables]) if name not in wanted.add_tables]
    return source | {"table-names": names, "exclude-tables": excluded}


def _sinks(sinks: list[dict[str, Any]], wanted: Amendment) -> list[dict[str, Any]]:
    """A new one reads what the first one does."""
    wiring = {name: value for name, value in sinks[0].items() if name in _INPUT}
    for gone in map(address, map(json.loads, wanted.remove_sinks)):
        if gone not in map(address, sinks):
            raise BadInput(f"The job has no sink {gone}.", f"Its sinks are {', '.join(map(address, sinks))}.")
        sinks = [sink for sink in sinks if address(sink) != gone]
    for new in map(json.loads, wanted.add_sinks):
        if address(new) in map(address, sinks):
            raise BadInput(f"The job already writes to {address(new)}.", "Name another target.")
        sinks = [*sinks, wiring | new]
    if not sinks:
        raise BadInput("The job would have no sink.", "To end it, run `seaway cancel`.")
    return sinks
