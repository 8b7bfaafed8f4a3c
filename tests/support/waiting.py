import time


def wait_for(condition, timeout_s=90):
    """Looks ever less often, since each look takes time from what it waits for."""
    started = time.monotonic()
    while not (result := condition()):
        waited_s = time.monotonic() - started
        assert waited_s < timeout_s, "the state was not reached in time"
        time.sleep(min(0.02 + waited_s / 20, 0.3))
    return result
