"""split.py SECONDS: three functions that take 50, 30 and 20% of the time."""

import itertools
import sys
import time

from workload import warm_up


class Cart:
    def total(self, size):
        for _ in itertools.repeat(None, 5 * size):
            size * 3


def tax(size):
    for _ in itertools.repeat(None, 3 * size):
        size * 3


def ship(size):
    for _ in itertools.repeat(None, 2 * size):
        size * 3


def main(end):
    size = 9973
    while time.thread_time() < end:
        size = 5000 + size * 75 % 9973  # Rounds of one length could keep step with the ticks.
        Cart().total(size)
        tax(size)
        ship(size)


warm_up()
main(time.thread_time() + float(sys.argv[1]))
