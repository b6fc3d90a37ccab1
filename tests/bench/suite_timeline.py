"""What --timeline adds to our CPU time, BPF included, with a warm cache."""

from collections.abc import Iterator, Sequence
from functools import partial

from holdings import bpf_timing
from measure import scratch_folder
from programs import profile, workload
from table import SECONDS, TIMES, Figure, Row, at_most
from workloads import SOURCES, program

UNTIL_KILLED = 3600


def compare(title: str, command: Sequence[str], rate: int, runs: int) -> Iterator[Row]:
    with scratch_folder() as scratch, program(*command) as target, bpf_timing():
        def seconds(duration: int, *options: str) -> float:
            cost = profile("-d", str(duration), "-F", str(rate), "-p", str(target.pids[0]),
                           *options, "-o", str(scratch / "out.txt"),
                           "-o", str(scratch / "out.pb.gz"), cache=scratch, from_outside=True).cost
            return cost.cpu_seconds + cost.bpf_seconds

        seconds(2)
        pairs = [(seconds(10), seconds(10, "--timeline")) for _ in range(runs)]
    plain = Figure((pair[0] for pair in pairs), SECONDS)
    yield Row(f"10 s of {title} at {rate} Hz: own CPU and BPF time", plain)
    yield Row("  with --timeline", Figure((pair[1] for pair in pairs), SECONDS))
    yield Row("  against none", Figure((pair[1] / plain.median for pair in pairs), TIMES),
              at_most(1.25))


PARTS = {
    "python": partial(compare, "python3", ["/usr/bin/python3", str(SOURCES / "words.py")], 99),
    "stacks": partial(compare, "many stacks", workload("many_stacks", UNTIL_KILLED), 999),
}
