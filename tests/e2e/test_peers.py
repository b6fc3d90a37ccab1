"""On real programs, the top functions are those that perf finds in the same work."""

from collections import Counter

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
    """Samples by (module, function), with raw names like ours."""
    report = output_of("perf", "report", "-i", data, "--stdio", "--quiet", "--no-demangle",
                       "--field-separator", "\t", "--fields", "sample,comm,dso,sym")
    counts = Counter()
    for line in filter(str.strip, report.splitlines()):
        count, name, module, function = (field.strip() for field in line.split("\t"))
        if name == comm:
            counts[module, function[len("[.] "):]] += int(count)
    return counts


def assert_top_functions_agree(folded, theirs):
    """Compares the kernel and the hottest other module but libc, where aliases abound."""
    modules = Counter()
    for (module, _), count in theirs.items():
        modules[module] += 0 if module == KERNEL or module.startswith("libc.") else count
    ours = folded.leaves
    print(theirs.most_common(20), ours.most_common(20), sep="\n")

    assert folded.total > 1000
    for wanted, suffix in ((KERNEL, "_[k]"), (modules.most_common(1)[0][0], "")):
        top = [(function + suffix, count) for (module, function), count in theirs.most_common()
               if module == wanted and not function.startswith(("0x", SWITCHED_IN))][:5]
        assert len(top) == 5
        for function, count in top:
            assert_same_share(ours[function], folded.total, count, theirs.total())
            assert ours[function] > 0 or count < 20
        assert_same_share(sum(ours[function] for function, _ in top), folded.total,
                          sum(count for _, count in top), theirs.total())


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
