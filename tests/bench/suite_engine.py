"""The perf engine, beside perf's own way of copying stacks and unwinding them later."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import workloads
from contest import Contest, in_turn
from samplers import PERF_DEEP, PERF_DWARF, Workload
from table import MEGABYTES, PERCENT, SECONDS, Row, at_least, at_most
from workloads import BUILT, SOURCES, program

DURATION = 10


@contextmanager
def new_cgroup() -> Iterator[Path]:
    mount = subprocess.check_output(
        ["findmnt", "--noheadings", "--first-only", "-t", "cgroup2", "-o", "TARGET"], text=True)
    own = Path("/proc/self/cgroup").read_text().split("0::/")[-1]
    folder = Path(mount.strip(), own.strip(), f"profile-bench-{os.getpid()}")
    folder.mkdir()
    try:
        yield folder
    finally:
        folder.rmdir()


def compare(title: str, workload: Workload, frequency: int, runs: int) -> Iterator[Row]:
    with new_cgroup() as cgroup:
        contest = Contest(workload, frequency, DURATION, judge_stacks=True, cgroup=cgroup).hold(
            [*in_turn(runs, [PERF_DWARF]), PERF_DEEP])
    whole = contest.figure(PERF_DWARF, lambda run: run.whole, PERCENT)
    cpu = contest.figure(PERF_DWARF, lambda run: run.cpu_seconds, SECONDS)
    memory = contest.figure(PERF_DWARF, lambda run: run.memory_bytes, MEGABYTES)
    yield from contest.rows(f"{title}, {frequency} Hz: whole", lambda run: run.whole, PERCENT,
                            at_least(whole.median))
    yield from contest.rows("  CPU", lambda run: run.cpu_seconds, SECONDS, at_most(cpu.median / 2))
    yield from contest.rows("  memory", lambda run: run.memory_bytes, MEGABYTES,
                            at_most(memory.median / 2))
    yield from contest.failure_rows()


PYTHON = partial(program, "/usr/bin/python3", SOURCES / "words.py")
PARTS = {
    "python": partial(compare, "python3", PYTHON, 99),
    "python-fast": partial(compare, "python3", PYTHON, 999),
    "xz": partial(compare, "xz -T2", workloads.xz, 999),
    "go": partial(compare, "Go", partial(program, BUILT / "words-go"), 999),
}
