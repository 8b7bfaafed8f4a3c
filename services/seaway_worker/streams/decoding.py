"""Decodes a chunk of frames for a pipeline's tables, and the next one while the target is busy with it."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from seaway.changes.batch import ChangeBatch
from seaway.connectors.protocols import LogSource
from seaway.errors import TableFault
from seaway.model.evolution import SchemaChange
from seaway.model.frames import EVERY_TABLE, Frame
from seaway.planner.flows import Flow

Routes = dict[str, list[Flow]]  # By the id of their source table.
Item = ChangeBatch | SchemaChange | TableFault
Decoded = Iterable[tuple[list[Flow], Item]]

_threads = ThreadPoolExecutor(3, "decode")


def frames_for(frames: list[Frame], routes: Routes) -> list[Frame]:
    keys = {*routes, EVERY_TABLE}
    return [frame for frame in frames if not keys.isdisjoint(frame.schemas)]


class Decoder:
    """Routes come by the cut of their copies, which a decoding is for."""

    def __init__(self, source: LogSource) -> None:
        self._source = source
        self._ahead: tuple[list[Frame], dict[str, Routes], Future[Decoded]] | None = None

    def decode(self, frames: list[Frame], routes: dict[str, Routes]) -> Decoded:
        """What was decoded ahead counts only if no table has stopped since, since its schema may be another."""
        ahead, self._ahead = self._ahead, None
        return ahead[2].result() if ahead and ahead[0] is frames and ahead[1] == routes else self._items(frames, routes)

    def decode_ahead(self, frames: list[Frame], routes: dict[str, Routes]) -> None:
        self._ahead = frames, routes, _threads.submit(list, self._items(frames, routes))

    def _items(self, frames: list[Frame], by_cut: dict[str, Routes]) -> Iterator[tuple[list[Flow], Item]]:
        for cut, routes in by_cut.items():
            if wanted := frames_for(frames, routes):
                origins = {origin_id: flows[0].origin for origin_id, flows in routes.items()}
                for origin_id, item in self._source.decode(wanted, origins, dict.fromkeys(routes, cut) if cut else {}):
                    yield routes[origin_id], item
