import time

import psutil

from seaway.runtime.processes import has_ended


def wait_for(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the state was not reached in time"
        time.sleep(0.02)
    return result


def tree(pid):
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def survivors(processes):
    return [process for process in processes if not has_ended(process)]


def listeners(processes):
    return {
        tuple(connection.laddr)
        for process in survivors(processes)
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
