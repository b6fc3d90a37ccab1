"""Builds, whose processes are many and end soon after their first sample: cost and stacks."""

from collections.abc import Iterator, Sequence
from functools import partial

from contest import BPFTRACE, COLD, NOBODY, WARM, Contest, Run, in_turn
from samplers import PERF_DWARF, PERF_MODES
from table import COUNT, MEGABYTES, PERCENT, SECONDS, Figure, Row, at_least, at_most
from ticks import floor_seconds
from workloads import COMPILES, compile_loop, linux_build

FREQUENCY = 999
WHOLE = at_least(0.98)


def compiles(runs: int) -> Iterator[Row]:
    contest = Contest(compile_loop, FREQUENCY, judge_stacks=True)
    contest.hold(in_turn(runs, [*PERF_MODES, BPFTRACE]))
    cpu = contest.figure(PERF_DWARF, lambda run: run.cpu_seconds, SECONDS).median
    rss = contest.figure(PERF_DWARF, lambda run: run.peak_rss_bytes, MEGABYTES).median
    yield from contest.rows(f"{COMPILES} short compiles: own CPU", lambda run: run.cpu_seconds,
                            SECONDS, at_most(cpu / 4))
    yield from contest.rows("  peak RSS", lambda run: run.peak_rss_bytes, MEGABYTES,
                            at_most(rss / 3))
    yield from contest.rows("  memory", lambda run: run.memory_bytes, MEGABYTES)
    yield from _stack_rows(contest)


def linux(runs: int, goals: Sequence[str] = ("mm/", "kernel/sched/")) -> Iterator[Row]:
    """A build is long, so each perf sees one, and bpftrace, which no target needs, sees none."""
    pair = [NOBODY, WARM]
    contest = Contest(partial(linux_build, *goals), FREQUENCY, judge_stacks=True)
    contest.hold([COLD, *pair, *PERF_MODES, *pair[::-1] * ((runs - 1) // 2)])
    report = contest.runs[PERF_DWARF][0].steps[-1] if PERF_DWARF in contest.runs else None
    yield from contest.rows(f"Linux 6.1, make -j2 {' '.join(goals)}: exit to report",
                            lambda run: run.report_seconds, SECONDS,
                            at_most(report.wall_seconds / 10) if report else None)
    if report:
        yield Row("    perf report alone, with DWARF", Figure([report.wall_seconds], SECONDS))
    yield from contest.rows("  memory", lambda run: run.memory_bytes, MEGABYTES,
                            at_most(report.memory_bytes / 10) if report else None, at_most(128e6))
    yield from contest.rows("  own CPU", lambda run: run.cpu_seconds, SECONDS)
    yield from _slowdown_rows(contest)
    yield from _stack_rows(contest)


def whole_linux(_runs: int, goal: str = "bzImage", warm_up: str = "init/main.o") -> Iterator[Row]:
    """The report is the summary. "Whole" is our own count, which linux() checks by name."""
    goals = iter([warm_up, goal])
    contest = Contest(lambda: linux_build(next(goals)), FREQUENCY)
    run, = contest.hold([COLD, WARM]).runs[WARM]
    yield Row(f"Linux 6.1, make -j2 {goal}: the build", Figure([_build_seconds(run)], SECONDS))
    yield Row("  exit to report", Figure([run.report_seconds], SECONDS), at_most(2))
    yield Row("  memory", Figure([run.memory_bytes], MEGABYTES), at_most(256e6))
    yield Row("  own CPU", Figure([run.cpu_seconds], SECONDS))
    yield Row("  samples", Figure([run.stats["samples"]], COUNT))
    yield Row("  samples and records lost", Figure([_lost(run)], COUNT), at_most(0))
    yield Row("  whole", Figure([run.stats["whole_stacks"] / run.stats["user_stacks"]], PERCENT),
              WHOLE)


def _slowdown_rows(contest: Contest) -> Iterator[Row]:
    """A few builds cannot resolve 3% by the clock, so the target is on the sum of the costs."""
    alone = contest.figure(NOBODY, _build_seconds, SECONDS)
    floor = floor_seconds()

    def accounted(run: Run) -> float | None:
        if not run.stats:
            return None
        seconds = run.bpf_seconds + run.stats["samples"] * floor + run.cpu_seconds
        return seconds / run.work.cpu_seconds

    yield Row("  the build, unobserved", alone)
    yield from contest.rows("  slowdown by the clock",
                            lambda run: _build_seconds(run) / alone.median - 1, PERCENT)
    yield from contest.rows("  slowdown as BPF + ticks + own CPU", accounted, PERCENT,
                            at_most(0.03))
    yield Row("    BPF alone", contest.figure(
        WARM, lambda run: run.bpf_seconds / run.work.cpu_seconds, PERCENT))


def _stack_rows(contest: Contest) -> Iterator[Row]:
    """Stacks have to be whole whatever the cache holds."""
    yield from contest.rows("  whole", lambda run: run.whole, PERCENT, WHOLE, WHOLE)
    runs = contest.runs[COLD] + contest.runs[WARM]
    yield Row("  samples and records lost, at worst", Figure([max(map(_lost, runs))], COUNT),
              at_most(0))
    yield Row("  unwound in the kernel", contest.figure(
        WARM, lambda run: run.stats["unwound_in_kernel"] / run.stats["user_stacks"], PERCENT))
    yield from contest.failure_rows()


def _build_seconds(run: Run) -> float:
    return run.work.ended - run.work.began


def _lost(run: Run) -> int:
    return run.stats["lost"] + run.stats["lost_records"]


PARTS = {"compiles": compiles, "linux": linux}
LONG_PARTS = {"bzImage": whole_linux}
