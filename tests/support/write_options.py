"""Writes docs/options.md from the options models: python -m tests.support.write_options"""

import json
import typing

from seaway.connectors.registry import installed
from seaway.jobs.definition import Env, Wiring
from seaway.jobs.options import Options, SourceOptions
from seaway.jobs.schema_block import SchemaBlock
from seaway.settings import Settings
from seaway.transforms.per_table import PerTableOptions
from tests.support.checkout import CHECKOUT

PAGE = CHECKOUT / "docs" / "options.md"
ROUTES = {"PostgreSQL": "jdbc:postgresql://host/db", "MySQL": "jdbc:mysql://host/db", "other databases": "jdbc:h2:/db"}
COMMON = {"env": Env, "Every plug-in": Wiring, "Every transform": PerTableOptions, "schema": SchemaBlock}


def plugins():
    for role in ("source", "transform", "sink"):
        for entry in sorted(installed(role).values(), key=lambda entry: entry.name):
            if entry.dist.name != "seaway":
                continue
            plugin = entry.load()
            if hasattr(plugin, "choose"):
                for route, url in ROUTES.items():
                    yield f"{entry.name} {role}, {route}", plugin.choose({"url": url}, Settings()).options_model
            else:
                yield f"{entry.name} {role}", plugin.options_model


def blocks_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Options):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from blocks_in(argument)


def rows(model, prefix="", shown=()):
    """A nested block's options follow it, unless they stand above or in a section of their own."""
    for name, field in model.model_fields.items():
        inherited = SourceOptions.model_fields.get(name)
        if any(name in outer.model_fields for outer in shown if issubclass(outer, model) or issubclass(model, outer)):
            continue
        if inherited and inherited.description == field.description:
            continue
        first, *others = field.validation_alias.choices
        spelling = f"`{prefix}{first}`" + "".join(f", `{other}`" for other in others)
        default = "required" if field.is_required() else field.get_default(call_default_factory=True)
        if not field.is_required():
            is_plain = isinstance(default, str | int | float) and default != ""
            default = f"`{json.dumps(default).strip(chr(34))}`" if is_plain else ""
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in (spelling, default, field.description)) + " |"
        for block in blocks_in(field.annotation):
            if block not in (*COMMON.values(), *shown, model):
                yield from rows(block, f"{prefix}{first} > ", (*shown, model))


def page():
    lines = [
        "# Options",
        "",
        "Generated from the options models. `a > b` is the option `b` inside the block or list `a`.",
    ]
    for title, model in (*COMMON.items(), *plugins()):
        lines += ["", f"## {title}", "", "| Option | Default | Meaning |", "|---|---|---|", *rows(model)]
        for words, names in (("Accepted, with no effect", model.ignored), ("Refused", model.unsupported)):
            lines += ["", f"{words}: {', '.join(f'`{name}`' for name in names)}."] if names else []
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
