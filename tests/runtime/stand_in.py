"""A service that, like the worker, has a descendant outside its process group. It leaves traces in the home."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

home = Path(os.environ["SEAWAY_HOME"])
host, port = (home / "broker.address").read_text().split(":")


def leave(*_):
    socket.create_connection((host, int(port))).close()
    (home / "stopped-before-the-broker").touch()
    sys.exit()


signal.signal(signal.SIGTERM, signal.SIG_IGN if "stubborn" in sys.argv else leave)
subprocess.Popen([sys.executable, "-c", "import signal; signal.pause()"], start_new_session=True)
print("instance", os.environ["SEAWAY_INSTANCE"])
Path(os.environ["SEAWAY_READY_FILE"]).touch()
while True:
    signal.pause()
