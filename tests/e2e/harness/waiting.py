"""Tests wait for conditions, long enough for an emulated machine."""

import time

DEADLINE_S = 90


def until(condition, what):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + DEADLINE_S
    pause_s = 0.002
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause_s)
        pause_s = min(2 * pause_s, 0.05)
    return value
