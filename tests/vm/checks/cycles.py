"""A hardware counter. The PMU is QEMU's, whose cycles are nanoseconds of the guest's clock."""

from checks.core import START, assert_exact
from harness.tolerance import assert_share

PERIOD = 2_000_000

SCENARIOS = {
    "cycles": f"record cycles -e cycles -c {PERIOD} -U -- split 1",
    "cycles_by_rate": "record cycles_by_rate -e cycles -F 299 -U -- split 0.5",
}


def files(suite, _folder):
    return suite.workloads("split")


class Checks:
    def test_each_overflow_of_a_counter_is_a_whole_stack_of_its_period(self, recordings):
        run = recordings["cycles"]
        main = run.folded.through("main")
        assert run.folded.total == PERIOD * run.stats["samples"]
        assert_exact(main.through("burn_50"), f"{START};burn_50")
        assert_share(main.through("burn_50").total // PERIOD, main.total // PERIOD, 0.5, 0.1)

    def test_at_a_rate_a_sample_weighs_the_period_that_the_kernel_chose(self, recordings):
        run = recordings["cycles_by_rate"]
        assert 0.5e9 / 4 < run.folded.through("main").total < 0.5e9 * 4
