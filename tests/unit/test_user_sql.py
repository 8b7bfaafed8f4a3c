"""Marks inside quotes and comments never count as SQL."""

import random

import pytest

from seaway.connectors.postgres.user_sql import one_statement, one_table_select, statements, tokens
from seaway.errors import BadInput

NOISE = [";", "(", ")", " where ", " limit ", "?", ":a", "--", "'", '"', "\\", "$$", "é"]


def disguised(rng):
    """Noise, and whether it is one token or none."""
    noise = "".join(rng.choices(NOISE, k=rng.randint(0, 6)))
    doubled = noise.replace("'", "''")
    return rng.choice(
        [
            (f"'{doubled}'", 1),
            ("E'" + noise.replace("\\", "\\\\").replace("'", "\\'") + "'", 1),
            ('"x' + noise.replace('"', '""') + '"', 1),
            (f"$tag${noise}$tag$", 1),
            (f"/* {noise} /* {noise} */ {noise} */", 0),
            (f"-- {noise}\n", 0),
        ]
    )


def test_quoted_text_is_one_token_and_a_comment_none():
    for seed in range(500):
        rng = random.Random(seed)
        parts = [disguised(rng) for _ in range(4)]
        text = " ".join(part for part, _ in parts)
        assert [token.text for token in tokens(text)] == [part for part, count in parts if count], seed
        query = f"select {text} 1 from s.t as x where {text} true"
        assert list(statements(f"{query}; ; {query} -- end", "query")) == [query, query], seed
        select = one_table_select(query)
        assert (select.head, select.table, select.where) == (f"select {text} 1 from s.t as x", "s . t", f" {text} true")


@pytest.mark.parametrize("text", ["", "-- nothing", "a; b", "(a", "a) (b", "'a", '"a', "$x$ a", "/* /* */", "'\0'"])
def test_anything_but_one_whole_statement_is_refused(text):
    with pytest.raises(BadInput):
        one_statement(text)
