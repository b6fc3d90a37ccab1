"""Counts and shares are right, and every sample is accounted for."""

import math

import pytest

from harness.folded import is_named
from harness.profiler import RATE
from harness.programs import workload
from harness.tolerance import assert_cpu_time, assert_samples


def test_shares_and_total_match_the_cpu_time(profiler):
    seconds, rate = 2, 2999  # Enough samples to make 3 points 4.5 standard deviations.
    folded = profiler.record("--", workload("split"), seconds, rate=rate).folded

    assert_cpu_time(folded.total / rate, seconds, 0.05 * seconds)
    for percent in (50, 30, 20):
        count = folded.under("split").ending("main", f"burn_{percent}").total
        assert 100 * count / folded.total == pytest.approx(percent, abs=3)


def test_default_rate_is_99_hz(profiler):
    run = profiler.run("-f", "--", workload("spin"), 1)

    assert_samples(sum(int(line.split()[-1]) for line in run.stdout.splitlines()), 1, 99)


def test_processes_that_are_gone_by_the_end_are_named(profiler, build):
    # Static, because Debian strips the dynamic linker, where a short life spends about 1%.
    program = build("brief", "spin.c", "-static")
    script = f"yes 0.02 | head -n 200 | xargs -n 1 -P 2 {program}"
    folded = profiler.record("--", "sh", "-c", script).folded.under("brief")

    assert folded.where(lambda stack: is_named(stack[-1])).total >= 0.99 * folded.total
    assert_samples(folded.ending("main", "work").total, 200 * 0.02, RATE)


def test_small_count_table_loses_none_of_16384_stacks(profiler):
    seconds, rate, stacks = 3, 4999, 16384
    run = profiler.record("--stack-storage-size", 256, "--", workload("many_stacks"), seconds,
                          rate=rate)

    assert run.stats["lost"] == 0
    assert_samples(run.folded.total, seconds, rate)
    paths = run.folded.where(lambda stack: stack[-1] == "leaf" and stack[-16:-15] == ("main",))
    assert paths.total >= 0.9 * run.folded.total
    assert {frame for stack in paths for frame in stack[-15:-1]} == {"left", "right"}
    # So many different values turn up in that many random draws.
    expected = stacks * (1 - math.exp(-paths.total / stacks))
    assert len({stack[-15:] for stack in paths}) == pytest.approx(expected, rel=0.05)


def test_steady_workload_is_counted_in_the_kernel(profiler, host):
    target = host.start_gated(workload("split"), 1.5)
    run = profiler.attach("-p", target.pid, rate=2999)
    target.finish()
    stats = run.wait().stats

    assert_samples(stats["samples"], 1.5, 2999)
    # How many are handed over before the kernel has the tables depends on the machine's load.
    assert stats["unwound_in_kernel"] > stats["samples"] / 2
    assert 0 < stats["samples_sent"] - stats["unwound_in_user"] < 0.05 * stats["unwound_in_kernel"]


def test_deep_stack_has_exactly_its_frames(profiler):
    folded = profiler.record("--", workload("recursion"), 300, 0.2).folded

    assert_samples(folded.ending("main", *["descend"] * 300, "bottom").total, 0.2, RATE)
    assert "[truncated]" not in folded.frames


def test_stack_beyond_max_depth_is_marked_truncated(profiler):
    folded = profiler.record("--max-depth", 20, "--", workload("recursion"), 50, 0.2).folded

    in_bottom = folded.ending("bottom")
    assert list(in_bottom) == [("recursion", "[truncated]", *["descend"] * 19, "bottom")]
    assert_samples(in_bottom.total, 0.2, RATE)
