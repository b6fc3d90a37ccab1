"""Cost that must not grow: with threads, with tasks that come and go, with repeated stacks."""

import textwrap
from collections.abc import Callable, Iterator

from measure import Cost, MeasurementError
from programs import Recording, perf_record, profile, running, workload
from table import COUNT, MEGABYTES, PERCENT, SECONDS, Figure, Row, Unit, above, at_most

THREADS = 10_000
CHURN_FORKS = 20_000
CHURN_THREADS = 100_000
UNTIL_KILLED = 3600
PEER_WIDTH = 48


def many_threads(runs: int) -> Iterator[Row]:
    with running(workload("many_threads", 0, UNTIL_KILLED)) as pid:
        single = profile("-d", "1", "-p", str(pid)).cost

    perf: list[Cost] = []
    perf_failure = ""
    with running(workload("many_threads", THREADS, UNTIL_KILLED)) as pid:
        ours = [profile("-d", "1", "-p", str(pid)) for _ in range(runs)]
        try:
            perf = [perf_record(pid, 1, "-g", "-F", "99") for _ in range(runs)]
        except MeasurementError as error:
            perf_failure = textwrap.shorten(str(error), PEER_WIDTH)

    def own(quantity: Callable[[Cost], float], unit: Unit) -> Figure:
        return Figure((quantity(run.cost) for run in ours), unit)

    def peer(quantity: Callable[[Cost], float], unit: Unit) -> str:
        return f"perf {Figure(map(quantity, perf), unit)}" if perf else ""

    yield Row(f"-d 1 -p on {THREADS:,} threads: time", own(lambda c: c.wall_seconds, SECONDS),
              at_most(1.5), perf_failure or peer(lambda c: c.wall_seconds, SECONDS))
    yield Row("  own CPU", own(lambda c: c.cpu_seconds, SECONDS),
              peer=peer(lambda c: c.cpu_seconds, SECONDS))
    yield Row("  memory", memory(ours), peer=peer(lambda c: c.peak_rss_bytes, MEGABYTES))
    yield Row("  descriptors, against one thread", own(lambda c: c.descriptors, COUNT),
              at_most(single.descriptors), peer(lambda c: c.descriptors, COUNT))
    yield Row("  buffers, against one thread", own(lambda c: c.buffers, COUNT),
              at_most(single.buffers), peer(lambda c: c.buffers, COUNT))


def churn(runs: int) -> Iterator[Row]:
    def record(divisor: int) -> list[Recording]:
        command = workload("churn", CHURN_FORKS // divisor, CHURN_THREADS // divisor)
        return [profile("--", *command) for _ in range(runs)]

    tenth, full = record(10), record(1)
    yield Row(f"{CHURN_FORKS:,} forks, {CHURN_THREADS:,} threads: memory", memory(full))
    baseline = memory(tenth).median
    yield Row("  more than with a tenth of them",
              Figure((run.memory_bytes - baseline for run in full), MEGABYTES), at_most(4e6))
    yield Row("  own CPU", Figure((run.cost.cpu_seconds for run in full), SECONDS))
    for kind in ("processes", "threads"):
        worst = max(run.stats[f"tracked_{kind}"] for run in full)
        yield Row(f"  {kind} still tracked, at worst", Figure([worst], COUNT), at_most(0))


def steady(runs: int) -> Iterator[Row]:
    recordings = [profile("-F", "999", "--", *workload("split", 2)) for _ in range(runs)]
    silent = (1 - run.stats["samples_sent"] / run.stats["samples"] for run in recordings)
    yield Row("2 s at 999 Hz, steady: samples that send nothing", Figure(silent, PERCENT),
              above(0.95))


def memory(recordings: list[Recording]) -> Figure:
    return Figure((run.memory_bytes for run in recordings), MEGABYTES)


PARTS = {"threads": many_threads, "churn": churn, "steady": steady}
