"""recursion.py DEPTH SECONDS: burns below so many frames of two functions that take turns."""

import sys

from workload import burn, warm_up


def ping(depth):
    return pong(depth - 1) if depth > 1 else burn(float(sys.argv[2]))


def pong(depth):
    return ping(depth - 1) if depth > 1 else burn(float(sys.argv[2]))


sys.setrecursionlimit(10000)
warm_up()
ping(int(sys.argv[1]))
