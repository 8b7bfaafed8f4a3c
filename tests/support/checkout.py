import shutil
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def uv_program():
    """The one that `make` fetched, or else the developer's own."""
    return max((CHECKOUT / ".tools").glob("uv-*"), default=None) or shutil.which("uv")
