"""churn.py SECONDS: makes, runs and frees functions, whose successors take their addresses.

A function's name and its file's both have its number, and its caller says whether that is even.
"""

import itertools
import sys
import time

from workload import warm_up

SOURCE = """
class Kind{number:07}:
    def work(self):
        for _ in repeat(None, 20000):
            pass
def work{number:07}():
    Kind{number:07}.work(None)
"""


def make(number):
    scope = {"repeat": itertools.repeat}
    exec(compile(SOURCE.format(number=number), f"<made{number:07}>", "exec"), scope)
    return scope


def even(number):
    scope = make(number)
    scope[f"work{number:07}"]()
    scope.clear()


def odd(number):
    scope = make(number)
    scope[f"work{number:07}"]()
    scope.clear()


def churn(numbers, end):
    while time.thread_time() < end:
        even(next(numbers))
        odd(next(numbers))


warm_up()
churn(itertools.count(), time.thread_time() + float(sys.argv[1]))
