"""What holds for every kind of test: a skip is a failure, and the totals are the last line."""

import os
import signal
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
os.environ.setdefault("PROFILE_BUILD", str(ROOT / "build"))
# A shell's background job ignores SIGINT, and so would every program that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

pytest_plugins = ["harness.fixtures"]


@pytest.fixture(scope="session")
def build_dir():
    return Path(os.environ["PROFILE_BUILD"])


class Totals:
    """Counts each test once. One that wraps several cases records how many as `cases`."""

    def __init__(self):
        self.passed = {}
        self.failed = set()

    def pytest_collectreport(self, report):
        if not report.passed:
            self.failed.add(report.nodeid)

    def pytest_runtest_logreport(self, report):
        if not report.passed:
            self.failed.add(report.nodeid)
        elif report.when == "call":
            self.passed[report.nodeid] = dict(report.user_properties).get("cases", 1)

    def pytest_sessionfinish(self, session):
        if self.failed and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_unconfigure(self):
        passed = sum(cases for test, cases in self.passed.items() if test not in self.failed)
        print(f"{passed} passed, {len(self.failed)} failed")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # The processes of pytest-xdist report to the first.
        config.pluginmanager.register(Totals())


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"a skip counts as a failure: {report.longrepr}"
