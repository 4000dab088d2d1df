import time


def wait_for(condition, timeout_s=30):
    """The first true value of condition()."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"still waiting after {timeout_s} s"
        time.sleep(0.01)
    return value
