"""nmd's reply to a shrink waits for rmd to hear of it, but not for long."""

import os
import signal
import time

LONGEST_HOLD_S = 0.09  # a little under nmd's, whose clock counts whole milliseconds


def test_rmd_knows_of_a_shrink_by_its_reply(cluster, master):
    container = master.run_idle(1024)
    for _ in range(100):
        began = time.monotonic()
        master.shrink(container, 256)
        if time.monotonic() - began >= LONGEST_HOLD_S:
            cluster.await_charge(256)
        master.grow(container, 512)
        master.grow(container, 1024)


def test_silent_rmd_holds_the_reply_only_for_a_moment(cluster, master):
    container = master.run_idle(1024)
    os.kill(cluster.pids["rmd"], signal.SIGSTOP)
    try:
        began = time.monotonic()
        master.shrink(container, 256)
        assert time.monotonic() - began >= LONGEST_HOLD_S
    finally:
        os.kill(cluster.pids["rmd"], signal.SIGCONT)
    cluster.await_charge(256)
