import contextlib

import psutil

from seaway.runtime.processes import has_ended


def tree(pid):
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def signal_all(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def survivors(processes):
    return [process for process in processes if not has_ended(process)]


def local_ports(process):
    try:
        return {connection.laddr.port for connection in process.net_connections("tcp")}
    except psutil.NoSuchProcess:
        return set()


def listeners(processes):
    return {
        tuple(connection.laddr)
        for process in survivors(processes)
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
