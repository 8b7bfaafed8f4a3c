"""Applies the edits that MySQL logs for a JSON value, with binlog_row_value_options=PARTIAL_JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from seaway.changes.arrays import Indices, Text
from seaway.connectors.mysql.binlog.json_values import documents
from seaway.connectors.mysql.binlog.log_bytes import LogBytes, Unreadable, packed_number
from seaway.values.columns import constants

_REPLACE, _INSERT, _REMOVE = range(3)
_QUOTED = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_TOKEN = re.compile(rf"{_QUOTED}|[\[\]{{}}]|[^\s,:\[\]{{}}]+", re.DOTALL)
_LEG = re.compile(rf"\.({_QUOTED})|\.([^.\[]+)|\[(\d+)\]|\[last(?: ?- ?(\d+))?\]", re.DOTALL)
LOG_WHOLE_VALUES = "Run SET PERSIST binlog_row_value_options = '', set it in no session, and copy the table again."


def edited(log: LogBytes, starts: Indices, ends: Indices, old: Text) -> Text:
    edits = [list(_edits(log.data, start, end)) for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    bounds = np.array([edit[2:] for of_value in edits for edit in of_value], np.int64)
    values = iter(documents(log, bounds[:, 0], bounds[:, 1]).to_pylist() if len(bounds) else ())
    texts = []
    for index, (text, of_value) in enumerate(zip(old.to_pylist(), edits, strict=True)):
        if text is None:
            raise Unreadable("is logged as an edit, without the value that was edited", index, LOG_WHOLE_VALUES)
        root = [_tree(text)]
        try:
            for operation, path, _, _ in of_value:
                _apply(root, operation, path, _tree(next(values)))
        except (LookupError, TypeError):
            raise Unreadable("is logged as an edit that does not fit its old value", index, LOG_WHOLE_VALUES) from None
        texts.append(_printed(root[0]))
    return constants(*texts)


def _edits(data: bytes, at: int, end: int) -> Iterator[tuple[int, str, int, int]]:
    """Each operation, its path, and the bounds of its value."""
    while at < end:
        operation = data[at]
        size, at = packed_number(data, at + 1)
        path, at = data[at : at + size].decode(), at + size
        size, at = (0, at) if operation == _REMOVE else packed_number(data, at)
        yield operation, path, at, at + size
        at += size


def _tree(text: str) -> Any:
    """Dicts and lists whose leaves keep their printed form."""
    stack: list[list[Any]] = [[]]
    for token in _TOKEN.findall(text):
        if token in ("[", "{"):
            stack.append([])
        elif token in ("]", "}"):
            items = stack.pop()
            is_list = token == "]"
            stack[-1].append(items if is_list else dict(zip(map(json.loads, items[::2]), items[1::2], strict=True)))
        else:
            stack[-1].append(token)
    return stack[0][0]


def _printed(node: Any) -> str:
    if isinstance(node, str):
        return node
    if isinstance(node, list):
        return f"[{', '.join(map(_printed, node))}]"
    keys = sorted(node, key=lambda key: (len(key.encode()), key.encode()))
    return "{" + ", ".join(f"{json.dumps(key, ensure_ascii=False)}: {_printed(node[key])}" for key in keys) + "}"


def _apply(root: list[Any], operation: int, path: str, value: Any) -> None:
    legs = _LEG.findall(path)
    if _LEG.sub("", path) != "$" or operation > _REMOVE:
        raise LookupError(path)
    parent: Any = root
    place: Any = 0
    for quoted, plain, index, from_last in legs:
        node = parent[place]
        if quoted or plain:
            parent, place = node, json.loads(quoted) if quoted else plain
        elif isinstance(node, list):
            parent, place = node, int(index) if index else max(len(node) - 1 - int(from_last or 0), 0)
        elif int(index or from_last or 0):  # What is no array counts as the only item of one.
            raise LookupError(path)
    if operation == _REMOVE:
        del parent[place]
    elif operation == _INSERT and isinstance(parent, list):
        parent.insert(place, value)
    elif operation == _REPLACE and isinstance(parent, dict) and place not in parent:
        raise LookupError(path)
    else:
        parent[place] = value
