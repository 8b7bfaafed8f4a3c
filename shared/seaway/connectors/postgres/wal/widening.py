"""Which changes of a column's type keep every value, going by the types as the log names them."""

import math

_INT2, _INT4, _INT8, _NUMERIC, _TEXT, _VARCHAR, _UUID = 21, 23, 20, 1700, 25, 1043, 2950
_INTEGER_DIGITS = {_INT2: 5, _INT4: 10, _INT8: 19}
# Their modifier is a limit, and a higher one changes nothing: varchar, varbit, and times and timestamps.
_LIMITED = (_VARCHAR, 1562, 1083, 1266, 1114, 1184)
# A column can only go from one of these groups to another by a rewrite.
_STORED_ALIKE = (
    *((oid,) for oid in (16, 17, _INT2, _INT4, _INT8, 700, 701, 1082, _NUMERIC, _UUID, 3802)),
    (_TEXT, _VARCHAR, 1042),
    (1114, 1184),
)
_GROUPS = {oid: group for group in _STORED_ALIKE for oid in group}
_NO_MODIFIER = -1


def is_lossless(before: str, after: str, rewritten: bool) -> bool:
    """`rewritten` is for a rewrite that is known to have been the plain conversion."""
    (old, old_modifier), (new, new_modifier) = _parts(before), _parts(after)
    if before == after:
        return True
    if old == new and old in _LIMITED:
        return _NO_MODIFIER < old_modifier < new_modifier or new_modifier == _NO_MODIFIER
    if new in (_TEXT, _VARCHAR) and new_modifier == _NO_MODIFIER:
        return old in (_TEXT, _VARCHAR) or (rewritten and old in (*_INTEGER_DIGITS, _NUMERIC, _UUID))
    if old in _INTEGER_DIGITS and new in _INTEGER_DIGITS:
        return rewritten and _INTEGER_DIGITS[old] < _INTEGER_DIGITS[new]
    if new == _NUMERIC and (old == _NUMERIC or (rewritten and old in _INTEGER_DIGITS)):
        whole, scale = _digits(old_modifier) if old == _NUMERIC else (_INTEGER_DIGITS[old], 0)
        new_whole, new_scale = _digits(new_modifier)
        # More decimals would give each value another text, which a hash or a text column would tell apart.
        return new_modifier == _NO_MODIFIER or (whole <= new_whole and scale == new_scale)
    return False


def needs_rewrite(before: str, after: str) -> bool:
    """False where that is not known."""
    old, new = (_GROUPS.get(_parts(log_type)[0]) for log_type in (before, after))
    return bool(old and new and old != new)


def _parts(log_type: str) -> tuple[int, int]:
    oid, modifier = log_type.split(":")
    return int(oid), int(modifier)


def _digits(modifier: int) -> tuple[float, float]:
    """Before and after the point."""
    if modifier == _NO_MODIFIER:
        return math.inf, math.inf
    precision, scale = (modifier - 4) >> 16, (((modifier - 4) & 0x7FF) ^ 0x400) - 0x400
    return precision - scale, scale
