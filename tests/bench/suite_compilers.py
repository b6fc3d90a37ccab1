"""Compilers, whose libraries are among the largest files that a first run has to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from contest import COLD, WARM, Contest, Quantity
from measure import scratch_folder
from samplers import Workload
from table import MEGABYTES, PERCENT, SECONDS, Figure, Row, Unit, at_least, at_most
from workloads import SOURCES, Command, rustc

FREQUENCY = 999


@contextmanager
def clang() -> Iterator[Command]:
    """Debian's, whose code is in two stripped libraries."""
    loop = 'for _ in $(seq 4); do /usr/bin/clang++ -O2 -c -o "$0" "$1" || exit; done'
    with scratch_folder() as folder:
        yield Command(["sh", "-c", loop, str(folder / "words.o"), str(SOURCES / "words.cc")])


def compiler(title: str, workload: Workload, runs: int) -> Iterator[Row]:
    """A contest has one cache, so each cold run takes a contest of its own."""
    contests = [Contest(workload, FREQUENCY, judge_stacks=True).hold([COLD, WARM])
                for _ in range(runs)]

    def figure(cache: str, quantity: Quantity, unit: Unit) -> Figure:
        return Figure((contest.figure(cache, quantity, unit).median for contest in contests), unit)

    yield Row(f"{title}: memory, cold", figure(COLD, lambda run: run.memory_bytes, MEGABYTES),
              at_most(128e6))
    yield Row("    warm", figure(WARM, lambda run: run.memory_bytes, MEGABYTES))
    yield Row("  own CPU, cold", figure(COLD, lambda run: run.cpu_seconds, SECONDS))
    yield Row("    warm", figure(WARM, lambda run: run.cpu_seconds, SECONDS))
    yield Row("  whole, cold", figure(COLD, lambda run: run.whole, PERCENT), at_least(0.99))
    yield Row("    warm", figure(WARM, lambda run: run.whole, PERCENT), at_least(0.99))


PARTS = {"rustc": partial(compiler, "rustc", rustc), "clang": partial(compiler, "clang++", clang)}
