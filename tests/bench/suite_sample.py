"""The cost of one sample: its time in BPF, and the time that it takes from the workload."""

from collections.abc import Iterator

from contest import BCC, BPFTRACE
from measure import MeasurementError
from samplers import PERF_DWARF, PERF_FP
from table import MICROSECONDS, Figure, Row, at_most, ratios
from ticks import AMPLIFIED_HZ, BPF_HZ, FLOOR, OURS, bpf_seconds, slowdown_seconds

ROUNDS_PER_RUN = 5
OTHER_PEERS = (BCC, PERF_DWARF, BPFTRACE)


def bpf_time(runs: int) -> Iterator[Row]:
    rounds = [[*map(bpf_seconds, (OURS, BCC, BPFTRACE, FLOOR))] for _ in range(runs)]
    ours, bcc, bpftrace, floor = (Figure(times, MICROSECONDS) for times in zip(*rounds))
    yield Row(f"30 frames, no frame pointers, {BPF_HZ} Hz: BPF time a sample", ours,
              at_most(bpftrace.median),
              f"with frame pointers: {bcc.beside(BCC, ours)}; {bpftrace.beside(BPFTRACE, ours)}")
    yield Row("  of an empty program", floor)


def slowdown(runs: int) -> Iterator[Row]:
    times: dict[str, list[float]] = {}
    for tool in [*[FLOOR, OURS, PERF_FP] * ROUNDS_PER_RUN, *OTHER_PEERS] * runs:
        times.setdefault(tool, []).append(slowdown_seconds(tool))
    figures = {tool: Figure(values, MICROSECONDS) for tool, values in times.items()}
    ours, floor = figures[OURS], figures[FLOOR]
    if min(ours.median, floor.median) <= 0:
        raise MeasurementError("noise hides the cost of a tick; measure on a quieter machine")
    yield Row(f"30 frames, {AMPLIFIED_HZ:,} Hz: slowdown a sample", ours,
              peer="; ".join(figures[peer].beside(peer, ours) for peer in (PERF_FP, *OTHER_PEERS)))
    yield Row("  the floor: an empty program", floor)
    yield Row("  against the floor", ratios(times[OURS], times[FLOOR]), at_most(1.25))
    yield Row(f"  against {PERF_FP}", ratios(times[OURS], times[PERF_FP]), at_most(1))


PARTS = {"bpf": bpf_time, "slowdown": slowdown}
