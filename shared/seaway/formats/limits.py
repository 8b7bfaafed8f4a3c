"""What a file may hold, or ask of a reader. docs/files.md states each of these."""

from seaway.errors import TableFault

MAX_RECORD_BYTES = 32 << 20
MAX_COLUMNS = 16_384
MAX_ARCHIVE_ENTRIES = 100_000
MAX_EXPANDED_BYTES = 64 << 30
MAX_EXPANSION_RATIO = 500
EXPANSION_GRACE_BYTES = 64 << 20  # Below this, any ratio is harmless.
MAX_WORKBOOK_BYTES = 512 << 20  # Expanded. A sheet is read whole.
MAX_SHEET_CELLS = 20_000_000
MAX_SHEET_ROWS = 1_048_575  # Below the header.

BATCH_BYTES = 2 << 20
SPLIT_BYTES = 32 << 20
USUAL_RATIO = 4  # How many times its size a compressed file is taken to hold.


def check_expansion(name: str, packed: int, expanded: int, most: int = MAX_EXPANDED_BYTES) -> None:
    if expanded > most:
        raise TableFault(f"{name} expands to more than {most >> 20:,} MiB.", "Unpack it, or cut it into smaller files.")
    if expanded > max(EXPANSION_GRACE_BYTES, packed * MAX_EXPANSION_RATIO):
        raise TableFault(
            f"{name} expands to more than {MAX_EXPANSION_RATIO} times its size.", "If you trust it, unpack it first."
        )


def check_entries(name: str, count: int) -> None:
    if count > MAX_ARCHIVE_ENTRIES:
        raise TableFault(f"{name} has more than {MAX_ARCHIVE_ENTRIES:,} entries.", "If you trust it, unpack it first.")


def record_too_large(name: str, line: int) -> TableFault:
    return TableFault(
        f"{name}, line {line}: the record is larger than {MAX_RECORD_BYTES >> 20} MiB.",
        "Look there for a quote or a bracket that is never closed, and check the format and the line ends.",
    )
