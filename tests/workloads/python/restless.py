"""restless.py sorts|throws: does little but enter and leave the interpreter's loop."""

import os
import sys
import time

from workload import warm_up


def key(number):
    return number


def sorts():
    sorted(range(50), key=key)


def catches():
    while True:
        try:
            yield
        except KeyError:
            pass


def delegates():
    yield from catches()


def throws():
    for _ in range(10):
        GENERATOR.throw(KeyError)


GENERATOR = delegates()
next(GENERATOR)
work = globals()[sys.argv[1]]
warm_up()
end = time.thread_time() + 0.5
while time.thread_time() < end:
    for _ in range(100):
        work()
os._exit(0)  # Or the generator would be closed, by no caller.
