"""Native code alone, against the release that knew nothing else: what all later work costs it."""

from collections.abc import Callable, Iterator
from pathlib import Path

from holdings import bpf_timing
from measure import Cost, scratch_folder
from programs import BASELINE, PROFILE, profile, workload
from table import MEGABYTES, MICROSECONDS, MILLISECONDS, Figure, Row, Unit, at_most, ratios
from ticks import BPF_HZ, OURS, OURS_BEFORE, bpf_seconds
from workloads import program

STARTS_PER_RUN, ROUNDS_PER_RUN = 10, 3


def compare(title: str, rounds: list[list[float]], unit: Unit) -> Iterator[Row]:
    ours, theirs = zip(*rounds)
    yield Row(title, Figure(ours, unit), peer=f"{OURS_BEFORE} {Figure(theirs, unit)}")
    yield Row(f"  against {OURS_BEFORE}", ratios(ours, theirs), at_most(1.1))


def take_turns(count: int, duration: str, is_warm: bool) -> list[list[Cost]]:
    """For a warm cache, each has one of its own, which a first round fills."""
    with scratch_folder() as scratch, program(*workload("split", 3600)) as subject, bpf_timing():
        def cost(tool: Path, cache: Path) -> Cost:
            return profile("-d", duration, "-p", subject.pid_list, program=tool, from_outside=True,
                           cache=cache if is_warm else None).cost

        return [[cost(PROFILE, scratch / "ours"), cost(BASELINE, scratch / "theirs")]
                for _ in range(is_warm + count)][is_warm:]


def each(quantity: Callable[[Cost], float], rounds: list[list[Cost]]) -> list[list[float]]:
    return [[*map(quantity, costs)] for costs in rounds]


def start(runs: int) -> Iterator[Row]:
    for cache in "warm", "cold":
        rounds = take_turns(STARTS_PER_RUN * runs, "1ms", cache == "warm")
        yield from compare(f"-d 1ms, {cache}: from start to end",
                           each(lambda cost: cost.wall_seconds, rounds), MILLISECONDS)
        yield from compare(f"-d 1ms, {cache}: CPU", each(lambda cost: cost.cpu_seconds, rounds),
                           MILLISECONDS)


def sample(runs: int) -> Iterator[Row]:
    rounds = [[bpf_seconds(OURS), bpf_seconds(OURS_BEFORE)] for _ in range(ROUNDS_PER_RUN * runs)]
    yield from compare(f"30 frames, {BPF_HZ} Hz: BPF time a sample", rounds, MICROSECONDS)


def run(runs: int) -> Iterator[Row]:
    for cache in "warm", "cold":
        rounds = take_turns(runs, "10", cache == "warm")
        yield from compare(f"-d 10, {cache}: CPU and BPF time",
                           each(lambda cost: cost.cpu_seconds + cost.bpf_seconds, rounds),
                           MILLISECONDS)
        yield from compare(f"-d 10, {cache}: memory", each(lambda cost: cost.memory_bytes, rounds),
                           MEGABYTES)


PARTS = {"start": start, "sample": sample, "run": run}
