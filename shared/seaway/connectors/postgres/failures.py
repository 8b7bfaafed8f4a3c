"""Sorts PostgreSQL's errors by what to do next, and words them with their fix."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from seaway.errors import BadValue, NeedsOperator, SeawayError, TableFault, Transient

# Connection, transaction rollback, resources, operator intervention, system error.
_TRANSIENT_CLASSES = ("08", "40", "53", "57", "58")
# Lock not available, object in use.
_TRANSIENT_CODES = ("55P03", "55006")
# A standby that is not yet promoted, unless a user's query has tried to write.
_READ_ONLY = "25006"
# Data, integrity, a row too large for an index, a trigger's own error.
_OF_ONE_ROW = ("22", "23", "54000", "P0001")


@dataclass(frozen=True)
class CopyPlace:
    """Where a COPY was when it failed."""

    line: int
    column: str

    @classmethod
    def of(cls, context: str | None, column: str | None) -> "CopyPlace | None":
        found = re.search(r'(?m)^COPY .*?, line (\d+)(?:, column (.*?)(?:: ".*|: null input)?$)?', context or "")
        return cls(int(found[1]), found[2] or column or "") if found else None


class Rejected(TableFault):
    """The server has refused a statement on one table."""

    code = detail = ""
    message = table = column = constraint = ""  # As the server gives them, if it does.
    place: CopyPlace | None = None


class RejectedValue(Rejected, BadValue):
    """One of the rows is the cause."""


class ConstraintViolation(RejectedValue):
    """Applying the same changes one by one, in source order, may still work."""


def connection_failure(error: Exception, parameters: Mapping[str, str], role: str) -> Transient:
    where = f"{parameters['host']}:{parameters['port']}"
    user, database = parameters["user"], parameters["dbname"]
    detail = " ".join(str(error).split("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").split()).rstrip(".")
    fixes = {
        "password": f"Correct the user name or password of {user!r}.",
        "pg_hba.conf": f"Allow {user!r} from this host in the {role}'s pg_hba.conf.",
        f'database "{database}" does not exist': "Correct the database's name in the URL, or create it.",
        "does not exist": "Correct the user name in the URL.",
        "max_wal_senders": "Raise max_wal_senders and restart the server.",
        "wal sender": f'Run: ALTER ROLE "{user}" REPLICATION;',
        "walsender": f'Run: ALTER ROLE "{user}" REPLICATION;',
        "permission denied": f'Run: GRANT CONNECT ON DATABASE "{database}" TO "{user}";',
        "too many": "Close other connections, or raise the limit.",
    }
    fix = next((fix for hint, fix in fixes.items() if hint.lower() in detail.lower()), None)
    if fix is None:
        fix = "Check the host and port, and that the server is up."
        return Transient(f"The {role} at {where} is unreachable: {detail}.", fix)
    return Transient(f"The {role} at {where} refused the connection: {detail}.", fix)


def statement_failure(
    code: str | None, detail: str, role: str, table: str | None = None, place: CopyPlace | None = None
) -> SeawayError:
    """An error with no code comes from the connection itself."""
    detail = " ".join(detail.split()).rstrip(".")[:500]
    if not code:
        return Transient(f"The connection to the {role} broke: {detail}.", f"Check that the {role} is up.")
    is_standby = code == _READ_ONLY and not (role == "source" and table)
    if code.startswith(_TRANSIENT_CLASSES) or code in _TRANSIENT_CODES or is_standby:
        return Transient(f"The {role} says: {detail}.", f"If it lasts, check the {role}'s locks and resources.")
    if table is None:
        return NeedsOperator(f"The {role} says: {detail}.", "Correct that, then run `seaway resume`.")
    kind: type[Rejected] = Rejected
    if role == "target" and code.startswith(_OF_ONE_ROW):
        kind = ConstraintViolation if code.startswith("23") else RejectedValue
    where = f"{table}.{place.column}" if place and place.column else table
    fault = kind(f"{where}: the {role} says: {detail}.", "Correct that, then run `seaway resync` on the job.")
    fault.code, fault.detail, fault.place = code, detail, place
    return fault
