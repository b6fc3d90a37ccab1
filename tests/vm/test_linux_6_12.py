"""Each kernel has a file of its own, so that they run side by side."""

from checks import core, harm, machine, memory_limit, python, restrictions
from checks.suite import Suite


class TestLinux(core.Checks, python.Checks, machine.Checks, memory_limit.Checks, harm.Checks,
                restrictions.Checks, Suite):
    kernel = "6.12"
