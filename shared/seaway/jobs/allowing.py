"""Holds a job to the settings `allowed_paths` and `allowed_secrets`. It runs before any of the job's code is loaded."""

import json
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from seaway.errors import BadInput
from seaway.jobs.coercion import as_list
from seaway.jobs.options import without_file_scheme
from seaway.model.plans import Connector
from seaway.planner.graph import Graph
from seaway.secrets import references_in, unsealed
from seaway.settings import Settings

# In an option's name or a URL's parameter, without case and punctuation.
_NAMES_A_FILE = re.compile(
    r"(path|paths|file|files|dir|location|jars|warehouse|keytab|store|socket|ssl(ca|cert|key|rootcert|crl))$"
)
_NAMES_NO_FILE = ("tablepath", "startupspecificoffsetfile", "stopspecificoffsetfile")
_KEYED_BY_DATA = ("fields", "json_field", "headers", "params", "column_types", "specific-offset", "rules")
_PARTS_OF_PATHS = ("namespace", "table", "file_name", "file_name_expression", "partition_dir_expression")
_REMOTE = re.compile(r"(?i)(?!file:)[a-z][a-z0-9+.-]*://")
_EMBEDDED = re.compile(r"(?i)\s*jdbc:(h2|sqlite|duckdb|hsqldb|derby(?!://))\b")
_UPWARD = re.compile(r"(^|/)\.\.(/|$)")
_PARAMETER = re.compile(r"[?&;]([\w.-]+)=([^&;]*)")


def require_allowed(graph: Graph, settings: Settings) -> None:
    for connector in (*graph.sources, *(node.connector for node in graph.sinks)):
        require_allowed_connector(connector, settings)
    for node in graph.transforms:
        require_allowed_connector(node.connector, settings, opens_files=False)


def require_allowed_connector(connector: Connector, settings: Settings, opens_files: bool = True) -> None:
    if settings.allowed_paths is None and settings.allowed_secrets is None:
        return
    options = json.loads(connector.options)
    for path in connector.plugin_path:
        require_allowed_path(path, settings)
    on_server = _has_remote_paths(connector.plugin, options)
    for name, written in _texts(options):
        text = unsealed(written, settings)
        for kind, secret in (*references_in(text), *references_in(unquote(text))):
            _require_allowed_secret(kind, secret, settings)
        if opens_files and settings.allowed_paths is not None and not (on_server and name in ("path", "tmp_path")):
            for path in _paths(name, text):
                require_allowed_path(path, settings, connector.folder)


def require_allowed_path(path: str, settings: Settings, folder: str = "") -> None:
    if settings.allowed_paths is None:
        return
    named = without_file_scheme(path)
    is_known = (named.startswith("/") or folder.startswith("/")) and not named.startswith("~")
    is_plain = not references_in(named) and "\0" not in folder + named and not _UPWARD.search(named)
    if not (is_known and is_plain and _lies_in(Path(folder, named), settings.allowed_paths)):
        shown = "A path that a secret stands for" if references_in(named) else f"The path {named[:200]!r}"
        raise BadInput(
            f"{shown} is outside the folders that jobs may use.",
            f"Use one of them ({', '.join(settings.allowed_paths) or 'there is none'}), or add it to allowed_paths.",
        )


def _require_allowed_secret(kind: str, name: str, settings: Settings) -> None:
    if (allowed := settings.allowed_secrets) is None:
        return
    given = [pattern.removeprefix(f"{kind}:") for pattern in allowed if pattern.startswith(f"{kind}:")]
    if kind == "file":
        is_allowed = name.startswith("/") and "\0" not in name and _lies_in(Path(name), given)
    else:
        is_allowed = any(fnmatchcase(name, pattern) for pattern in given)
    if not is_allowed:
        raise BadInput(
            f"Jobs may not refer to ${{{kind}:{name[:200]}}}.", "Use another secret, or add it to allowed_secrets."
        )


def _lies_in(path: Path, folders: tuple[str, ...] | list[str]) -> bool:
    real = Path(os.path.realpath(path))
    return any(real.is_relative_to(os.path.realpath(folder)) for folder in folders)


def _has_remote_paths(plugin: str, options: dict[str, Any]) -> bool:
    return plugin.lower() in ("s3file", "hdfsfile") and not any(
        text.strip().lower().startswith("file:") for _, text in _texts(options)
    )


def _paths(name: str, text: str) -> Iterator[str]:
    if _EMBEDDED.match(text):
        raise BadInput(
            "An embedded database can open any file, so allowed_paths rules it out.", "Use a database server."
        )
    if name in ("url", "base-url") and any(text.strip().startswith(f"${{{kind}:") for kind in ("env", "file")):
        return  # Whoever set that secret chose the whole URL.
    for parameter, value in _PARAMETER.findall(text) if "://" in text and "\n" not in text else ():
        if _names_a_file(parameter) and not text.lower().startswith(("http:", "https:")):
            yield from _paths(parameter, unquote(value))
    if text.strip().lower().startswith("file:"):
        yield from (text.strip(), unquote(text.strip()))
    elif _UPWARD.search(text) or (name in _PARTS_OF_PATHS and text.strip().startswith("/")):
        yield f"/{text.strip()}"  # It may be joined to a folder, and lead out of it.
    elif name.endswith("warehouse") and _REMOTE.match(text):
        return
    elif _names_a_file(name) and text.strip().lower() not in ("", "true", "false"):
        is_list = name in ("jars", "plugin_path")
        yield from [part.strip() for part in re.split("[;,]", text) if part.strip()] if is_list else [text]


def _names_a_file(name: str) -> bool:
    word = re.sub(r"[\W_]", "", name.lower())
    return word not in _NAMES_NO_FILE and _NAMES_A_FILE.search(word) is not None


def _texts(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text with its option's name. A block or a list may itself be written as text, in JSON."""
    if isinstance(value, dict):
        for key, inner in value.items():
            is_about_data = key in _KEYED_BY_DATA and isinstance(inner, dict | list)
            yield from (("" if is_about_data else option, text) for option, text in _texts(inner, key))
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, name)
    elif isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        yield from _texts_in_text(value, name)
    elif isinstance(value, str):
        yield name, value


def _texts_in_text(text: str, name: str) -> Iterator[tuple[str, str]]:
    try:
        inner = json.loads(text)
    except (ValueError, RecursionError):
        items = as_list(text) if text.lstrip().startswith("[") else []
        yield from ((name, str(item)) for item in items or [text])
    else:
        yield from _texts(inner, name)
