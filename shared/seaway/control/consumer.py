"""What faust has no setting for in its aiokafka consumer."""

import asyncio
from typing import Any

from aiokafka.protocol.group import LeaveGroupRequest  # type: ignore[import-untyped]

from seaway.process import hand_over_with

_LOOK_AGAIN_S = 2


def rest_between_fetches(app: Any) -> None:
    """Its fetcher is woken by every answer, yet also looks five times a second."""
    app.consumer._thread._consumer._fetcher._fetcher_timeout = _LOOK_AGAIN_S


def leave_group_on_stop(app: Any) -> None:
    """The others then take its partitions without waiting for a timeout.

    Nothing has to be finished first: the next owner fences this one, and reads what it stored.
    """

    def leave() -> None:
        thread = app.consumer._thread
        asyncio.run_coroutine_threadsafe(_leave(thread._consumer._coordinator), thread.thread_loop).result()

    hand_over_with(leave)


async def _leave(group: Any) -> None:
    # aiokafka has no public way for this, and would keep the place of a member that has an instance's name.
    await group._send_req(LeaveGroupRequest(group.group_id, group.member_id))
