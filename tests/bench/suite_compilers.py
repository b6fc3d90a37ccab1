"""Compilers, whose libraries are among the largest files that a first run has to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from contest import COLD, WARM, Contest
from measure import scratch_folder
from samplers import Workload
from table import MEGABYTES, PERCENT, SECONDS, Row, at_least, at_most
from workloads import SOURCES, Command, rustc

FREQUENCY = 999
WHOLE = at_least(0.99)


@contextmanager
def clang() -> Iterator[Command]:
    """Debian's, whose code is in two stripped libraries."""
    loop = 'for _ in $(seq 4); do /usr/bin/clang++ -O2 -c -o "$0" "$1" || exit; done'
    with scratch_folder() as folder:
        yield Command(["sh", "-c", loop, str(folder / "words.o"), str(SOURCES / "words.cc")])


def compiler(title: str, workload: Workload, runs: int) -> Iterator[Row]:
    contest = Contest(workload, FREQUENCY, judge_stacks=True).hold([COLD, WARM] * runs)
    yield from contest.rows(f"{title}: memory", lambda run: run.memory_bytes, MEGABYTES,
                            cold_target=at_most(128e6))
    yield from contest.rows("  own CPU", lambda run: run.cpu_seconds, SECONDS)
    yield from contest.rows("  whole", lambda run: run.whole, PERCENT, WHOLE, WHOLE)


PARTS = {"rustc": partial(compiler, "rustc", rustc), "clang": partial(compiler, "clang++", clang)}
