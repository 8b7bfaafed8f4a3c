"""Puts the first differences into words."""

from collections.abc import Iterator

from seaway.verify.lookup import rows_of
from seaway.verify.pair import Pair, Seen
from seaway.verify.rechecking import Verdict

MAX_EXAMPLES = 10
_SHOWN_COLUMNS = 6
_SHOWN_CHARACTERS = 60

Row = dict[str, str | None]


def examples(pair: Pair, verdict: Verdict, limit: int) -> list[str]:
    wanted = verdict.rows.among(verdict.identities[:limit])
    source, target = (_by_identity(rows_of(pair, read, wanted)) for read in (pair.source_rows, pair.target_rows))
    return sorted(_told(pair, source.get(found, []), target.get(found, [])) for found in source | target)


def shown_key(values: Row) -> str:
    def shown(text: str | None) -> str:
        if text is None:
            return "NULL"
        is_plain = text.isprintable() and text == text.strip() and 0 < len(text) <= _SHOWN_CHARACTERS
        return text if is_plain else repr(text[:_SHOWN_CHARACTERS]) + "..." * (len(text) > _SHOWN_CHARACTERS)

    return ", ".join(f"{name}={shown(text)}" for name, text in values.items())


def _by_identity(batches: Iterator[Seen]) -> dict[int, list[Row]]:
    rows: dict[int, list[Row]] = {}
    for seen in batches:
        columns = {name: values.to_pylist() for name, values in seen.texts.items()}
        for place, identity in enumerate(seen.entries.identities.tolist()):
            rows.setdefault(identity, []).append({name: values[place] for name, values in columns.items()})
    return rows


def _told(pair: Pair, source: list[Row], target: list[Row]) -> str:
    row = (source or target)[0]
    key = shown_key({name: row[name] for name in pair.table.key or pair.compared[:_SHOWN_COLUMNS]})
    if not source or not target:
        return f"{key}: {'missing' if source else 'surplus'}"
    if columns := [name for name in pair.compared if row[name] != target[0][name]]:
        return f"{key}: differs in {', '.join(columns)}"
    return f"{key}: {len(source)} on the source, {len(target)} on the target"
