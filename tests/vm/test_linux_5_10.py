from checks import perf_engine, unprivileged
from checks.suite import Suite


class TestOldLinux(perf_engine.Checks, unprivileged.Checks, Suite):
    kernel = "5.10"
