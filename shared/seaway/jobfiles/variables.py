"""The values of `-i`, and the pass that puts them into strings."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from seaway.errors import BadInput
from seaway.jobfiles.nodes import Items, Position, Scalar, string
from seaway.jobs.coercion import as_list, as_string
from seaway.jobs.definition import MAX_JOB_BYTES
from seaway.jobs.options import KeyPath
from seaway.jobs.placeholders import PLACEHOLDERS

CREDENTIAL = re.compile(r"passw|pwd|secret|token|credential|auth|user|url|(access|private|api).?key", re.IGNORECASE)
_ASSIGNMENT = re.compile(r'(?>(?:"[^"]*+"|\[[^\[\]]*+\]|[^,])+)')
_VARIABLE = re.compile(r"\$\{([^:{}]++)(?::([^{}]*+))?\}")
_SECRET_KINDS = ("env", "file", "sealed1")


def parse_variables(arguments: Iterable[str]) -> dict[str, str]:
    """Each argument is `a=1` or `a=1,b=2`."""
    variables = {}
    for assignment in (found.strip() for argument in arguments for found in _ASSIGNMENT.findall(argument)):
        name, equals, value = (piece.strip() for piece in assignment.partition("="))
        if assignment and not (name and equals):
            raise BadInput(
                "A part of -i is not NAME=VALUE.", """A comma separates variables, so quote one: -i 'names="a,b"'."""
            )
        if name in PLACEHOLDERS:
            raise BadInput(f"-i cannot set {name}, which is a table placeholder.", "Give the variable another name.")
        if assignment:
            # Other quotes stay, since they may be SQL's.
            variables[name] = value[1:-1] if re.fullmatch(r'"[^",]*+,[^"]*+"', value) else value
    return variables


def variable_node(value: str) -> Scalar | Items:
    if value.startswith("[") and value.endswith("]"):
        items = as_list(value)
        if not any(isinstance(item, list | dict) for item in items):
            return Items([Scalar(item, str(as_string(item))) for item in items], value)
    return string(value)


class StringPass:
    """Fills `${name}` and `${name:default}`. Other names stay as written, for a connector to fill."""

    def __init__(self, variables: Mapping[str, str], where: Callable[[KeyPath], Position]) -> None:
        self.warnings: list[str] = []
        self._variables, self._where = variables, where
        self._added = 0

    def filled(self, value: Any, path: KeyPath = ()) -> Any:
        if isinstance(value, dict):
            return {key: self.filled(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.filled(item, (*path, place)) for place, item in enumerate(value)]
        return _VARIABLE.sub(lambda match: self._text(match, path), value) if isinstance(value, str) else value

    def _text(self, match: re.Match[str], path: KeyPath) -> str:
        name, default = match.groups()
        given = self._variables.get(name)
        if name in PLACEHOLDERS and path[0] == "sink":
            return match[0]
        if name in _SECRET_KINDS and default and self._is_secret_reference(match, path):
            return match[0]
        text = given or (match[0] if default is None else default.strip())
        self._added += len(text)
        if self._added > MAX_JOB_BYTES:
            raise self._where(path).too_large()
        return text

    def _is_secret_reference(self, match: re.Match[str], path: KeyPath) -> bool:
        """`${env:X}` could also be the variable `env` with a default."""
        if CREDENTIAL.search(str(path[-1])):
            return True
        if self._variables.get(name := match[1]):
            return False
        self.warnings.append(
            f"{self._where(path)}: ${{{name}:...}} stays as written, since it refers to a secret. "
            f"If {name} is a variable, give it with -i."
        )
        return True
