import asyncio
import random
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from seaway.verify.entries import Entries, Rules
from seaway.verify.hashing import combined, text_hashes
from seaway.verify.pair import Seen
from seaway.verify.rechecking import Following, recheck


@pytest.mark.parametrize("seed", range(5))
def test_hashes_are_equal_exactly_where_texts_are(seed):
    chance = random.Random(seed)
    words = ["", "\0", "a", "é", "12345678", "abcdefgh", "\0" * 8]
    texts = [None, *("".join(chance.choices(words, k=chance.randrange(6))) for _ in range(3000))]
    chance.shuffle(texts)
    hashes = text_hashes(pa.array(texts)).tolist()
    assert len(set(zip(texts, hashes, strict=True))) == len(set(texts)) == len(set(hashes))
    start = chance.randrange(2000)
    assert text_hashes(pa.array(texts)[start : start + 500]).tolist() == hashes[start : start + 500]


def test_a_row_hash_tells_which_column_has_a_value():
    rows = [("a", "b"), ("b", "a"), ("ab", ""), ("", "ab"), ("ab", None), (None, "ab"), (None, None), ("", "")]
    columns = [text_hashes(pa.array(column)) for column in zip(*rows, strict=True)]
    assert len(set(combined(columns, len(rows)).tolist())) == len(rows)


def entries(rows):
    return Entries(np.array(list(rows), np.uint64), np.array([100 * k + v for k, v in rows.items()], np.uint64), {})


@pytest.mark.parametrize("seed", range(10))
def test_only_rows_that_are_wrong_outlast_a_recheck(seed):
    """The others flip, come and go, or count up, between any two looks."""
    chance, clock = random.Random(seed), iter(range(10**6))
    flipping, blinking, counting, lagging, wrong = (range(start, start + 40) for start in range(0, 200, 40))
    source, target = dict.fromkeys([*lagging, *wrong], 1), dict.fromkeys(lagging, 2)

    def write():
        source.update({key: chance.randrange(2) for key in flipping})
        source.update({key: source.get(key, 0) + 1 for key in counting} | dict.fromkeys(blinking, 0))
        for key in chance.sample(blinking, 20):
            del source[key]

    def read(rows):
        write()
        yield Seen(entries(rows), {}, {})

    async def drain():
        write()
        target.clear()
        target.update(source | dict.fromkeys(wrong, 3))

    pair = SimpleNamespace(rules=Rules(keyed=True, repeats_keys=False, shared=False), is_indexed=False)
    pair.source_rows, pair.target_rows = (lambda _: read(source)), (lambda _: read(target))
    suspects = entries(dict.fromkeys(range(200), 0))
    verdict = asyncio.run(recheck(pair, suspects, Following(drain, lambda: str(next(clock)))))
    assert verdict.identities.tolist() == list(wrong)
    assert set(counting) <= set(verdict.undecided.tolist()) <= {*flipping, *blinking, *counting}
