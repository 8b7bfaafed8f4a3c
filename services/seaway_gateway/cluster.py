"""How the routes reach the cluster."""

import asyncio
import threading
import time
from typing import Annotated

from fastapi import Depends, Request

from seaway.client import Client
from seaway.errors import BadInput, SeawayError
from seaway.members import ClusterMember
from seaway.model.public import Event
from seaway.monitor.board import Entry
from seaway.monitor.watching import Monitor
from seaway.settings import Settings

_COMMAND_TIMEOUT_S = 30
_EFFECT_TIMEOUT_S = 5
_NEWCOMER_S = 0.3  # A job that another gateway has just started may not have arrived here yet.
_MEMBERS_AGE_S, _MEMBERS_TIMEOUT_S = 5, 10


class NotFound(BadInput):
    pass


class Cluster:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.monitor = settings, Monitor(settings)
        self.board = self.monitor.board
        self.naming = threading.Lock()  # From choosing a job's name until the board shows it.
        self._members: tuple[float, list[ClusterMember] | SeawayError] = -_MEMBERS_AGE_S, []
        self._asking_for_members = threading.Lock()

    def client(self, timeout_s: float = _COMMAND_TIMEOUT_S) -> Client:
        """One for each request, so that a command which Kafka did not take is not sent later by surprise."""
        return Client(self.settings, timeout_s)

    def shown(self, reply: Event, may_vanish: bool = False) -> Event:
        self.board.await_effect(reply, _EFFECT_TIMEOUT_S, may_vanish)
        return reply

    async def find(self, job: str | int) -> Entry | None:
        if not (entry := self.board.find(job)):
            await asyncio.sleep(_NEWCOMER_S)
        return entry or self.board.find(job)

    def members(self) -> list[ClusterMember]:
        """Many callers share one look, and its failure."""
        with self._asking_for_members:
            if time.monotonic() - self._members[0] > _MEMBERS_AGE_S:
                found: list[ClusterMember] | SeawayError
                try:
                    found = self.client(_MEMBERS_TIMEOUT_S).members()
                except SeawayError as error:
                    found = error
                self._members = time.monotonic(), found
            found = self._members[1]
        if isinstance(found, SeawayError):
            raise type(found)(found.cause, found.fix)
        return found

    def forget_members(self) -> None:
        with self._asking_for_members:
            self._members = -_MEMBERS_AGE_S, []


async def _cluster(request: Request) -> Cluster:
    cluster: Cluster = request.app.state.cluster
    return cluster


TheCluster = Annotated[Cluster, Depends(_cluster)]
