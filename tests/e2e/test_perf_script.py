"""`profile report` reads the text of `perf script`, and finds in it what `perf report` does."""

import gzip
import json
import re
from collections import Counter

import pytest

from harness.diff import diff_json, run_diff, significant
from harness.programs import compile_program, output_of, workload
from harness.saved import refusal, report, report_folded, run_report

RATE = 999
THREADS = ["a 12 [3] 4.5: x", "tmux: server", "#1", "1234", "worker 7"]
FUNCTOR = "Functor<unsigned long, int (*)(char)>::operator()"
SOURCE = """
#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

volatile long sum;
char buffer[1 << 20];

static inline __attribute__((always_inline)) void inlined()
{ for (int i = 0; i < 1000000; i++) sum += i; }

template <class A, class B> struct Functor {
    __attribute__((noinline)) void operator()() {
        for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 40;)
            inlined();
    }
};

void *work(void *name)
{
    int zero = open("/dev/zero", O_RDONLY);

    if (name)
        prctl(PR_SET_NAME, name);
    Functor<unsigned long, int (*)(char)>()();
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 100;)
        sum += read(zero, buffer, sizeof(buffer));
    return nullptr;
}

int main(int count, char **names)
{
    pthread_t thread;

    while (--count) {
        pthread_create(&thread, nullptr, work, names[count]);
        pthread_join(thread, nullptr);
    }
    work(nullptr);
}
"""
CLOCK = ("-e", "cpu-clock", "-F", RATE)
RECORDINGS = {
    "flat": (*CLOCK, "--sample-cpu", "-k", "monotonic"),
    "graph": (*CLOCK, "--sample-cpu", "-k", "monotonic", "-g", "--switch-events", "--namespaces"),
    "dwarf": ("-e", "task-clock:u", "-F", 199, "--call-graph", "dwarf"),
    "several": ("-g", "-e", "page-faults,sched:sched_switch,cpu-clock/period=500000/"),
    "several flat": ("-e", "page-faults/period=3/u,raw_syscalls:sys_enter,cpu-clock:pp", "-d"),
    "group": ("-e", "{cpu-clock,page-faults}:S"),
}


def perf_record(data, options, *command):
    output_of("perf", "record", "--quiet", "--no-buildid", "--no-buildid-cache", "--no-bpf-event",
              "-o", data, *options, "--", *command)
    return data


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("perf")
    (folder / "app.cc").write_text(SOURCE)
    program = compile_program(folder / "app", folder / "app.cc", "-g")
    return {name: perf_record(folder / name, options, program, *THREADS)
            for name, options in RECORDINGS.items()}


def script(data, *options):
    return output_of("perf", "script", "-i", data, *options).encode()


def perf_report(data, key, column="sample"):
    """For each event, the samples or the sum of the periods by `key`."""
    text = output_of("perf", "report", "-i", data, "--stdio", "--no-children", "--no-group",
                     "--no-inline", "-g", "none", "-t", "\t", "-F", f"{column},{key}")
    events = {}
    for event, table in re.findall(r"of events? '(.*)'\n((?:(?!# Samples).*\n)*)", text):
        events[event] = Counter()
        for value, name in re.findall(r"^ *(\d+) *\t(.*)$", table, re.M):
            events[event][re.sub(r"^\[[.k]\] ", "", name.strip())] += int(value)
    return events


def as_json(text, *options):
    return json.loads(report("--format", "json", *options, input=text))


def named(counter):
    return {name: count for name, count in counter.items()
            if "0x" not in name and name not in ("[unknown]", "0" * 16)}


