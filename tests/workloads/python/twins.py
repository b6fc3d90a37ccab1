"""twins.py SECONDS: like churn.py, but only their lines tell the functions apart."""

import itertools
import sys
import time

from workload import warm_up


def make(blank_lines):
    scope = {"repeat": itertools.repeat}
    exec("def work():\n" + "\n" * blank_lines + "    for _ in repeat(None, 200000): pass", scope)
    return scope.pop("work")


def at_line_2():
    make(0)()


def at_line_40():
    make(38)()


warm_up()
end = time.thread_time() + float(sys.argv[1])
while time.thread_time() < end:
    at_line_2()
    at_line_40()
