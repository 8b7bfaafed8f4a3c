"""Becomes the broker, once the controller has forgotten the broker's previous life.

Kafka 4.4 takes a partition with no leader for a deleted one, and completes a transaction without writing its marker
there: records whose commit was acknowledged then stay unreadable. A lone broker meets this whenever it is fenced while
its transaction coordinator runs, as it is soon after every crash. So the old registration is removed first, by a
controller with no broker beside it, and the broker's settings see to it that a live one is never fenced.
"""

import os
import socket
import struct
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from seaway.runtime.ports import LOOPBACK

NODE_ID = 1

_UNREGISTER_BROKER = 64
_DONE = (0, 102)  # No error, or BROKER_ID_NOT_REGISTERED.
_TIMEOUT_S = 120


def main(controller_port: int, java: list[str]) -> None:
    """Runs in the broker's folder."""
    if any(Path("data/__cluster_metadata-0").glob("*.log")):
        deadline = time.monotonic() + _TIMEOUT_S
        with subprocess.Popen([*java, "kafka.Kafka", "controller.properties"]) as controller:
            try:
                while not _unregister(controller_port):
                    if controller.poll() is not None or time.monotonic() > deadline:
                        sys.exit("Kafka's controller did not start.")
                    time.sleep(0.05)
            finally:
                controller.kill()  # It answers only once the change is on disk.
    os.execv(java[0], [*java, "kafka.Kafka", "server.properties"])


def _unregister(port: int) -> bool:
    # By hand, since librdkafka neither has this request nor talks to controllers.
    request = struct.pack(">hhihBiB", _UNREGISTER_BROKER, 0, 1, 0, 0, NODE_ID, 0)
    with suppress(OSError, struct.error), socket.create_connection((LOOPBACK, port), timeout=10) as connection:
        connection.sendall(struct.pack(">i", len(request)) + request)
        with connection.makefile("rb") as response:
            _size, _correlation_id, _tags, _throttle_ms, error = struct.unpack(">iiBih", response.read(15))
        return error in _DONE
    return False


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
