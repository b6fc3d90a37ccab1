"""Whole stacks of programs that have no frame pointers, and the cost of an unwind table."""

import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import workloads
from programs import BUILD
from samplers import Workload, judge_peers, sample_with_profile
from stacks import exact_share, whole_share
from table import COUNT, MEGABYTES, MILLISECONDS, PERCENT, Figure, Row, Unit, at_least, at_most
from workloads import BUILT, SOURCES, command, program

OWN_SECONDS = 6
PEER_SECONDS = 2  # A share settles long before, and perf is slow to read its copied stacks.
DEPTH = 400
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
MUSL = "/usr/lib/x86_64-linux-musl/libc.so"
LUA_LOOP = "local s = 0 while os.clock() < 7 do for i = 1, 1e6 do s = (s + i * i) % 1000003 end end"
FINE_PERCENT = Unit("%", 0.01, 2)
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


def to_its_end(title: str, workload: Workload, _runs: int) -> Iterator[Row]:
    ours = sample_with_profile(workload)
    yield Row(f"{title}: whole", Figure([whole_share(ours.stacks)], PERCENT), at_least(0.99),
              judge_peers(whole_share, workload))
    yield Row("  unwound in the kernel", Figure([ours.kernel_share], PERCENT))


def musl_table(runs: int) -> Iterator[Row]:
    outputs = (subprocess.check_output([BUILT / "table_cost", MUSL, "thorough"])
               for _ in range(runs))
    yield Row("musl's rules: time to derive",
              Figure((int(output.split()[0]) / 1e9 for output in outputs), MILLISECONDS),
              at_most(0.100))


def agreement(title: str, file: Callable[[], str | Path], _runs: int) -> Iterator[Row]:
    output = subprocess.check_output([BUILD / "tests/oracle/compare_rules", file()])
    described, with_rule, agreeing, _ = map(int, output.split())
    yield Row(f"{title} without its tables: bytes with a rule",
              Figure([with_rule / described], FINE_PERCENT), at_least(0.99))
    yield Row("  of those, with the right one", Figure([agreeing / with_rule], FINE_PERCENT),
              at_least(0.999))


def false_callers(_runs: int) -> Iterator[Row]:
    """The stack is full of stale return addresses, and the true ones are known."""
    found = false = total = 0
    for shape in "returning", "calling", "dispatched", "far":
        stacks = sample_with_profile(partial(command, BUILT / "frameless_jit", shape, "12")).stacks
        for stack, count in stacks.items():
            names = [frame.name.removesuffix("_[j]") for frame in stack]
            callers = names[:names.index("[unknown]")] if "[unknown]" in names else None
            if callers and callers != ["[incomplete]"]:
                found += count
                false += count * (callers[-3:] != ["main", "run", "enter"])
            total += count * (callers is not None and shape != "far")
    yield Row("Generated code without frame pointers: with callers",
              Figure([found / total], PERCENT))
    yield Row("  those stacks", Figure([found], COUNT), at_least(30_000))
    yield Row("  false ones", Figure([false], COUNT), at_most(found / 10_000))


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
    "musl-static": partial(long_running, "musl, static",
                           partial(program, BUILT / "musl-static", "60")),
    "musl-shared": partial(long_running, "musl, shared",
                           partial(program, BUILT / "musl-pie", "60")),
    "rustc": partial(to_its_end, "rustc", workloads.rustc),
    "zstd": partial(long_running, "zstd -t", workloads.zstd),
    "gmp": partial(long_running, "factor, in GMP",
                   partial(program, "/usr/bin/factor", str((2**127 - 1) * (2**107 - 1)))),
    "luajit": partial(long_running, "luajit -joff",
                      partial(program, "/usr/bin/luajit", "-joff", "-e", LUA_LOOP)),
    "traces": partial(to_its_end, "luajit", partial(command, "/usr/bin/luajit", "-e", LUA_LOOP)),
    "recursion": partial(exact, f"Recursion {DEPTH} deep",
                         partial(command, BUILT / "recursion", str(DEPTH), "1"),
                         ["main", *["descend"] * DEPTH, "bottom"]),
    "signal": partial(exact, "A signal handler on its own stack",
                      partial(command, BUILT / "signal_stack", "1"),
                      ["main", "interrupted", SIGNAL_TRAMPOLINE, "handler", "bottom"]),
    "table": cc1_table,
    "derive": musl_table,
    "oracle-libc": partial(agreement, "libc", lambda: LIBRARIES / "libc.so.6"),
    "oracle-libstdc++": partial(agreement, "libstdc++", lambda: LIBRARIES / "libstdc++.so.6"),
    "oracle-python": partial(agreement, "python3", lambda: "/usr/bin/python3"),
    "oracle-cc1": partial(agreement, "cc1", workloads.cc1),
    "recovery": false_callers,
}
