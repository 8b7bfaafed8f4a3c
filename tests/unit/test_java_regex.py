import random
import re

import pytest

from seaway.errors import BadInput, TableFault
from seaway.values import java_regex
from seaway.values.java_regex import JavaRegex
from tests.unit.test_from_text import sliced


def any_pattern(rng, depth=2):
    """One that means the same to Java and to Python."""
    parts = []
    for _ in range(rng.randint(1, 3)):
        if rng.random() < 0.15:
            parts.append(rng.choice(["^", "$", r"\b", "(?=a)", "(?<!b)"]))
        elif depth and rng.random() < 0.3:
            inner = "|".join(any_pattern(rng, depth - 1) for _ in range(rng.randint(1, 2)))
            parts.append(f"{rng.choice(['(', '(?:'])}{inner}){rng.choice(['', '?'])}")
        else:
            atom = rng.choice(["a", "b", "é", ".", r"\d", r"\s", "[^a]", "[a-b1]", r"\."])
            parts.append(atom + rng.choice(["", "", "", "*", "+", "?", "+?", "{1,2}"]))
    return "".join(parts)


def java_finds(compiled, text):
    found, start = [], 0
    while start <= len(text) and (match := compiled.search(text, start)):
        found.append(match)
        start = match.end() + (not match[0])
    return found


def replaced(text, matches):
    for match in reversed(matches):
        text = f"{text[: match.start()]}<{match[0]}\\${text[match.end() :]}"
    return text


def split(text, matches, limit):
    cuts = [match.span() for match in matches if match.end()][: limit - 1 if limit > 0 else None]
    bounds = [0, *(bound for cut in cuts for bound in cut), len(text)]
    parts = [text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
    while limit == 0 and cuts and parts and not parts[-1]:
        parts.pop()
    return parts


@pytest.mark.parametrize("seed", range(4))
def test_every_operation_agrees_with_python_s_engine(seed):
    rng = random.Random(seed)
    for _ in range(100):
        pattern = any_pattern(rng)
        values = ["".join(rng.choices("aabbé1 .\n", k=rng.randrange(7))) for _ in range(30)]
        regex, compiled, texts = JavaRegex(pattern), re.compile(pattern), sliced([None, *values])
        cases = [(text, java_finds(compiled, text)) for text in values]

        def assert_gives(result, expected, pattern=pattern):
            result.validate(full=True)
            assert result.to_pylist() == [None, *expected], pattern

        assert_gives(regex.search(texts), [bool(found) for _, found in cases])
        assert_gives(regex.fullmatch(texts), [bool(compiled.fullmatch(text)) for text in values])
        assert_gives(regex.replace(texts, r"<$0\\\$"), [replaced(text, found) for text, found in cases])
        assert_gives(regex.replace(texts, r"<$0\\\$", True), [replaced(text, found[:1]) for text, found in cases])
        for number, group in zip(range(compiled.groups + 1), regex.groups(texts), strict=True):
            assert_gives(group, [found[0][number] if found else None for _, found in cases])
        for limit in (-1, 0, 1, 2):
            assert_gives(regex.split(texts, limit), [split(text, found, limit) for text, found in cases])


@pytest.mark.parametrize(
    ("pattern", "flags", "text", "replacement", "expected"),
    [
        (r"(?<year>\d{4})-(\d\d)", "", "2024-01", "$2/${year}$10", "01/202420240"),
        ("(a)" * 10 + "(b)", "", "a" * 10 + "b", "$11", "b"),
        (r"\Q.*\E+", "", "a.**b", "-", "a-b"),
        (r"(\w)\1", "", "aabcc", "$1", "abc"),
        (r"a*+a", "", "aaa", "-", "aaa"),
        (r"[a-z&&[^aeiou]]", "", "hat", "-", "-a-"),
        (r"[\w-.]+", "", "a-b.c d", "-", "- -"),
        (r"\p{Punct}|\p{IsHan}|\h", "", "a!é中\xa0¡", "-", "a-é--¡"),
        (r"\w(?!x)", "", "aé", "-", "-é"),
        (r"\u00e9\x41\0101\t\uD83D\uDE00", "", "éAA\t😀", "-", "-"),
        ("a(?i)b|c", "", "aB AB C", "-", "- AB -"),
        ("(?x) a b  # comment", "", "ab", "-", "-"),
        ("a.b", "i", "A\rB A B", "-", "A\rB -"),
        ("a.b", "icn", "a\nb A B", "-", "- A B"),
        ("^a$", "m", "a\r\na\nab", "-", "-\r\n-\nab"),
        (".*", "", "ab", "-", "--"),
    ],
)
def test_java_s_own_syntax_is_understood(pattern, flags, text, replacement, expected):
    assert JavaRegex(pattern, flags).replace(sliced([text]), replacement).to_pylist() == [expected]


@pytest.mark.parametrize(
    "pattern",
    [
        "(",
        ")",
        "[a",
        "[]",
        "*a",
        "a{",
        "a{2,1}",
        "[b-a]",
        "\\",
        r"\y",
        r"\p{Nope}",
        "(?P<a>b)",
        "(" * 99,
        "(a{999}){999}",
    ],
)
def test_a_malformed_or_oversized_pattern_is_refused(pattern):
    with pytest.raises(BadInput, match="is not valid"):
        JavaRegex(pattern)


def test_no_rows_and_only_nulls_pass():
    for values in ([], [None]):
        assert [group.to_pylist() for group in JavaRegex("(a)").groups(sliced(values))] == [values, values]
        assert JavaRegex("a").split(sliced(values), 0).to_pylist() == values


def test_only_a_pattern_beyond_re2_can_be_slow_and_it_is_stopped(monkeypatch):
    monkeypatch.setattr(java_regex, "TIMEOUT_S", 0.05)
    texts = sliced(["a" * 5000 + "!"])
    assert JavaRegex("^(a|aa)+$").search(texts).to_pylist() == [False]
    with pytest.raises(TableFault, match="took more than"):
        JavaRegex("^(?=a)(a|aa)+$").search(texts)
