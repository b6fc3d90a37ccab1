"""How far a sampled figure may be from the truth.

Timer samples spread less than independent ones would, so these bounds are on the safe side.
"""

import math
import os
from pathlib import Path

SIGMAS = 4.5  # Independent samples would exceed this once in 150,000 times.


class Steal:
    """The time that a hypervisor takes from all our CPUs.

    A thread's CPU clock leaves it out, but the timer runs on. So short thefts add samples to the
    CPU time, and a long one, which costs ticks, makes the samples fall short of the wall time.
    """

    def __init__(self):
        self.restart()

    @staticmethod
    def _since_boot():
        return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")

    def restart(self):
        self._before = self._since_boot()

    @property
    def seconds(self):
        return self._since_boot() - self._before


STEAL_IN_TEST = Steal()  # conftest.py restarts it


def assert_cpu_time(sampled_seconds, cpu_seconds, margin, surplus=0):
    """Samples that stand for `sampled_seconds` are those of a thread that used `cpu_seconds`."""
    least, most = cpu_seconds - margin, cpu_seconds + margin + surplus + STEAL_IN_TEST.seconds
    assert least <= sampled_seconds <= most, \
        f"samples for {sampled_seconds:.3f} s, not {least:.3f} to {most:.3f} s"


def sampling_margin(cpu_seconds, rate, slack=0.1):
    """In seconds. `slack` allows for late ticks."""
    return SIGMAS * math.sqrt(cpu_seconds / rate) + slack * cpu_seconds


def assert_samples(count, cpu_seconds, rate, slack=0.1, surplus=0):
    """`count` is what `cpu_seconds`, and up to `surplus` seconds more, give at `rate`."""
    assert_cpu_time(count / rate, cpu_seconds, sampling_margin(cpu_seconds, rate, slack), surplus)


def assert_share(count, total, share, slack=0.02):
    """`count` out of `total` samples is `share` of them."""
    assert total > 0
    margin = SIGMAS * math.sqrt(share * (1 - share) / total) + slack
    assert abs(count / total - share) <= margin, f"{count}/{total}, not {share} +- {margin:.3f}"


def assert_same_share(count_a, total_a, count_b, total_b, slack=0.01):
    """Two samplers of the same work found the same share."""
    pooled = (count_a + count_b) / (total_a + total_b)
    margin = SIGMAS * math.sqrt(pooled * (1 - pooled) * (1 / total_a + 1 / total_b)) + slack
    assert abs(count_a / total_a - count_b / total_b) <= margin
