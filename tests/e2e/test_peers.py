"""On real programs, the top functions are those that perf finds in the same work."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from harness.programs import output_of
from harness.sandbox import wait_until
from harness.tolerance import assert_same_share

# The two rates differ, so that one tool's tick does not keep landing in the other's.
RATE = 1999
PERF_RECORD = ("perf", "record", "--quiet", "--no-buildid", "--no-buildid-cache", "--no-bpf-event",
               "-e", "cpu-clock", "-F", 1789)
RAW_NAMES = ("-a", "--no-demangle", "--no-inline")
# perf restarts its timer at each switch to its target, and so finds more samples here.
SWITCHED_IN = "finish_task_switch"
KERNEL = "[kernel.kallsyms]"


def perf_report(data, comm):
    """Samples by (module's path, function), with raw names like ours."""
    script = output_of("perf", "script", "-i", data, "--no-demangle", "-F", "comm,ip,sym,dso")
    return Counter((module, function) for function, module
                   in re.findall(rf"^ *{comm} +\w+ (\S+) \((.*)\)$", script, re.M))


def aliases_in(module):
    """For each name, all those of its code. The tools choose differently: memset, __pi_memset."""
    listing = (Path("/proc/kallsyms").read_text() if module == KERNEL
               else output_of("nm", "--dynamic", module))
    at_address, aliases = defaultdict(set), defaultdict(set)
    for address, name in re.findall(r"^(\w+) [tTwW] (\S+)", listing, re.M):
        at_address[address].add(name)
    for names in at_address.values():
        for name in names:
            aliases[name] |= names
    return aliases


def assert_top_functions_agree(folded, theirs):
    """Compares the kernel and the hottest file but libc, whose names are in a debug file."""
    ours = folded.where(lambda stack: not stack[-1].startswith(SWITCHED_IN)).leaves
    theirs = Counter({key: n for key, n in theirs.items() if not key[1].startswith(SWITCHED_IN)})
    files = Counter(module for module, _ in theirs.elements()
                    if module.startswith("/") and "/libc." not in module)
    print(theirs.most_common(20), ours.most_common(20), sep="\n")

    assert ours.total() > 1000
    for wanted, suffix in ((KERNEL, "_[k]"), (files.most_common(1)[0][0], "")):
        aliases = aliases_in(wanted)
        counts = [(function, sum(ours[name + suffix] for name in aliases[function]), count)
                  for (module, function), count in theirs.most_common()
                  if module == wanted and function != "[unknown]"]
        assert not [function for function, own, count in counts if not own and count >= 20]
        _, own_top, their_top = zip(*counts[:5])
        assert len(own_top) == 5
        for own, count in (*zip(own_top, their_top), (sum(own_top), sum(their_top))):
            assert_same_share(own, ours.total(), count, theirs.total())


def test_redis_under_load(profiler, host, tmp_path):
    socket, data = tmp_path / "socket", tmp_path / "perf.data"
    server = host.start("redis-server", "--port", 0, "--unixsocket", socket, "--save", "",
                        "--dir", tmp_path, "--loglevel", "warning")
    wait_until(socket.exists, "redis to listen")
    run = profiler.attach(*RAW_NAMES, "-p", server.pid, rate=RATE)
    host.run(*PERF_RECORD, "-o", data, "-p", server.pid, "--", "redis-benchmark", "-s", socket,
             "-q", "-t", "set,get,lpush", "-r", 10_000, "-n", 600_000, "-P", 16)

    assert_top_functions_agree(run.stop().folded.under("redis-server"),
                               perf_report(data, "redis-server"))


@pytest.mark.long
def test_parallel_compile(profiler, tmp_path):
    data, source = tmp_path / "perf.data", tmp_path / "unit.cc"
    source.write_text("""
        #include <regex>
        bool matches(const char *text) { return std::regex_match(text, std::regex("a+")); }
    """)
    script = f"for n in 1 2; do g++ -c -o {tmp_path}/$n.o {source} & done; wait"
    run = profiler.record(*RAW_NAMES, "--", "sh", "-c", script, rate=RATE,
                          prefix=(*PERF_RECORD, "-o", data, "--"))

    assert_top_functions_agree(run.folded.under("cc1plus"), perf_report(data, "cc1plus"))
