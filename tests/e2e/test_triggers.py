"""-e: counters, tracepoints and uprobes. Only files that a test built or copied are probed."""

import contextlib
import json
import os
import re
import signal
from pathlib import Path

import pytest

from harness.folded import Folded
from harness.profiler import Profiler
from harness.programs import compile_program, output_of, workload
from harness.roots import place, split_debug_file
from harness.sandbox import Namespace
from harness.tolerance import assert_samples

TRIGGERS = workload("triggers")
CALLS = 777
GETPPID = "tracepoint:syscalls:sys_enter_getppid"
NO_FRAME_POINTERS = "-fomit-frame-pointer"
INT3 = b"\xcc"


def events(*names):
    return [word for name in names for word in ("-e", name)]


def recorded(profiler, names, *arguments, **options):
    """The total of each of several events, and the run."""
    run = profiler.run(*events(*names), "--format", "json", *arguments, **options)
    metrics = json.loads(run.stdout)["metrics"]
    assert [metric["name"] for metric in metrics] == list(names)
    assert not any(metric["lost"] for metric in metrics)
    return [metric["recorded"] for metric in metrics]


def stacks(profiler, event, *arguments, **options):
    return Folded.parse(profiler.run("-f", "-e", event, *arguments, **options).stdout)


def refusal(profiler, event, status=1):
    """The one line with which an event is refused, before the command has started."""
    run = profiler.run("-e", event, "--", "echo", "started", status=status)
    assert not run.stdout
    [line] = run.stderr.splitlines()
    return line


def hide_tracing(namespace):
    namespace.run("sh", "-c", "umount --all --lazy --types tracefs,debugfs || true")


@pytest.fixture(scope="module")
def tracer(tmp_path_factory):
    """The profiler in a namespace that has tracefs, and not in the usual place."""
    folder = tmp_path_factory.mktemp("tracer")
    with contextlib.closing(Namespace()) as namespace:
        hide_tracing(namespace)
        namespace.run("mount", "--mkdir", "-t", "tracefs", "nodev", folder / "trace fs")
        yield Profiler(namespace, folder)


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("names") / "names", "probed/names.cc", "-g")


@pytest.fixture
def program(tmp_path):
    return place(TRIGGERS, tmp_path / "bin/triggers")


def test_every_page_fault_is_counted_with_a_cold_cache(profiler):
    folded = profiler.record("-e", "page-faults", "-c", 1, "--", TRIGGERS, "touch", 20000).folded
    assert 20000 <= folded.ending("main", "touch_pages").total <= 20005
    assert folded.total < 20300


def test_one_fault_in_n_is_sampled_and_scaled(profiler):
    folded = stacks(profiler, "page-faults", "-c", 10, "--", TRIGGERS, "touch", 50000)
    assert all(count % 10 == 0 for count in folded.counts.values())
    # Other tasks' faults move the CPU's counter too, so which of ours are sampled is chance.
    assert_samples(folded.through("touch_pages").total / 10, 50000, rate=1 / 10, slack=0)


@pytest.mark.parametrize("event, kind, function", [
    ("major-faults", "read", "read_from_disk"),
    ("context-switches", "nap", "nap"),
    ("cpu-migrations", "hop", "hop"),
])
def test_software_events_are_counted_where_they_happen(profiler, event, kind, function):
    folded = stacks(profiler, event, "--", "env", "-C", TRIGGERS.parent, TRIGGERS, kind, 50)
    # The scheduler adds switches and migrations of its own, and a short nap may be over at once.
    assert 45 <= folded.through(function).total <= 75


@pytest.mark.parametrize("flags", [[], [NO_FRAME_POINTERS], ["-no-pie"]], ids=str)
def test_every_call_of_a_probed_function_is_counted(profiler, build, flags):
    program = build("triggers", "triggers.c", *flags)
    for cache in ("cold", "warm"):
        run = profiler.record("-e", f"uprobe:{program}:probed", "--", program, "call", CALLS)
        assert run.folded.total == run.folded.ending("main", "call", "probed").total == CALLS
        assert (run.stats["files_parsed"] > 0) == (cache == "cold")


def test_a_probe_has_its_caller_with_frame_pointers_alone(profiler, program):
    folded = stacks(profiler, f"uprobe:{program}:probed", "--unwind", "fp",
                    "--", program, "call", CALLS)
    assert folded.ending("main", "call", "probed").total == CALLS


