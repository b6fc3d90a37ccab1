"""What the Python workloads share. They run on every version from 3.8."""

import itertools
import os
import sys
import time


def gate():
    """Under WORKLOAD_GATED, says "ready" and waits for a line, as in workload.h."""
    if os.environ.get("WORKLOAD_GATED"):
        os.write(1, b"ready\n")
        sys.stdin.readline()


def burn(seconds):
    """Uses so much of this thread's CPU time, nearly all of it in this frame."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in itertools.repeat(None, 20000):
            pass


def warm_up():
    """Keeps running until the test has seen that the profiler knows this interpreter."""
    import select

    if os.environ.get("WORKLOAD_GATED"):
        os.write(1, b"ready\n")
        while not select.select([0], [], [], 0.001)[0]:
            burn(0.005)
        sys.stdin.readline()
