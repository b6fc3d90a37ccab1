"""What one tick costs a thread that is 30 frames deep: in all, and in BPF."""

import statistics
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from pathlib import Path

from contest import BCC, BPFTRACE, bcc_command, bpftrace_script
from holdings import Holdings, bpf_timing
from measure import MeasurementError, scratch_folder
from programs import BASELINE, PERF_RECORD, PROFILE, attached
from samplers import PERF_DWARF, PERF_FP, PERF_MODES, perf_script
from stacks import Frame
from workloads import BUILT

FLOOR, OURS, OURS_BEFORE = "the floor", "profile", "the baseline"
AMPLIFIED_HZ = 10_000
# At a higher rate the CPU's caches are warmer than they are in use.
BPF_HZ = 999
OUTLIER = 0.1  # Of a lap, lost beyond the median: the hypervisor has had the CPU.

# In stretches of 100 laps, about 0.1 s.
WARM_UP = 2
TIMED = 3
STEADY = 10

FLOOR_ROUNDS = 5

# Takes a pid and a frequency, and gives the observer's own pid.
Observer = Callable[[int, int], AbstractContextManager[int]]


def _floor(_pid: int, frequency: int) -> AbstractContextManager[int]:
    return attached(FLOOR, [str(BUILT / "empty_tick"), str(frequency)], "attached")


def _profile(program: Path, pid: int, frequency: int) -> AbstractContextManager[int]:
    return attached(OURS, [str(program), "-f", "-F", str(frequency), "-p", str(pid)], "level_30;")


def _bcc(pid: int, frequency: int) -> AbstractContextManager[int]:
    return attached(BCC, bcc_command(str(pid), frequency), "level_30;")


def _bpftrace(pid: int, frequency: int) -> AbstractContextManager[int]:
    return attached(BPFTRACE, ["bpftrace", "-e", bpftrace_script(pid, frequency)], "level_30+")


@contextmanager
def _perf(mode: str, pid: int, frequency: int) -> Iterator[int]:
    with scratch_folder() as scratch:
        command = [*PERF_RECORD, *PERF_MODES[mode], "-F", str(frequency), "-p", str(pid)]
        data = scratch / "perf.data"
        with attached(mode, [*command, "-o", str(data)], "Captured") as perf:
            yield perf
        if not any(Frame("level_30") in stack for stack in perf_script(data)):
            raise MeasurementError(f"{mode} does not see the workload's frames")


# Each with the build in which it sees all the frames.
OBSERVERS: dict[str, tuple[Observer, str]] = {
    FLOOR: (_floor, "laps"),
    OURS: (partial(_profile, PROFILE), "laps"),
    OURS_BEFORE: (partial(_profile, BASELINE), "laps"),
    BCC: (_bcc, "laps-fp"),
    PERF_FP: (partial(_perf, PERF_FP), "laps-fp"),
    PERF_DWARF: (partial(_perf, PERF_DWARF), "laps"),
    BPFTRACE: (_bpftrace, "laps-fp"),
}


@contextmanager
def _laps(build: str) -> Iterator[tuple[int, Callable[[int], float]]]:
    """The workload's pid, and a function that runs stretches and gives the share of time lost."""
    pipe = subprocess.PIPE
    with subprocess.Popen([BUILT / build], stdin=pipe, stdout=pipe) as process:
        def run(count: int) -> float:
            assert process.stdin and process.stdout
            process.stdin.write(b"." * count)
            process.stdin.flush()
            laps = [float(lap) for _ in range(count) for lap in process.stdout.readline().split()]
            # A lap holds a whole number of ticks, so the median would move in steps.
            limit = statistics.median(laps) + OUTLIER
            return statistics.mean(lap for lap in laps if lap < limit)

        run(1)  # By now it has all its threads.
        yield process.pid, run


def slowdown_seconds(tool: str) -> float:
    """The time that a tick takes from the work, against laps just before and just after."""
    observer, build = OBSERVERS[tool]
    with _laps(build) as (pid, run):
        before = run(TIMED)
        with observer(pid, AMPLIFIED_HZ):
            run(WARM_UP)
            observed = run(TIMED)
        alone = (before + run(TIMED)) / 2
    return (observed - alone) / AMPLIFIED_HZ


def floor_seconds() -> float:
    """What a tick costs before any profiler has done anything."""
    return statistics.median(slowdown_seconds(FLOOR) for _ in range(FLOOR_ROUNDS))


def bpf_seconds(tool: str) -> float:
    """The time in BPF for each tick. Every CPU runs the target, so each tick is a sample."""
    observer, build = OBSERVERS[tool]
    with (_laps(build) as (pid, run), observer(pid, BPF_HZ) as tracer,
          closing(Holdings()) as held):
        run(2 * WARM_UP)
        held.look_at(tracer)
        with bpf_timing():
            # The counters have run already if another program on the machine times BPF.
            seconds, ticks = held.bpf_seconds(), held.ticks()
            run(STEADY)
            seconds, ticks = held.bpf_seconds() - seconds, held.ticks() - ticks
    if not ticks:
        raise MeasurementError(f"no BPF program of {tool} ran")
    return seconds / ticks