def test_96_uprobes_parse_their_file_once(profiler, build, tmp_path):
    numbers = range(1, 97)
    source = tmp_path / "many.c"
    source.write_text(
        "".join(f'__attribute__((noinline)) void f{n}(void) {{ asm(""); }}\n' for n in numbers)
        + "int main(void) {\n"
        + "".join(f"for (int i = 0; i < {n}; i++) f{n}();\n" for n in numbers) + "}\n")
    program = build("many", source, "-static")
    stats = tmp_path / "stats.json"
    probes = [f"uprobe:{program}:f{n}" for n in numbers]
    assert recorded(profiler, probes, "--no-cache", "--stats", stats, "--", program) == [*numbers]
    assert json.loads(stats.read_text())["files_parsed"] == 1


def test_a_function_is_found_by_any_of_its_names(profiler, names):
    calls = {"shop::add": 3 + 5, "shop::add(double)": 5, "_ZN4shop3addEi": 3, "shop::address": 7,
             "shop::twice": 11 + 13, "shop::twice<long>": 13, "plain": 17, "__other_name": 17}
    probes = [f"uprobe:{names}:{name}" for name in calls]
    assert recorded(profiler, probes, "--", names) == [*calls.values()]


def test_static_functions_of_one_name_are_all_probed(profiler, build, tmp_path):
    step = 'static __attribute__((noinline)) void step(void) { asm volatile(""); }\n'
    (tmp_path / "a.c").write_text(step + "void other(void) { step(); step(); }")
    (tmp_path / "b.c").write_text(step + "void other(void); int main(void) { other(); step(); }")
    program = build("twins", tmp_path / "b.c", tmp_path / "a.c")
    folded = stacks(profiler, f"uprobe:{program}:step", "--", program)
    assert folded.tally(lambda stack: stack[-2]) == {"other": 2, "main": 1}


def test_a_function_is_found_in_a_separate_debug_file(profiler, program):
    debug_file = program.with_suffix(".debug")
    split_debug_file(program, debug_file)
    probe = f"uprobe:{program}:probed"
    assert recorded(profiler, [probe], "--", program, "call", CALLS) == [CALLS]
    debug_file.unlink()
    assert "install its debug file" in refusal(profiler, probe)


def test_bare_names_are_looked_for_among_programs_and_libraries(profiler, program, tmp_path):
    libc = place(output_of("gcc", "-print-file-name=libc.so.6").strip(), tmp_path / "lib/libc.so.6")
    libc.with_name("libc.so").write_text("GROUP ( libc.so.6 )")
    paths = {"PATH": f"{program.parent}:{os.environ['PATH']}", "LD_LIBRARY_PATH": str(libc.parent)}
    probes = ["uprobe:triggers:probed", "uprobe:libc:getppid", "uprobe:libc.so.6:getppid"]
    assert recorded(profiler, probes, "--", "triggers", "call", CALLS, env=paths) == [CALLS] * 3


def first_byte(process, program, function):
    """Of a function, in a running program that is not position-independent."""
    address = re.search(rf"^(\w+) . {function}$", output_of("nm", program), re.M)[1]
    with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), 1, int(address, 16))


def test_only_the_named_process_gets_breakpoints(profiler, host, build):
    program = build("triggers", "triggers.c", "-no-pie")
    target, bystander = (host.start_gated(program, "thread", CALLS) for _ in range(2))
    run = profiler.attach("-e", f"uprobe:{program}:probed", "-p", target.pid)
    assert first_byte(target, program, "probed") == INT3
    assert first_byte(bystander, program, "probed") != INT3
    bystander.finish()
    target.finish()
    assert run.wait().folded.total == CALLS


def test_a_name_means_the_file_that_each_target_has_mapped(profiler, host, program, tmp_path):
    other = place(program, tmp_path / "other/triggers")
    targets = [host.start_gated(program, "call", 700), host.start_gated(other, "call", 77)]
    program.unlink()
    pids = ",".join(str(target.pid) for target in targets)
    run = profiler.attach("-e", "uprobe:triggers:probed", "-p", pids)
    run.process.send_signal(signal.SIGSTOP)  # So that the probe alone holds the deleted file.
    for target in targets:
        target.finish()
    run.process.send_signal(signal.SIGCONT)
    assert run.wait().folded.ending("call", "probed").total == CALLS


def test_a_path_is_looked_for_in_the_root_of_the_target(profiler, host, build, tmp_path):
    root = tmp_path / "root"
    place(build("static", "triggers.c", "-static"), root / "app/triggers")
    target = host.start_gated("unshare", "--root", root, "/app/triggers", "call", CALLS)
    run = profiler.attach("-e", "uprobe:/app/triggers:probed", "-p", target.pid)
    target.finish()
    assert run.wait().folded.ending("call", "probed").total == CALLS


