"""Lives for 20 ms of CPU time after its start."""

import itertools
import time


def brief(end):
    while time.thread_time() < end:
        for _ in itertools.repeat(None, 20000):
            pass


brief(time.thread_time() + 0.02)