@pytest.mark.parametrize("recording", ["flat", "graph"])
def test_any_choice_of_fields_gives_the_threads_and_functions_of_perf_report(recorded, recording):
    data = recorded[recording]
    [threads], [functions] = perf_report(data, "comm").values(), perf_report(data, "sym").values()
    assert set(THREADS) < set(threads) and FUNCTOR in functions

    for options in ["", "--header -I", "--ns", "-F +pid,+misc,+tod", "-F -period",
                    "-F -event,-period", "-F -time", "-F -tid,-cpu", "-F -dso,-symoff",
                    "-F comm,ip,sym", "-F comm,pid,tid,cpu,time,event,ip,sym,dso",
                    "--header -F comm,tid,period,ip,sym,dso",
                    "-F comm,event,ip,sym", "-F comm,time,ip,sym", "--deltatime",
                    "--show-task-events --show-mmap-events --show-switch-events "
                    "--show-namespace-events"]:
        folded = report_folded(input=script(data, *options.split()))
        assert folded.roots == threads, options
        assert named(folded.leaves) == named(functions), options

    nameless = report_folded(input=script(data, "-F", "ip,sym"))
    assert nameless.roots == {"[unknown]": threads.total()}
    assert named(nameless.leaves) == named(functions)


def test_periods_of_an_event_without_a_name_are_summed(recorded):
    [threads] = perf_report(recorded["flat"], "comm", "period").values()
    text = script(recorded["flat"], "-F", "-event")

    assert report_folded("--metric", "unnamed-event", input=text).roots == threads


def test_kernel_frames_are_told_from_the_user_s(recorded):
    [modules] = perf_report(recorded["graph"], "dso").values()
    text = script(recorded["graph"])

    assert as_json(text)["parts"]["kernel"] == modules["[kernel.kallsyms]"] > 0
    assert report_folded("-a", input=text).through("vfs_read_[k]").total > 0


def test_inlined_frames_and_source_lines_are_kept(recorded):
    [functions] = perf_report(recorded["dwarf"], "sym").values()
    plain, with_lines = script(recorded["dwarf"]), script(recorded["dwarf"], "-F", "+srcline")
    folded = report_folded("-a", input=plain)
    line = SOURCE[:SOURCE.index("sum += i")].count("\n") + 1

    assert folded.total == functions.total()
    assert folded.ending("work", FUNCTOR, "inlined_[i]").total > 0
    assert report_folded("--no-inline", input=plain).leaves[FUNCTOR] == functions[FUNCTOR]
    assert report_folded("-a", input=with_lines).counts == folded.counts
    assert f"inlined (app.cc:{line})" in report_folded("--lines", input=with_lines).leaves


@pytest.mark.parametrize("recording", ["several", "several flat"])
def test_each_event_is_a_metric(recorded, recording):
    data = recorded[recording]
    samples, periods = perf_report(data, "comm"), perf_report(data, "comm", "period")
    text = script(data, "--header")
    metrics = {metric["name"]: metric for metric in as_json(text)["metrics"]}

    assert len(metrics) == len(samples) == 3 and next(iter(metrics)) == "cpu-clock"
    for event in samples:
        metric = metrics["cpu-clock" if event.startswith("cpu-clock") else event]
        is_weighted = event.startswith("page-faults")
        assert metric["unit"] == ("events" if is_weighted else "samples")
        assert (report_folded("--metric", metric["name"], input=text).roots
                == (periods if is_weighted else samples)[event])
        if metric["name"] == "cpu-clock":
            assert metric["recorded"] * metric["period_ns"] == periods[event].total()


def test_frame_is_found_after_a_payload_or_the_address_of_data(recorded):
    data = recorded["several flat"]
    text = script(data, "-F", "trace:+ip,+sym,+dso,+period", "-F", "sw:+addr")

    for event, functions in perf_report(data, "sym", "period").items():
        if not event.startswith("cpu-clock"):
            assert named(report_folded("--metric", event, input=text).leaves) == named(functions)


def test_clock_with_uneven_periods_is_counted_in_nanoseconds(recorded):
    text = script(recorded["group"])
    saved = run_report("--format", "pprof", input=text).stdout
    periods = perf_report(recorded["group"], "comm", "period")
    total = sum(counter.total() for counter in periods.values())

    for found in as_json(text), as_json(saved):
        assert (found["metric"]["unit"], found["metric"]["period_ns"]) == ("nanoseconds", 1)
        assert sum(metric["recorded"] for metric in found["metrics"]) == total