def test_children_are_probed_too(profiler, host, program):
    shell = host.start_gated("sh", "-c", f"echo ready; read go; {program} call {CALLS}; true")
    run = profiler.attach("-e", f"uprobe:{program}:probed", "-p", shell.pid, "--children")
    shell.finish()
    assert run.wait().folded.total == CALLS


@pytest.mark.parametrize("event, kind, function, leaf", [
    (GETPPID, "call", "probed", "syscall"),
    ("tracepoint:sched:sched_switch", "nap", "nap", "schedule"),
    ("tracepoint:kmem:mm_page_alloc", "touch", "touch_pages", "alloc"),
])
def test_a_tracepoint_has_both_stacks_and_none_of_our_frames(tracer, event, kind, function, leaf):
    folded = tracer.record("-e", event, "--", TRIGGERS, kind, 100).folded.through(function)
    assert 95 <= folded.total <= 150
    assert leaf in folded.leaves.most_common(1)[0][0]
    assert not [frame for frame in folded.frames if re.search("bpf|perf_|traceiter", frame)]


def test_tracefs_is_found_below_debugfs(isolated_profiler, namespace, tmp_path):
    hide_tracing(namespace)
    assert "mount -t tracefs" in refusal(isolated_profiler, GETPPID)
    namespace.run("mount", "--mkdir", "-t", "debugfs", "nodev", tmp_path / "debug")
    assert recorded(isolated_profiler, [GETPPID], "--", TRIGGERS, "call", CALLS) == [CALLS]


def test_probes_obey_count_and_cpu(tracer, program):
    probes = [GETPPID, f"uprobe:{program}:probed"]
    command = ("--", program, "call", CALLS)
    on_cpu_1 = {"prefix": ("taskset", "-c", 1)}
    assert recorded(tracer, probes, "-c", 10, "-C", 1, *command, **on_cpu_1) == [770, 770]
    run = tracer.record(*events(*probes), "-C", 0, *command, status=None, **on_cpu_1)
    assert run.stats["samples"] == 0


def test_all_events_share_one_buffer_for_each_cpu(tracer, program, tmp_path):
    target = tracer.sandbox.start_gated(program, "call", CALLS)
    names = ["cpu-clock", "page-faults", "context-switches", GETPPID, f"uprobe:{program}:probed"]
    run = tracer.start(*events(*names), "--format", "json", "-p", target.inner_pid)
    assert len(run.await_recording().buffer_sizes()) == os.cpu_count()
    target.finish()
    metrics = json.loads(run.wait().stdout)["metrics"]
    assert [metric["name"] for metric in metrics] == names
    assert [metric["recorded"] for metric in metrics[-2:]] == [CALLS, CALLS]


def test_a_hardware_event_counts_or_says_what_would(profiler):
    if [*Path("/sys/bus/event_source/devices").glob("cpu*")]:
        assert stacks(profiler, "cycles", "--", TRIGGERS, "touch", 20000).through("main").total
    else:
        assert re.search("cycles: .* no PMU .*; use cpu-clock", refusal(profiler, "cycles"))


@pytest.mark.parametrize("event, status, message", [
    ("page-fault", 2, "try page-faults"),
    ("kprobe:vfs:read", 2, "tracepoint:GROUP:NAME"),
    ("tracepoint:sched", 2, "write tracepoint:GROUP:NAME"),
    ("uprobe::main", 2, "write uprobe:FILE:FUNCTION"),
    ("tracepoint:sched:sched_swich", 1, "try sched:sched_switch"),
    ("tracepoint:kmem:sched_switch", 1, "try sched:sched_switch"),
    ("uprobe:{names}:plian", 1, "try plain"),
    ("uprobe:{names}:add", 1, "try shop::add"),
    ("uprobe:{names}:chosen", 1, "is an IFUNC"),
    ("uprobe:{names}:melted", 1, "only inlined .* like main"),
    ("uprobe:{names}.gone:main", 1, "there is no file"),
    ("uprobe:libnowhere:main", 1, "give the file's path"),
    (f"uprobe:{__file__}:main", 1, "not a readable ELF file"),
])
def test_a_wrong_name_is_refused_with_what_would_work(tracer, names, event, status, message):
    assert re.search(message, refusal(tracer, event.format(names=names), status))
