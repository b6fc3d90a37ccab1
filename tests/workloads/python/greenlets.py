"""Two greenlets that take turns, each with a stack of its own."""

from greenlet import greenlet

from workload import burn, warm_up


def first():
    for _ in range(25):
        burn(0.01)
        SECOND.switch()


def second():
    while True:
        burn(0.01)
        FIRST.switch()


FIRST, SECOND = greenlet(first), greenlet(second)
warm_up()
FIRST.switch()
