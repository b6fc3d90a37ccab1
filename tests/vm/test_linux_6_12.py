"""Each kernel has a file of its own, so that they run side by side."""

from checks import core, python
from checks.suite import Suite


class TestLinux(core.Checks, python.Checks, Suite):
    kernel = "6.12"
