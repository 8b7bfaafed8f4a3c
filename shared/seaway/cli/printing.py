"""Plain lines for the terminal, without the cost of importing rich."""

import sys

from seaway.errors import SeawayError


def plain(text: str) -> str:
    """A table's name must not be able to steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def print_error(error: SeawayError) -> None:
    print(f"Error: {error.cause}" + (f"\nFix: {error.fix}" if error.fix else ""), file=sys.stderr)