def test_clock_gives_a_load(recorded):
    text = script(recorded["flat"], "--header")
    times = [float(word[:-1]) for word in script(recorded["flat"], "-F", "time").split()]
    run = as_json(text)["run"]

    assert run["duration_ns"] / 1e9 == pytest.approx(max(times) - min(times) + 1 / RATE, abs=2e-6)
    assert f"# hostname : {run['host']}\n".encode() in text
    assert ", load " in report(input=text)
    assert ", load " not in report(input=script(recorded["flat"], "--deltatime"))
    assert b"leaves out the time in the kernel" in run_report(
        input=script(recorded["dwarf"], "--no-inline")).stderr


def test_tasks_can_be_chosen_and_grouped(recorded):
    [threads] = perf_report(recorded["flat"], "pid").values()
    tids = {name.split(":", 1)[1]: int(name.split(":")[0]) for name in threads}
    text, total = script(recorded["flat"], "-F", "+pid"), threads.total()
    pid, tid = tids["app"], tids["#1"]

    assert report_folded("-p", pid, input=text).total == total
    assert report_folded("--comm", "app", "--by", "process", input=text).roots["app"] >= total - 2
    assert f"#1-{pid}/{tid}" in report_folded("--by", "tid", input=text).roots
    assert report_folded("-L", tid, input=text).total == threads[f"{tid}:#1"]
    assert b"-F +pid" in run_report("-p", pid, input=script(recorded["flat"])).stderr


def test_it_merges_and_compares_with_our_own_profiles(profiler, tmp_path):
    ours, theirs = tmp_path / "ours.pb.gz", tmp_path / "perf.txt"
    other = compile_program(tmp_path / "spin", "spin.c", "-DWORK=other_work")
    profiler.run("-F", RATE, "-o", ours, "--", workload("spin"), 0.2)
    theirs.write_bytes(script(perf_record(tmp_path / "data", (*CLOCK, "-g"), other, 0.2)))
    merged = run_report("-f", ours, theirs)

    assert not merged.stderr
    assert (report_folded(input=merged.stdout).total
            == report_folded(ours).total + report_folded(theirs).total)
    assert {"work", "other_work"} <= set(significant(diff_json(ours, theirs)))
    assert "it is one profile" in run_diff(theirs, status=1).stderr


def sample(*frames, head="app  4242 [000]   100.000001:    1000000 cpu-clock: "):
    lines = (f"\t{address:16x} {text}\n" for address, text in frames)
    return f"{head}\n{''.join(lines)}\n"


MAIN = (0x1170, "main+0x10 (/opt/app)")
TWO = sample((0x1149, "café+0x9 (/opt/app)"), MAIN) + sample(MAIN)


@pytest.mark.parametrize("content", [
    TWO.replace("\n", "\r\n").encode("utf-16"), TWO.replace("\n", "\r").encode("utf-8-sig"),
    TWO.expandtabs().encode(), TWO.rstrip().encode(), TWO.replace("\n\n", "\n").encode(),
    re.sub(" +", " ", TWO.replace("4242", "42")).encode(), gzip.compress(TWO.encode()),
    f"# cmdline : perf record sh -c a\nb 1\n# event : name = cpu-clock, \n{TWO}".encode(),
], ids=["powershell", "cr", "spaces", "no last newline", "no blank lines", "squeezed", "gzip",
        "command of two lines"])
def test_every_form_of_the_text_gives_the_clean_result(content):
    result = run_report("-f", input=content)

    assert (result.stdout.decode(), result.stderr) == ("app;main 1\napp;main;café 1\n", b"")


