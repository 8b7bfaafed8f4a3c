"""Runs a plug-in's code in a process of its own first, since a crash or a hang there harms nobody."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Hashable

from seaway.errors import BadInput

TIMEOUT_S = 20
_REMEMBERED_S = 600  # A crash or a hang, since its cause may lie outside the plug-in.
_MAX_VERDICTS = 1024
_RETURNED, _RAISED = 90, 91  # Exit codes that a plug-in is unlikely to use.

_verdicts: dict[Hashable, tuple[int | None, float]] = {}  # The exit code, and when it came.
_recording = threading.Lock()


def try_out(key: Hashable, title: str, work: Callable[[], object]) -> bool:
    """Once for each key. Returns False if the work raised an exception, which is safe to repeat in this process."""
    code, at = _verdicts.get(key, (None, -float("inf")))
    if code not in (_RETURNED, _RAISED) and time.monotonic() - at > _REMEMBERED_S:
        code = _exit_code(work)
        with _recording:
            _verdicts[key] = code, time.monotonic()
            if len(_verdicts) > _MAX_VERDICTS:
                del _verdicts[next(iter(_verdicts))]
    if code is None:
        raise hanging(title)
    if code not in (_RETURNED, _RAISED):
        how = f"signal {-code}" if code < 0 else f"exit code {code}"
        raise BadInput(f"{title} ends its process, with {how}, when it is imported or built.", "Correct the plug-in.")
    return code == _RETURNED


def hanging(title: str) -> BadInput:
    return BadInput(
        f"{title} hangs, or takes too long, when it is imported or built.",
        "Move slow work, such as connecting, into the methods that read or write.",
    )


def _exit_code(work: Callable[[], object]) -> int | None:
    try:
        return subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps(work),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            timeout=TIMEOUT_S,
        ).returncode
    except subprocess.TimeoutExpired:
        return None


if __name__ == "__main__":
    signal.alarm(2 * TIMEOUT_S)  # In case the parent is killed.
    try:
        pickle.load(sys.stdin.buffer)()
    except BaseException:
        os._exit(_RAISED)
    os._exit(_RETURNED)  # Without waiting for the plug-in's threads.
