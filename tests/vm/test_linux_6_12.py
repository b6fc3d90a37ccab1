"""Each kernel has a file of its own, so that they run side by side."""

from checks.suite import Suite


class TestLinux(Suite):
    kernel = "6.12"
