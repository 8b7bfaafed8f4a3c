import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor


@contextlib.contextmanager
def repeating(action, pause_s=0.01):
    """Calls `action` again and again while the block runs, and once after it. Yields the list of its results."""
    done, results = threading.Event(), []

    def work():
        while not done.wait(pause_s):
            results.append(action())
        results.append(action())

    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work)
        try:
            yield results
        finally:
            done.set()
        working.result()
