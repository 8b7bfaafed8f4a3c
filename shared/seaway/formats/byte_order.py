"""The marks with which a text file may name its encoding. The longer of two that begin alike comes first."""

import codecs

_ENCODINGS_BY_MARK = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


def marked_encoding(start: bytes) -> str | None:
    return next((name for mark, name in _ENCODINGS_BY_MARK.items() if start.startswith(mark)), None)