@pytest.mark.parametrize("address, text, name, module", [
    (0x1a30, "[unknown] (/lib/libfoo.so)", "libfoo.so+0x1a30", "libfoo.so"),
    (0x7f0000001a30, "[unknown] ([unknown])", "[unknown]", ""),
    (2**64 - 1, "[unknown] ([unknown])", "[unknown]", ""),
    (0x1a30, "f(int (*)()) const+0x1 (/a (1)/my app (deleted))", "f(int (*)()) const", "my app"),
    (0x7f0000001a30, "JS:*f (/a.js:1)+0x1 (/tmp/perf-42.map)", "JS:*f (/a.js:1)_[j]", "[jit]"),
    (0x80, "Interpreter+0x1 (/root/jit/jitted-42-7.so)", "Interpreter_[j]", "[jit]"),
    (0xffffffffc0001000, "f+0x1 (/lib/modules/6.1/ext4.ko.xz)", "f_[k]", "[ext4]"),
    (0x1000, "f+0x1 ([xfs])", "f_[k]", "[xfs]"),
    (0xffff800008001000, "f+0x1 (/usr/lib/debug/boot/vmlinux-6.1)", "f_[k]", "[kernel]"),
    (0xffffffffff600000, "f+0x1 ([vsyscall])", "f", "[vsyscall]"),
    (0x1a30, "alias+0x1 (inlined)", "alias", ""),
])
def test_frames_of_every_kind(address, text, name, module):
    content = sample((address, text), MAIN).encode()

    assert report("-f", "-a", input=content) == f"app;main;{name} 1\n"
    assert as_json(content)["functions"][0]["module"] == module


def test_tasks_without_a_name_or_an_id_are_counted():
    text = "".join(f"{comm:>16} {tid:5}   100.000001: cpu-clock: {1:16x} f (/app)\n"
                   for comm, tid in [("", 42), (":-1", -1), ("swapper", 0)])

    assert report_folded(input=text.encode()).roots == {"[unknown]": 1, ":-1": 1, "swapper": 1}


def test_name_that_looks_like_a_field_is_a_name_where_the_others_are():
    text = "".join(sample(MAIN, head=name) for name in ("app", "postgres:", "port 50051"))

    assert report_folded(input=text.encode()).roots == {"app": 1, "postgres:": 1, "port 50051": 1}


def test_lost_records_are_announced():
    text = TWO + "app  4242   100.000002: PERF_RECORD_LOST lost 5\nPERF_RECORD_FINISHED_ROUND\n"
    result = run_report("-f", input=text.encode())

    assert b"lost 5 records" in result.stderr and report_folded(input=result.stdout).total == 2


@pytest.mark.parametrize("text, line, cause", [
    ("Warning:\n" + TWO, 1, "no sample or frame"),
    (TWO + "app;main 5\n", 8, "no sample or frame"),
    (TWO + "app  4242 [000]", 8, "fields of the first sample"),
    (TWO[:-6], 6, "cut short"),
    (TWO + "\t            1170 main (/opt/app)\n", 8, "outside any sample"),
    (TWO.replace("café", "caf\0"), 2, "zero byte"),
    (TWO + sample(head="app  4242   100.000001: cpu-clock:"), 8, "have a period"),
    ("# event : name = a, \n# event : name = b, \n" + sample(MAIN, head="app  4242"), 3,
     "several events"),
    (sample(*[MAIN] * 65537), 65538, "limit of 65536 frames"),
    ("".join(sample(head=f"app  4242 1.000000: e{i}:") for i in range(513)), 1025,
     "limit of 512 events"),
], ids=lambda value: "" if len(str(value)) > 30 or "\n" in str(value) else None)
def test_bad_line_is_named(text, line, cause):
    message = refusal(input=text.encode())

    assert f"stdin:{line}: " in message and cause in message


def test_limits_are_reached_and_held():
    huge = sample(MAIN, head=f"app  4242 1.000000: {2**63} cycles:")

    assert report_folded(input=sample(*[MAIN] * 65536).encode()).total == 1
    assert "limit of 2^62" in refusal(input=2 * huge.encode())


def test_what_can_be_read_as_folded_stacks_still_is():
    text = "app  4242   100.000001: sys:exit: NR 0 = 5\n"
    result = run_report("-f", input=text.encode())

    assert result.stdout.decode() == text and b"read as folded stacks" in result.stderr
