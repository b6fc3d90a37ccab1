"""`daemon` and `top` for 20 minutes, while tasks, binaries, runtimes and their code come and go.

SOAK_SECONDS in the environment sets the length. The rate of churn stays the same.
"""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from always_on import READING_SECONDS, isolated, started
from footprint import Footprint, footprint
from measure import MeasurementError, scratch_folder
from programs import BUILD, workload
from table import COUNT, MEGABYTES, PERCENT, SECONDS, Figure, Row, at_least, at_most
from workloads import WORKLOADS, program

SOAK_SECONDS = int(os.environ.get("SOAK_SECONDS", 1200))
STEP_SECONDS = 1200 / 2000  # Each step brings one new binary.
TASKS_PER_STEP = 500_000 // 2000
BINARY_SECONDS = 2.2 / 19  # Two ticks of the daemon's clock.
# Unused files are let go after two minutes, in sweeps. A stretch is a whole number of sweeps.
WARM_UP_SECONDS = 210
SWEEP_SECONDS = 30
LONGEST_STRETCH = 240

# Each takes the seconds for which to run. The first three make new functions all the time.
CLASSES = BUILD / "workloads/java"
CODE_MAKERS: list[list[str | Path]] = [
    ["/usr/bin/python3", "-B", WORKLOADS / "python/churn.py"],
    ["java", "-cp", CLASSES, "shop.Churn", CLASSES],
    ["node", "--expose-gc", WORKLOADS / "node/churn.js"],
]
RUNTIMES: list[list[str | Path]] = [
    *CODE_MAKERS, ["ruby", WORKLOADS / "ruby/split.rb"], ["php", WORKLOADS / "php/split.php"],
    ["perl", WORKLOADS / "perl/split.pl"],
]
VISIT_SECONDS, SECONDS_BETWEEN_VISITS = 0.4, 2.5


def at_a_pace(action: Callable[[int], None], period: float) -> int:
    steps = round(SOAK_SECONDS / period)
    start = time.monotonic()
    for step in range(steps):
        action(step)
        time.sleep(max(0, start + (step + 1) * period - time.monotonic()))
    return steps


def run_fresh_binary(folder: Path, step: int) -> None:
    binary = folder / f"fresh-{step}"
    subprocess.run(["gcc", "-Wl,--build-id=uuid", "-o", binary, folder / "spin.o"], check=True)
    subprocess.run([binary, str(BINARY_SECONDS)], check=True)
    binary.unlink()
    subprocess.run(workload("churn", TASKS_PER_STEP // 2, TASKS_PER_STEP // 2), check=True)


def run_runtime(step: int) -> None:
    subprocess.run([*RUNTIMES[step % len(RUNTIMES)], str(VISIT_SECONDS)], check=True,
                   stdout=subprocess.DEVNULL)


def growth(name: str, readings: dict[float, Footprint], stretch: int) -> Iterator[Row]:
    early = [held for at, held in readings.items() if 0 <= at - WARM_UP_SECONDS < stretch]
    late = [held for at, held in readings.items() if at >= max(readings) - stretch]
    for label, field, unit in (("memory", "memory_bytes", MEGABYTES),
                               ("descriptors", "descriptors", COUNT),
                               ("map entries", "map_entries", COUNT)):
        before, after = (statistics.mean(getattr(held, field) for held in some)
                         for some in (early, late))
        yield Row(f"  {name}: {label}, {unit.show(before)} then {unit.show(after)}",
                  Figure([after / before - 1], PERCENT), at_most(0.05))


def soak(_runs: int) -> Iterator[Row]:
    sweeps = (SOAK_SECONDS - WARM_UP_SECONDS) // 2 // SWEEP_SECONDS
    if sweeps < 1:
        raise MeasurementError(f"set SOAK_SECONDS >= {WARM_UP_SECONDS + 2 * SWEEP_SECONDS}")
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        subprocess.run(["gcc", "-O1", "-g", "-c", "-o", folder / "spin.o", WORKLOADS / "spin.c"],
                       check=True)
        profilers = {
            "daemon": stack.enter_context(started(
                "daemon", "--interval", "10", "--keep", "2m", "--dir", folder / "out")),
            "top": stack.enter_context(started("top")),
        }
        for words in CODE_MAKERS:  # These stay, and take all the CPU that is left.
            stack.enter_context(program("chrt", "--idle", "0", *words, str(2 * SOAK_SECONDS)))
        readings: dict[str, dict[float, Footprint]] = {name: {} for name in profilers}
        start = time.monotonic()
        pool = stack.enter_context(ThreadPoolExecutor())
        binaries = pool.submit(at_a_pace, partial(run_fresh_binary, folder), STEP_SECONDS)
        visits = pool.submit(at_a_pace, run_runtime, SECONDS_BETWEEN_VISITS)
        while not binaries.done():
            for name, profiler in profilers.items():
                profiler.check()
                readings[name][time.monotonic() - start] = footprint(profiler.process.pid)
            time.sleep(READING_SECONDS)
        steps = binaries.result()
        yield Row("Soak: tasks", Figure([steps * TASKS_PER_STEP], COUNT))
        # A churn that falls behind is uneven, and what is held follows its rate.
        yield Row("  duration", Figure([time.monotonic() - start], SECONDS),
                  at_most(1.05 * SOAK_SECONDS))
        yield Row("  fresh binaries", Figure([steps], COUNT))
        yield Row("  runtimes that came and went", Figure([visits.result()], COUNT))
        for name, profiler in profilers.items():
            stats = profiler.stop()
            yield Row(f"  {name}: files parsed", Figure([stats["files_parsed"]], COUNT),
                      at_least(0.9 * steps))
            yield Row(f"  {name}: samples with script frames",
                      Figure([stats["script_stacks"] / stats["samples"]], PERCENT), at_least(0.3))
            yield from growth(name, readings[name], min(sweeps * SWEEP_SECONDS, LONGEST_STRETCH))
            yield Row(f"  {name}: samples and records lost",
                      Figure([stats["lost"] + stats["lost_records"]], COUNT), at_most(0))


LONG_PARTS = {"soak": isolated(soak)}
