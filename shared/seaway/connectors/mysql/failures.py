"""Sorts the errors of MySQL and MariaDB by what to do next, and words them with their fix."""

import re

from seaway.errors import BadValue, NeedsOperator, SeawayError, TableFault, Transient

NO_SUCH_TABLE, NO_SUCH_COLUMN, DEFINITION_CHANGED = 1146, 1054, 1412
AFTER_DDL = (NO_SUCH_TABLE, NO_SUCH_COLUMN, DEFINITION_CHANGED, 1049, 1176)  # Or no such database, or index.
ACCESS_DENIED = (1044, 1045, 1142, 1143, 1227)

_CLIENT_CODES = range(2000, 3000)
_TRANSIENT_CODES = {
    *(1021, 1037, 1038, 1040, 1041, 1114, 1135, 1203, 1206, 1226),  # Out of space, memory or connections.
    *(1053, 1152, 1158, 1159, 1160, 1161, 1184, 1317, 1927, 3169, 4031),  # Shut down, killed or cut off.
    *(1020, 1180, 1205, 1213, 1614, 1637, 1969, 3024, 3101, 3572),  # Locks, conflicts and timeouts.
    *(1047, 1290, 1836, 3032),  # Not ready, read-only or offline, as during a failover.
}
_CONSTRAINT_CODES = {1022, 1048, 1062, 1169, 1216, 1217, 1263, 1364, 1451, 1452, 1586, 1761, 1762, 3819}
_VALUE_CODES = {1264, 1265, 1292, 1299, 1300, 1366, 1367, 1406, 1416, 1441, 1526, 1690, 1918, 1977}
_VALUE_CODES |= {3037, 3140, 3141, 3144, 3157, 3548, 3616, 3617, 3643, 3751, 3752, 3854, 3903, 3988}
_MARIADB_CHECK = 4025  # MySQL has this number for something else.
_COLUMN = re.compile(r"[Cc]olumn (?:`.*`\.`(.*)`|'(.*?)')(?: at row \d+| cannot be null|$)")


class Rejected(TableFault):
    """The server has refused a statement on one table."""

    code = 0
    detail = ""
    column = ""  # If the server has named it.


class RejectedValue(Rejected, BadValue):
    """A value does not fit its column."""


class ConstraintViolation(RejectedValue):
    """Applying the same changes one by one, in source order, may still work."""


class Refused(NeedsOperator):
    """The server has refused a statement that concerns no single table."""

    code = 0
    detail = ""


def connection_failure(code: int, detail: str, where: str, user: str, role: str) -> Transient:
    detail = " ".join(detail.split()).rstrip(".")[:500]
    password_fix = f"Correct the user name or password of {user!r}, and check from which hosts it may log in."
    fixes = {
        1040: "Close other connections, or raise max_connections.",
        1044: f"Grant {user!r} rights on that database, or correct its name in the URL.",
        1045: password_fix,
        1049: "Correct the database's name in the URL, or create it.",
        1129: f"Run on the {role}: FLUSH HOSTS; or TRUNCATE performance_schema.host_cache;",
        1130: f"Create an account for {user!r} that may log in from this host.",
        1203: "Close other connections, or raise max_user_connections.",
        1226: f"Raise the limits of the account {user!r}.",
        1698: password_fix,
        2026: f"Turn on TLS on the {role}, or change `ssl-mode` in the URL.",
        3159: "Set `ssl-mode=REQUIRED` in the URL.",
    }
    fix = "Check `ssl-mode` and `ssl-ca` in the URL." if "[SSL" in detail else fixes.get(code)
    if fix is None:
        fix = "Check the host and port, and that the server is up."
        return Transient(f"The {role} at {where} is unreachable: {detail}.", fix)
    return Transient(f"The {role} at {where} refused the connection: {detail}.", fix)


def statement_failure(code: int, detail: str, role: str, table: str | None = None) -> SeawayError:
    """For an error or a warning. One with no code comes from the connection itself."""
    whole = " ".join(detail.split()).rstrip(".")
    detail = whole[:500]
    if not code or code in _CLIENT_CODES:
        return Transient(f"The connection to the {role} broke: {detail}.", f"Check that the {role} is up.")
    if code in _TRANSIENT_CODES:
        return Transient(f"The {role} says: {detail}.", f"If it lasts, check the {role}'s locks and resources.")
    if table is None:
        refusal = Refused(f"The {role} says: {detail}.", "Correct that, then run `seaway resume`.")
        refusal.code, refusal.detail = code, detail
        return refusal
    kind = Rejected
    if role == "target" and (code in _CONSTRAINT_CODES or (code == _MARIADB_CHECK and "CONSTRAINT" in detail)):
        kind = ConstraintViolation
    elif role == "target" and code in _VALUE_CODES:
        kind = RejectedValue
    named = _COLUMN.search(whole)
    column = named[1] or named[2] if named else ""
    where = f"{table}.{column}" if column else table
    fault = kind(f"{where}: the {role} says: {detail}.", "Correct that, then run `seaway resync` on the job.")
    fault.code, fault.detail, fault.column = code, detail, column
    return fault
