"""The manual's fenced examples."""

import re
from dataclasses import dataclass

from tests.support.checkout import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Example:
    page: str
    language: str
    text: str


def examples(*languages, page=None):
    found = [Example(file.name, *block) for file in PAGES for block in FENCE.findall(file.read_text())]
    return [one for one in found if one.language in languages and page in (None, one.page)]
