"""QEMU counts instructions only on one CPU, while its clock takes each for a nanosecond."""

import pytest

from checks.core import START, assert_exact
from harness.tolerance import assert_share

# QEMU may notice an overflow only at the next system call, so a period must span several.
PERIOD, SECONDS = 4_000_000, 1

SCENARIOS = {
    "instructions": f"record instructions -e instructions -c {PERIOD} -U -- split {SECONDS}",
}


def files(suite, _folder):
    return suite.workloads("split")


class Checks:
    cpus = 1

    def test_instructions_add_up_to_what_the_clock_has_counted(self, recordings):
        main = recordings["instructions"].folded.through("main")
        print(main.total, "instructions")
        assert main.total == pytest.approx(SECONDS * 1e9, rel=0.1)
        assert_exact(main.through("burn_50"), f"{START};burn_50")
        assert_share(main.through("burn_50").total // PERIOD, main.total // PERIOD, 0.5)
