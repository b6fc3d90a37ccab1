"""What Python's frames cost: beside py-spy, beside native frames, and where there are none."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from holdings import Holdings, bpf_timing
from measure import Cost, MeasurementError, measure, scratch_folder
from programs import BUILD, PROFILE, attached, profile, workload
from table import (COUNT, MICROSECONDS, MILLISECONDS, PERCENT, SECONDS, TIMES, Figure, Row,
                   at_least, at_most)
from ticks import OURS, bpf_seconds
from workloads import SOURCES, program

PYTHONS = BUILD / "pythons"
SYSTEM_PYTHON = Path("/usr/bin/python3")
SPLIT = SOURCES.parents[1] / "workloads/python/split.py"
PY_SPY = PYTHONS / "py-spy/bin/py-spy"
SPY_MODES: dict[str, list[str]] = {
    "py-spy": [], "--nonblocking": ["--nonblocking"], "--native": ["--native"]}

SECONDS_BESIDE_SPY = 10
BPF_HZ, BPF_SECONDS = 999, 2
ROUNDS_PER_RUN, STARTS_PER_RUN = 3, 10


def stops_of(pid: int) -> int:
    """The workloads never wait, so they leave a CPU of their own accord only when stopped."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("\nvoluntary_ctxt_switches:")[1].split()[0])


def beside_spy(title: str, words: list[str | Path], runs: int) -> Iterator[Row]:
    costs: dict[str, list[float]] = {}
    stops: dict[str, list[int]] = {}
    silent = []
    with scratch_folder() as scratch, program(SYSTEM_PYTHON, "-B", *words) as subject:
        pid, = subject.pids
        limits = ["-d", str(SECONDS_BESIDE_SPY), "-p", str(pid), "-o", str(scratch / "out.txt")]
        time.sleep(1)
        for tool in ["cold", *[OURS, *SPY_MODES] * runs]:
            before = stops_of(pid)
            if tool in SPY_MODES:
                cost = measure([PY_SPY, "record", "-r", "99", "-f", "raw", *limits,
                                *SPY_MODES[tool]])
            else:
                with bpf_timing():
                    recording = profile(*limits, cache=scratch, from_outside=True)
                cost, stats = recording.cost, recording.stats
                silent.append(1 - stats["samples_sent"] / stats["samples"])
            costs.setdefault(tool, []).append(cost.cpu_seconds + cost.bpf_seconds)
            stops.setdefault(tool, []).append(stops_of(pid) - before)

    cpu = {tool: Figure(values, SECONDS) for tool, values in costs.items()}
    yield Row(f"{title}, 10 s at 99 Hz: CPU and BPF time", cpu[OURS],
              at_most(cpu["py-spy"].median / 5),
              "; ".join(cpu[mode].beside(mode, cpu[OURS]) for mode in SPY_MODES))
    yield Row("    with a cold cache", cpu["cold"])
    yield Row("  stops of the target", Figure(stops[OURS], COUNT), at_most(0),
              "; ".join(f"{mode} {Figure(stops[mode], COUNT)}" for mode in SPY_MODES))
    yield Row("  samples that send nothing", Figure(silent[1:], PERCENT), at_least(0.95))


def spy(runs: int) -> Iterator[Row]:
    yield from beside_spy("Three functions", [SPLIT, "3600"], runs)
    yield from beside_spy("JSON, re and sorting", [SOURCES / "words.py"], runs)


def bpf_seconds_in(python: Path) -> float:
    """Every CPU runs a target, so each tick is a sample."""
    with ExitStack() as stack:
        pids = [stack.enter_context(program(python, SOURCES / "levels.py")).pid_list
                for _ in os.sched_getaffinity(0)]
        tracer = stack.enter_context(attached(
            OURS, [str(PROFILE), "-f", "-F", str(BPF_HZ), "-p", ",".join(pids)], "level_1 ("))
        held = stack.enter_context(closing(Holdings()))
        time.sleep(1)
        held.look_at(tracer)
        with bpf_timing():
            seconds, ticks = held.bpf_seconds(), held.ticks()
            time.sleep(BPF_SECONDS)
            seconds, ticks = held.bpf_seconds() - seconds, held.ticks() - ticks
    if not ticks:
        raise MeasurementError("no BPF program ran")
    return seconds / ticks


def frames(runs: int) -> Iterator[Row]:
    pythons = {"3.9": PYTHONS / "conda-3.9/bin/python", "3.11": SYSTEM_PYTHON,
               "3.14": PYTHONS / "conda-3.14/bin/python"}
    rounds = [[bpf_seconds(OURS, BPF_HZ), *map(bpf_seconds_in, pythons.values())]
              for _ in range(ROUNDS_PER_RUN * runs)]
    native, *others = zip(*rounds)
    yield Row(f"30 native frames, {BPF_HZ} Hz: BPF time a sample", Figure(native, MICROSECONDS))
    for version, times in zip(pythons, others):
        yield Row(f"30 frames of Python {version}", Figure(times, MICROSECONDS))
        yield Row("  against native", Figure((a / b for a, b in zip(times, native)), TIMES),
                  at_most(3))


def no_runtime(runs: int) -> Iterator[Row]:
    """Against the program that BASELINE names, or else against ours without the script walker."""
    baseline = os.environ.get("BASELINE")
    tools: list[list[str | Path]] = [
        [PROFILE], [baseline] if baseline else [PROFILE, "--frames", "native"]]
    name = "the baseline" if baseline else "--frames native"

    def compare(title: str, costs: list[list[Cost]], is_start: bool) -> Iterator[Row]:
        ours, theirs = ([cost.wall_seconds if is_start else cost.cpu_seconds + cost.bpf_seconds
                         for cost in each] for each in zip(*costs))
        yield Row(title, Figure(ours, MILLISECONDS), peer=f"{name} {Figure(theirs, MILLISECONDS)}")
        yield Row(f"  against {name}", Figure((a / b for a, b in zip(ours, theirs)), TIMES),
                  at_most(1.1))

    with scratch_folder() as scratch, program(*workload("split", 3600)) as subject:
        def take_turns(count: int, *arguments: str) -> list[list[Cost]]:
            """Each with a cache of its own, which a first round fills."""
            return [[measure([*tool, *arguments], scratch / str(index))
                     for index, tool in enumerate(tools)] for _ in range(count + 1)][1:]

        yield from compare("No runtime: from start to end of -d 1ms", take_turns(
            STARTS_PER_RUN * runs, "-d", "1ms", "-p", subject.pid_list), True)
        with bpf_timing():
            yield from compare("No runtime, 10 s at 99 Hz: CPU and BPF time", take_turns(
                runs, "-d", "10", "-p", subject.pid_list), False)


PARTS = {"spy": spy, "frames": frames, "none": no_runtime}
