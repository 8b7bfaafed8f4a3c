"""Types as schema blocks spell them."""

import random

import pytest

from seaway.errors import BadInput
from seaway.model.datatypes import NESTED, DataType, Kind, parse_type
from seaway.rows.arrow_types import arrow_type, data_type_of
from tests.unit.samples import awkward_text


def random_type(rng, depth=0):
    kind = rng.choice([kind for kind in Kind if depth < 3 or kind not in NESTED])
    if kind is Kind.DECIMAL:
        return DataType(kind, precision := rng.randint(1, 38), rng.randint(0, precision))
    names = tuple(dict.fromkeys(awkward_text(rng) for _ in range(3))) if kind is Kind.ROW else ()
    items = [random_type(rng, depth + 1) for _ in range({Kind.ARRAY: 1, Kind.MAP: 1}.get(kind, len(names)))]
    return DataType(kind, items=tuple([DataType(Kind.TEXT)] * (kind is Kind.MAP) + items), names=names)


@pytest.mark.parametrize("seed", range(100))
def test_a_type_survives_its_spelling_and_arrow(seed):
    data_type = random_type(random.Random(seed))
    assert parse_type(str(data_type)) == data_type
    assert data_type_of(arrow_type(data_type)) == data_type


@pytest.mark.parametrize(
    "spelling",
    ["MAP< string , {n = Long\n d : decimal(4, 2)} >", 'map<string,{"n":"long","d":"decimal(4,2)"}>'],
)
def test_case_spaces_and_quotes_do_not_matter(spelling):
    assert str(parse_type(spelling)) == "map<string,{n=bigint,d=decimal(4,2)}>"


@pytest.mark.parametrize(
    ("spelling", "complaint"),
    [
        ("strng", "Did you mean string"),
        ("decimal", "malformed"),
        ("decimal(39, 2)", "38 digits"),
        ("array<int", "malformed"),
        ("int int", "malformed"),
        ("array<" * 5000, "nested deeper"),
    ],
)
def test_a_mistake_is_named(spelling, complaint):
    with pytest.raises(BadInput) as raised:
        parse_type(spelling)
    assert complaint in str(raised.value)
