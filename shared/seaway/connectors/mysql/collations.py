"""What the name of a collation says."""

_CHARACTER_BYTES = {
    **dict.fromkeys(("big5", "cp932", "euckr", "gb2312", "gbk", "sjis", "ucs2"), 2),
    **dict.fromkeys(("eucjpms", "ujis", "utf8mb3"), 3),
    **dict.fromkeys(("gb18030", "utf16", "utf16le", "utf32", "utf8mb4"), 4),
}


def modern_name(collation: str) -> str:
    """Older servers say `utf8` for `utf8mb3`."""
    return collation.replace("utf8_", "utf8mb3_")


def charset_of(collation: str) -> str:
    charset = collation.partition("_")[0] or "binary"
    return "utf8mb3" if charset == "utf8" else charset


def character_bytes(collation: str) -> int:
    """Of its widest character."""
    return _CHARACTER_BYTES.get(charset_of(collation), 1)
