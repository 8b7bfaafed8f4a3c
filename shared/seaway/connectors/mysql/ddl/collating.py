"""The collation that a statement means. A wrong guess within one character set is harmless, and is corrected later."""

from seaway.connectors.mysql.collations import charset_of, modern_name
from seaway.connectors.mysql.ddl.tokens import InDoubt, Tokens

_LANGUAGES = {
    "swedish": "latin1 dec8 swe7",
    "chinese": "big5 gb2312 gbk gb18030",
    "japanese": "ujis sjis cp932 eucjpms",
    "english": "hp8",
    "thai": "tis620",
    "korean": "euckr",
    "turkish": "latin5",
}


class Collating:
    """The clauses CHARACTER SET, COLLATE and BINARY of a column or a table."""

    def __init__(self) -> None:
        self.charset = self.collation = ""
        self.by_bytes = False

    @property
    def is_given(self) -> bool:
        return bool(self.charset or self.collation)

    def read(self, tokens: Tokens) -> bool:
        """Reads one clause, if one comes next."""
        if tokens.take("CHARACTER SET", "CHAR SET", "CHARSET"):
            self.charset = charset_of(tokens.setting())
        elif tokens.take("COLLATE"):
            self.collation = tokens.setting()
        else:
            return False
        if "default" in (self.charset, self.collation):
            raise InDoubt("it took its database's character set")
        return True

    def resolve(self, inherited: str, is_mariadb: bool) -> str:
        if not (self.is_given or inherited):
            raise InDoubt
        charset = self.charset or charset_of(inherited)
        if self.collation.startswith("uca1400"):
            return f"{charset}_{self.collation}"
        if self.collation:
            return modern_name(self.collation)
        if charset == "binary":
            return charset
        if self.by_bytes:
            return f"{charset}_bin"
        if not self.charset:
            return inherited
        if charset == "utf8mb4" and not is_mariadb:
            return "utf8mb4_0900_ai_ci"
        language = next((name for name, charsets in _LANGUAGES.items() if charset in charsets.split()), "general")
        return f"{charset}_{language}_ci"
