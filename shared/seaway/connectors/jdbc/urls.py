"""Where a JDBC URL points. H2 and SQLite are libraries, so theirs may name a file."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from seaway.errors import BadInput

_H2 = re.compile(r"(jdbc:h2:(?:(?:file|nio|async|retry):)*)(?![a-zA-Z]{3,}:)([^;]*)(.*)", re.DOTALL)
_SQLITE = re.compile(r"(jdbc:sqlite:(?:file:(?://(?=/))?)?)(?!:)([^?]+)(.*)", re.DOTALL | re.IGNORECASE)
_H2_SCRIPT = re.compile(r"(RUNSCRIPT\s+FROM\s+')(?![/~]|\w+:)", re.IGNORECASE)
_MEMORY = re.compile(r"jdbc:h2:mem:(?!.*;DB_CLOSE_DELAY=-1)|jdbc:sqlite:($|(file:)?:memory:|.*mode=memory)", re.I)


@dataclass(frozen=True)
class Location:
    url: str  # With no relative path left.
    file: Path | None = None  # That holds the database.

    @property
    def scheme(self) -> str:
        return self.url.split(":")[1].lower()

    @property
    def is_fleeting(self) -> bool:
        """Whether the database ends with its connection."""
        return _MEMORY.match(self.url) is not None


def locate(url: str, folder: str) -> Location:
    url = url.strip()
    if url.startswith("jdbc:h2:") and folder:
        url = _H2_SCRIPT.sub(lambda match: match[1] + folder.replace("'", "''") + "/", url)
    if match := _H2.fullmatch(url):
        path = _absolute(str(Path.home()) + match[2][1:] if match[2].startswith("~") else match[2], folder)
        return Location(match[1] + path + match[3], Path(f"{path}.mv.db"))
    if (match := _SQLITE.fullmatch(url)) and not Location(url).is_fleeting:
        is_uri = "file:" in match[1].lower()
        path = _absolute(unquote(match[2]) if is_uri else match[2], folder)
        return Location(match[1] + (quote(path) if is_uri else path) + match[3], Path(path))
    return Location(url)


def _absolute(path: str, folder: str) -> str:
    if not path.startswith("/") and not folder:
        raise BadInput(
            "The database's URL has a relative path.",
            "Make it absolute, because the services do not run in your folder.",
        )
    return os.path.normpath(Path(folder, path))
