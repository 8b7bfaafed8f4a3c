"""What programs may rely on, as a fact for each member of each owner: `surface["seaway sync"]["--follow"]`."""

import enum
import inspect
import json
import pkgutil
import re
import typing
from importlib.metadata import distribution
from types import SimpleNamespace

import typer
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel

from seaway.bus.topics import control_topics
from seaway.cli import main, seatunnel
from seaway.model.base import Message, Record
from seaway.settings import Settings
from seaway_gateway.app import create_app
from tests.support.write_options import COMMON, blocks_in, plugins
from tests.support.write_schemas import message_classes

# An owner may gain members, but none whose fact starts with this. A member with just this fact may lose it.
REQUIRED = "required"
PYTHON_API = {
    "seaway.client": "Client",
    "seaway.settings": "Settings.load",
    "seaway.jobs.from_urls": "sync_job",
    "seaway.errors": "SeawayError BadInput Transient Fenced TableFault BadValue NeedsOperator",
    "seaway.model.public": "Amendment Event JobStatus PipelineStatus TableStatus ErrandStatus Finding Sample JobState",
    "seaway.model.tables": "TableSchema Column Constraint",
    "seaway.model.progress": "Cursor TableState PipelineState Split StagedFile Phase",
    "seaway.jobs.options": "Options SourceOptions LocalPath named",
    "seaway.rows.arrow_types": "table_from_arrow",
    "seaway.rows.kinds": "RowKind",
    "seaway.durable_files": "write_atomically",
    "seaway.changes.batch": "ChangeBatch Op",
    "seaway.connectors.plain": "PlainSource PlainSink",
    "seaway.connectors.feeds": "FeedSource Portion",
    "seaway.connectors.protocols": """Source Snapshot Rows Selection Condition CataloguedSource VersionedCatalog
        CatalogVersion Sink TransactionalSink StagedSink EvolvingSink DeadLetterSink ChangeWriter SiftingWriter
        SplitWriter Writer TargetTraits Written Alteration DeadLetter""",
    "seaway.connectors.receipts": "KeepsReceipts",
    "seaway.transforms.protocols": "Transform Step Given Computed",
    "seaway.storage.stores": "Store",
}
_INTERNAL = ("Client.await_all", "Client.news", "Client.retag", "Options.is_set_in", "Options.spellings")
_BASES = (Record, Message)


def surface():
    parts = (
        _commands("seaway", typer.main.get_command(main.app)),
        _seatunnel_flags(),
        _routes(),
        _topics(),
        _symbols(),
        _entry_points(),
        *(_options(f"options of {title}", model) for title, model in (*COMMON.items(), *plugins())),
        _options("settings", Settings),
        *(_python(f"{module}:{name}") for module, names in PYTHON_API.items() for name in names.split()),
    )
    return {owner: members for part in parts for owner, members in part}


def breaches(promised, now):
    for owner, members in promised.items():
        if owner not in now:
            yield f"{owner} is gone"
            continue
        for member, fact in members.items():
            if member not in now[owner]:
                yield f"{owner}: {member} is gone"
            elif fact not in (REQUIRED, now[owner][member]):
                yield f"{owner}: {member} was {fact!r}, and is {now[owner][member]!r}"
        for member, fact in now[owner].items():
            if member not in members and fact.startswith(REQUIRED):
                yield f"{owner}: {member} is new and required"


def _default(value):
    is_plain = isinstance(value, str | int | float) and value != ""
    return f"default {json.dumps(value)}" if is_plain else "optional"


def _commands(name, command):
    members, arguments = {}, [p for p in command.params if p.param_type_name == "argument"]
    for place, argument in enumerate(arguments, 1):
        members[f"argument {place}"] = REQUIRED if argument.required else "optional"
        members |= {f"more of argument {place}": "optional"} if argument.nargs == -1 else {}
    for option in (p for p in command.params if p not in arguments):
        fact = REQUIRED if option.required else "flag" if option.is_flag else _default(option.default)
        members |= dict.fromkeys(option.opts + option.secondary_opts, fact)
    yield name, members
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", inner)


def _seatunnel_flags():
    members = {}
    for action in seatunnel._parser()._actions:
        fact = REQUIRED if action.required else "flag" if action.nargs == 0 else _default(action.default)
        members |= dict.fromkeys(action.option_strings, fact)
        members |= {f"{action.option_strings[0]} {choice}": "choice" for choice in action.choices or ()}
    yield "seatunnel", members


