"""What Python's frames cost: beside py-spy, and beside native frames."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from holdings import Holdings, bpf_timing
from measure import MeasurementError, measure, scratch_folder
from programs import BUILD, PROFILE, attached, profile
from table import COUNT, MICROSECONDS, PERCENT, SECONDS, Figure, Row, at_least, at_most, ratios
from ticks import BPF_HZ, OURS, bpf_seconds
from workloads import SOURCES, WORKLOADS, program

PYTHONS = BUILD / "pythons"
SYSTEM_PYTHON = Path("/usr/bin/python3")
SPLIT = WORKLOADS / "python/split.py"
PY_SPY = PYTHONS / "py-spy/bin/py-spy"
SPY_MODES: dict[str, list[str]] = {
    "py-spy": [], "--nonblocking": ["--nonblocking"], "--native": ["--native"]}

SECONDS_BESIDE_SPY = 10
BPF_SECONDS = 2
ROUNDS_PER_RUN = 3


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
    rounds = [[bpf_seconds(OURS), *map(bpf_seconds_in, pythons.values())]
              for _ in range(ROUNDS_PER_RUN * runs)]
    native, *others = zip(*rounds)
    yield Row(f"30 native frames, {BPF_HZ} Hz: BPF time a sample", Figure(native, MICROSECONDS))
    for version, times in zip(pythons, others):
        yield Row(f"30 frames of Python {version}", Figure(times, MICROSECONDS))
        yield Row("  against native", ratios(times, native), at_most(3))


PARTS = {"spy": spy, "frames": frames}
