"""Ten seconds of a warm JVM, and of a warm Node.js, each of which runs a compiler."""

import time
from collections.abc import Iterator
from pathlib import Path

from holdings import bpf_timing
from measure import scratch_folder
from programs import Recording, profile
from table import MEGABYTES, PERCENT, SECONDS, Figure, Row, at_least, at_most
from workloads import SOURCES, WORKLOADS, program

TYPESCRIPT = "/usr/share/nodejs/typescript/lib/typescript.js"
WARM_UP_SECONDS, DURATION = 30, 10


def rows_of(title: str, recordings: list[Recording], has_targets: bool) -> Iterator[Row]:
    def share(key: str, rest: bool = False) -> Figure:
        shares = (each.stats[key] / each.stats["samples"] for each in recordings)
        return Figure((1 - value if rest else value for value in shares), PERCENT)

    costs = [each.cost for each in recordings]
    for name, figure, target in (
            (f"{title}: start and wait for output",
             Figure((cost.wall_seconds - DURATION for cost in costs), SECONDS), at_most(0.5)),
            ("  CPU and BPF time",
             Figure((cost.cpu_seconds + cost.bpf_seconds for cost in costs), SECONDS),
             at_most(0.5)),
            ("  memory", Figure((cost.memory_bytes for cost in costs), MEGABYTES), at_most(64e6)),
            ("  walks finished in the kernel", share("unwound_in_user", True), at_least(0.9)),
            ("  whole stacks", share("whole_stacks"), None)):
        yield Row(name, figure, target if has_targets else None)


def attach_to(title: str, words: list[str | Path], runs: int) -> Iterator[Row]:
    def record(cache: Path) -> Recording:
        with bpf_timing():
            return profile("-d", str(DURATION), "-p", subject.pid_list, cache=cache,
                           from_outside=True)

    with scratch_folder() as scratch, program(*words) as subject:
        time.sleep(WARM_UP_SECONDS)
        cold = [record(scratch / str(run)) for run in range(runs)]
        warm = [record(scratch / str(run)) for run in range(runs)]
    yield from rows_of(title, warm, True)
    yield from rows_of(f"{title}, cold cache", cold, False)


def java(runs: int) -> Iterator[Row]:
    with scratch_folder() as classes:
        yield from attach_to("javac", ["java", SOURCES / "Compiling.java", "-d", classes,
                                       *(WORKLOADS / "java/shop").glob("*.java")], runs)


def node(runs: int) -> Iterator[Row]:
    yield from attach_to("TypeScript", ["node", WORKLOADS / "node/transpiling.js", TYPESCRIPT,
                                        "3600"], runs)


PARTS = {"java": java, "node": node}