def _routes():
    cluster = SimpleNamespace(monitor=SimpleNamespace(version="0"), settings=Settings())
    app = create_app(cluster, access=None)._app
    described = app.openapi()

    def shapes(schema, direction):
        """A client sends those that go in, and only reads those that come out."""
        for name in _references(schema):
            shape = described["components"]["schemas"][name]
            needed = shape.get("required", ()) if direction == "sent" else ()
            fields = shape.get("properties", {})
            facts = {n: f"{REQUIRED * (n in needed)} {_json_type(field)}".strip() for n, field in fields.items()}
            yield f"JSON {direction}: {name}", facts | dict.fromkeys(shape.get("enum", ()), "choice")
            yield from shapes(fields, direction)

    for path, methods in described["paths"].items():
        for method, route in methods.items():
            members = {
                f"{p['in']} {p['name']}": REQUIRED if p["required"] else "optional" for p in route.get("parameters", ())
            }
            answers = {code: answer for code, answer in route["responses"].items() if code < "300"}
            members |= {f"status {code}": " ".join(_references(answer)) for code, answer in answers.items()}
            if body := route.get("requestBody"):
                members["body"] = REQUIRED if body.get("required") else "optional"
            yield f"{method.upper()} {path}", members
            yield from shapes(body, "sent")
            yield from shapes(answers, "returned")
    yield (
        "routes",
        {f"{m} {route.path}": "" for route in iter_route_contexts(app.routes) for m in sorted(route.methods or ())},
    )


def _references(schema):
    return re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(schema))


def _json_type(field):
    if "anyOf" in field:
        return " or ".join(map(_json_type, field["anyOf"]))
    name = field.get("type") or "".join(_references(field)) or "any"
    return f"{name} of {_json_type(field['items'])}" if "items" in field else name


def _topics():
    specs = control_topics(Settings())
    yield "topics", {s.name: f"{s.partitions} partitions, {s.config.get('cleanup.policy', 'delete')}" for s in specs}


def _symbols():
    """An Avro schema has them as strings, so no sample holds them all."""
    seen, waiting = set(), list(message_classes())
    while waiting:
        if (kind := waiting.pop()) not in seen:
            seen.add(kind)
            waiting += typing.get_args(kind)
            if inspect.isclass(kind) and issubclass(kind, BaseModel):
                for name, field in kind.model_fields.items():
                    waiting.append(field.annotation)
                    if choices := _choices(field.annotation):
                        yield f"symbols of {kind.__name__}.{name}", dict.fromkeys(choices, "choice")


def _entry_points():
    yield "entry points", {f"{entry.group} {entry.name}": "" for entry in distribution("seaway").entry_points}


def _choices(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return [str(choice) for choice in typing.get_args(annotation)]
    if isinstance(annotation, enum.EnumType):
        return [str(choice.value) for choice in annotation]
    return [choice for inner in typing.get_args(annotation) for choice in _choices(inner)]


def _options(owner, model, outer=()):
    members = {}
    for name, field in model.model_fields.items():
        first, *others = field.validation_alias.choices if field.validation_alias else [name]
        members[first] = REQUIRED if field.is_required() else _default(field.default)
        members |= dict.fromkeys(others, f"as {first}")
        members |= {f"{first} = {choice}": "choice" for choice in _choices(field.annotation)}
        for block in blocks_in(field.annotation):
            if block not in (*COMMON.values(), *outer, model):
                yield from _options(f"{owner} > {first}", block, (*outer, model))
    yield owner, members


def _python(path):
    thing, owner = pkgutil.resolve_name(path), path.replace(":", ".")
    if inspect.isroutine(thing):
        yield owner, _parameters(thing)
    elif isinstance(thing, enum.EnumType):
        yield owner, {member.name: str(member.value) for member in thing}
    elif inspect.isclass(thing):
        yield from _class(owner, thing)
    else:
        yield owner, {}


def _class(owner, kind):
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("seaway") and base not in _BASES]
    is_protocol = typing.Protocol in kind.__bases__
    members = {f"is a {base.__name__}": REQUIRED if is_protocol else "" for base in ours[:-1]}
    for base in ours[-1:] if is_protocol else ours:
        for name in inspect.get_annotations(base):
            members[name] = REQUIRED if is_protocol else ""
        for name, value in vars(base).items():
            if name.startswith("_") or f"{base.__name__}.{name}" in _INTERNAL:
                continue
            if not inspect.isroutine(value):
                members[name] = ""
            elif is_protocol or name in getattr(kind, "__abstractmethods__", ()):  # Plug-ins are called with these.
                members[name] = f"{REQUIRED} ({', '.join(list(inspect.signature(value).parameters)[1:])})"
            elif inspect.isabstract(kind):
                members[name] = f"({', '.join(list(inspect.signature(value).parameters)[1:])})"
            else:
                yield f"{owner}.{name}", _parameters(getattr(kind, name))
    if issubclass(kind, BaseModel):
        members |= {name: REQUIRED if field.is_required() else "" for name, field in kind.model_fields.items()}
    elif not is_protocol:
        yield f"{owner}()", _parameters(kind.__init__)
    yield owner, {name: fact for name, fact in members.items() if not name.startswith(("_", "model_"))}


def _parameters(function):
    members = {}
    for place, p in enumerate((p for p in inspect.signature(function).parameters.values() if p.name != "self"), 1):
        name = f"{place} {p.name}" if p.kind is p.POSITIONAL_OR_KEYWORD else p.name
        is_needed = p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        members[name] = REQUIRED if is_needed else _default(p.default)
    return members
