"""What a primary knows of the standbys that could take over. One needs a physical slot to get copies of ours."""

import re
import time

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.wal.horizon import flush
from seaway.errors import Transient

PATIENCE_S = 30.0
_PHYSICAL = "FROM pg_replication_slots WHERE slot_type = 'physical'"
_OURS = "FROM pg_replication_slots WHERE database = current_database() AND slot_name ~ '^seaway_'"
_NAMES = re.compile(r'[\w"]+(\s*,\s*[\w"]+)*')


def check_standbys(connection: Connection) -> bool:
    """Returns whether there are any. Raises while the server holds back its log for one that is away."""
    awaited, slots = connection.row(
        f"""SELECT coalesce(current_setting('synchronized_standby_slots', true), ''),
            (SELECT json_object_agg(slot_name, active) {_PHYSICAL})"""
    )
    names = re.findall(r"\w+", awaited.lower()) if _NAMES.fullmatch(awaited.strip()) else []
    if away := [name for name in names if not (slots or {}).get(name)]:
        raise Transient(
            f"The source holds back its changes for a standby that is not connected, on the slot {away[0]}.",
            "Start that standby, or take its slot out of synchronized_standby_slots and reload the source's settings.",
        )
    return bool(slots)


def outwait_loss(connection: Connection) -> None:
    """Returns once no failover can take back unnoticed what has been read so far.

    That is when every standby has it, or else the cache, since capture refuses a server that lacks any of the cache.
    """
    has_standbys, seen = connection.row(f"SELECT EXISTS (SELECT {_PHYSICAL}), pg_current_wal_insert_lsn()::text")
    if not has_standbys:
        return
    flush(connection)
    lsn, began = sql.literal(seen), time.monotonic()
    while not connection.value(
        f"""SELECT (SELECT bool_and(restart_lsn >= {lsn}) IS NOT FALSE {_PHYSICAL})
            OR (SELECT bool_and(confirmed_flush_lsn >= {lsn}) {_OURS} AND wal_status <> 'lost')"""
    ):
        if (waited_s := time.monotonic() - began) > PATIENCE_S:
            raise Transient(
                "A copy waits for the source's standbys, or for capture, to catch up, so that a failover is safe.",
                "Wait, or drop the slots in pg_replication_slots that nothing uses any more.",
            )
        time.sleep(min(0.002 + waited_s / 10, 0.1))
