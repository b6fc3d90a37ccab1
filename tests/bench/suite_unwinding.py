"""Whole stacks of programs that have no frame pointers, and the cost of an unwind table."""

import subprocess
from collections.abc import Iterator
from functools import partial

import workloads
from samplers import Workload, judge_peers, sample_with_profile
from stacks import exact_share, whole_share
from table import COUNT, MEGABYTES, MILLISECONDS, PERCENT, Figure, Row, Unit, at_least, at_most
from workloads import BUILT, SOURCES, command, program

OWN_SECONDS = 6
PEER_SECONDS = 2  # A share settles long before, and perf is slow to read its copied stacks.
DEPTH = 400
SIGNAL_TRAMPOLINE = None  # It has a name only where libc's debug file is used.


def long_running(title: str, workload: Workload, _runs: int,
                 peer_seconds: float = PEER_SECONDS) -> Iterator[Row]:
    ours = sample_with_profile(workload, OWN_SECONDS)
    yield Row(f"{title}: whole", Figure([whole_share(ours.stacks)], PERCENT), at_least(0.99),
              judge_peers(whole_share, workload, peer_seconds))
    yield Row("  unwound in the kernel", Figure([ours.kernel_share], PERCENT), at_least(0.95))


def exact(title: str, workload: Workload, calls: list[str | None], _runs: int) -> Iterator[Row]:
    judge = partial(exact_share, calls=calls)
    ours = judge(sample_with_profile(workload).stacks)
    yield Row(f"{title}: exact frames", Figure([ours], PERCENT), at_least(1),
              judge_peers(judge, workload))


def cc1_table(runs: int) -> Iterator[Row]:
    outputs = (subprocess.check_output([BUILT / "table_cost", workloads.cc1()])
               for _ in range(runs))
    nanoseconds, rows, sizes = zip(*(map(int, output.split()) for output in outputs))
    yield Row("cc1's table: time to build", Figure((ns / 1e9 for ns in nanoseconds), MILLISECONDS),
              at_most(0.150))
    yield Row("  rows", Figure(rows, COUNT))
    yield Row("  size", Figure(sizes, MEGABYTES))
    yield Row("  bytes a row", Figure([sizes[0] / rows[0]], Unit("", 1, 1)), at_most(8))


PARTS = {
    "python": partial(long_running, "python3",
                      partial(program, "/usr/bin/python3", SOURCES / "words.py")),
    "perl": partial(long_running, "perl", partial(program, "/usr/bin/perl", SOURCES / "words.pl")),
    "redis": partial(long_running, "redis-server", workloads.redis),
    "postgres": partial(long_running, "postgres under pgbench", workloads.postgres),
    "xz": partial(long_running, "xz -T2", workloads.xz),
    # Its phases differ, so the peers have to see them all.
    "openssl": partial(long_running, "openssl speed", workloads.openssl, peer_seconds=OWN_SECONDS),
    "c++": partial(long_running, "C++", partial(program, BUILT / "words-cc")),
    "rust": partial(long_running, "Rust", partial(program, BUILT / "words-rs")),
    "go": partial(long_running, "Go", partial(program, BUILT / "words-go")),
    "recursion": partial(exact, f"Recursion {DEPTH} deep",
                         partial(command, BUILT / "recursion", str(DEPTH), "1"),
                         ["main", *["descend"] * DEPTH, "bottom"]),
    "signal": partial(exact, "A signal handler on its own stack",
                      partial(command, BUILT / "signal_stack", "1"),
                      ["main", "interrupted", SIGNAL_TRAMPOLINE, "handler", "bottom"]),
    "table": cc1_table,
}
