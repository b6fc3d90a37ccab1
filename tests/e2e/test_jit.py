"""Generated code gets the names in its process's perf map."""

import os
import re
import time
from pathlib import Path

import pytest

from harness.jit import SECONDS, USER, Jit, entry
from harness.profiler import RATE
from harness.programs import compile_program, output_of
from harness.roots import has_open, paused, place
from harness.sandbox import wait_until
from harness.tolerance import assert_samples

SCRIPT = """
const fs = require("fs");
function gate() { fs.writeSync(1, "ready\\n"); fs.readSync(0, Buffer.alloc(1)); }
function crunch(x) { for (let i = 0; i < 1e5; i++) x = (x * 31 + i) | 0; return x; }
for (const rounds of [50, 1500]) {
    for (let i = 0; i < rounds; i++) globalThis.sink = crunch(i);
    gate();
}
"""
CLASS = """
public class Hot {
    static int sink;
    static int crunch(int x) { for (int i = 0; i < 100000; i++) x = x * 31 + (i ^ x); return x; }
    public static void main(String[] arguments) throws Exception {
        for (int rounds : new int[] {50, 2000}) {
            for (int i = 0; i < rounds; i++) sink += crunch(i);
            System.out.println("ready");
            System.in.read();
        }
    }
}
"""


@pytest.fixture
def start_jit(host, static_jit, tmp_path):
    return lambda rounds=1: Jit(host, static_jit, tmp_path / "root", rounds)


def assert_rounds(run, *names):
    """Each round of the workload was given the name at its place in the list."""
    for name in names:
        assert_samples(run.folded.ending("main", name).total, SECONDS * names.count(name), RATE)


def finish(jit, run):
    jit.process.finish()
    return run.wait()


def await_reading(jit, run):
    wait_until(lambda: has_open(run, jit.map), "the profiler to open the map")


@pytest.mark.parametrize("owner", [0, USER])
def test_map_of_root_or_of_the_user_is_used_after_the_exit(profiler, start_jit, owner):
    jit = start_jit(2)
    jit.append(entry(0, "a name; with blanks"))
    os.chown(jit.map, owner, owner)

    assert_rounds(finish(jit, profiler.attach("-p", jit.pid)), "a name: with blanks", "[unknown]")


def test_map_is_found_by_the_pid_that_the_process_knows(profiler, namespace, static_jit, tmp_path):
    jit = Jit(namespace, static_jit, tmp_path / "root")
    jit.append(entry(0, "inner"))
    jit.map.with_name(f"perf-{jit.pid}.map").write_text(entry(0, "outer"))

    assert_rounds(finish(jit, profiler.attach("-a", "-p", jit.pid)), "inner_[j]")


def test_code_in_a_shared_view_of_a_read_only_file_is_generated_code(profiler, host, build):
    process = host.start_gated(build("jit", "jit.c", "-DSHARED_VIEW"), SECONDS, 1)
    perf_map = Path(f"/tmp/perf-{process.pid}.map")
    perf_map.write_text(entry(0, "shared"))
    try:
        run = profiler.attach("-p", process.pid)
        process.finish()
        assert_rounds(run.wait(), "shared")
    finally:
        perf_map.unlink()


def test_link_within_the_root_leads_where_it_does_for_the_process(profiler, start_jit):
    jit = start_jit()
    (jit.root / "elsewhere").write_text(entry(0, "linked"))
    jit.map.symlink_to("/elsewhere")

    assert_rounds(finish(jit, profiler.attach("-p", jit.pid)), "linked")


def test_map_is_read_as_it_grows_and_later_entries_win(profiler, start_jit):
    jit = start_jit(3)
    jit.append(entry(0, "early", functions=2) + entry(1, "half").rstrip())
    run = profiler.attach("-p", jit.pid)
    jit.play_round()
    await_reading(jit, run)
    jit.append("_and_half\n" + entry(2, "outdated") + entry(2, "late"))

    assert_rounds(finish(jit, run), "early", "half_and_half", "late")


def test_a_process_that_we_may_not_signal_is_named_only_at_its_end(profiler, start_jit):
    jit = start_jit()
    jit.append(entry(0, "outdated"))
    run = profiler.attach("-p", jit.pid, prefix=("setpriv", "--bounding-set=-kill"))
    jit.play_round()
    await_reading(jit, run)
    jit.append(entry(0, "final"))

    assert_rounds(finish(jit, run), "final")


@pytest.mark.parametrize("in_place", [True, False])
@pytest.mark.parametrize("name", ["new", "after", "much_longer"])
def test_rewritten_map_is_read_afresh(profiler, start_jit, name, in_place):
    jit = start_jit()
    unchanged = entry(9, "idle") * 100
    jit.append(entry(0, "prior") + unchanged)
    run = profiler.attach("-p", jit.pid)
    jit.play_round()
    await_reading(jit, run)
    if not in_place:
        jit.map.unlink()
    jit.map.write_text(entry(0, name) + unchanged)

    assert_rounds(finish(jit, run), name)


def test_map_deleted_at_the_exit_is_read_to_its_end(profiler, start_jit):
    jit = start_jit(2)
    jit.append(entry(0, "first"))
    run = profiler.attach("-p", jit.pid)
    jit.play_round()
    await_reading(jit, run)
    with paused(run):
        jit.append(entry(1, "last"))
        jit.map.unlink()

    assert_rounds(finish(jit, run), "first", "last")


def test_maps_beyond_the_budget_stay_within_it_and_give_all_their_names(profiler, host, static_jit,
                                                                        tmp_path):
    jits = [Jit(host, static_jit, tmp_path / f"root{number}", rounds=2) for number in range(3)]
    # In memory, each would take 120 MiB.
    jits[0].append(entry(0, "early") + entry(1, "stale") + "1 1 a\n" * 4_800_000 + entry(1, "late"))
    for jit in jits[1:]:
        os.link(jits[0].map, jit.map)
    run = profiler.attach("-p", ",".join(str(jit.pid) for jit in jits))
    for jit in jits:
        jit.process.release()
    for jit in jits:
        jit.process.await_gate()
        jit.process.finish()

    assert_rounds(run.wait(), *["early", "late"] * len(jits))
    assert 100 << 20 < run.stats["peak_rss_bytes"] < 200 << 20


def test_a_map_that_outgrows_the_limit_leaves_no_stale_name(profiler, start_jit):
    jit = start_jit()
    jit.append(entry(0, "stale"))
    run = profiler.attach("-p", jit.pid)
    jit.play_round()
    await_reading(jit, run)
    os.truncate(jit.map, 256 << 20)
    jit.append("\n" + entry(0, "fresh"))

    assert_rounds(finish(jit, run), "[unknown]")
    assert "larger than 256 MiB" in run.stderr


def test_map_of_an_earlier_process_is_refused(profiler, start_jit):
    jit = start_jit()
    jit.append(entry(0, "stale"))
    os.utime(jit.map, (time.time() - 60,) * 2)
    run = finish(jit, profiler.attach("-p", jit.pid))

    assert_rounds(run, "[unknown]")
    assert "older than the process" in run.stderr


def test_map_of_another_user_is_refused_with_one_warning(profiler, start_jit):
    jit = start_jit()
    jit.append(entry(0, "planted"))
    os.chown(jit.map, USER + 1, USER)
    run = profiler.attach("-p", jit.pid)
    jit.play_round()
    wait_until(lambda: "belongs" in run.stderr, "the warning")
    jit.append(entry(0, "planted_again"))

    assert_rounds(finish(jit, run), "[unknown]")
    assert run.stderr.count("belongs") == 1


@pytest.mark.parametrize("age, name", [(0, "brief"), (60, "[unknown]")])
def test_map_is_judged_though_its_process_left_unseen(profiler, host, static_jit, tmp_path, age,
                                                      name):
    root = place(static_jit, tmp_path / "root/jit").parent
    place("/bin/busybox", root / "sh")
    (root / "tmp").mkdir()
    script = f"echo ready; read _; unset WORKLOAD_GATED; /jit {SECONDS} 1 >&2 & wait"
    (root / "dev").mkdir()
    (root / "dev/null").touch()
    shell = host.start_gated("chroot", f"--userspec={USER}:{USER}", root, "/sh", "-c",
                             f"{script}; echo $!; read _")
    run = profiler.attach("--children", "-p", shell.pid)
    with paused(run):
        shell.release()
        path = root / f"tmp/perf-{int(shell.stdout.readline())}.map"
        path.write_text(entry(0, "brief"))
        os.chown(path, USER, USER)
        os.utime(path, (time.time() - age,) * 2)

    assert_rounds(run.stop(), name)


@pytest.fixture
def start_runtime(host):
    """Starts a runtime, which warms up before its first gate, and removes its map afterwards."""
    maps = []

    def start(*command):
        process = host.start_gated(*command)
        maps.append(Path(f"/tmp/perf-{process.pid}.map"))
        return process

    yield start
    for path in maps:
        path.unlink(missing_ok=True)


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    folder = tmp_path_factory.mktemp("java")
    (folder / "Hot.java").write_text(CLASS)
    output_of("javac", "-J-XX:TieredStopAtLevel=1", folder / "Hot.java")
    return "java", "-Xbatch", "-XX:+UseSerialGC", "-cp", folder


def assert_mostly_in(folded, function, caller):
    hot = folded.where(lambda stack: re.search(function, stack[-1]))
    assert hot.total > 0.5 * folded.total > 25
    assert hot.where(lambda stack: caller in ";".join(stack)).total > 0.9 * hot.total


def test_node_is_named(profiler, start_runtime, tmp_path):
    target = start_runtime("env", "-C", tmp_path,  # It leaves a log where it runs.
                           "node", "--perf-basic-prof", "--no-turbo-inlining", "-e", SCRIPT)
    run = profiler.attach("-L", target.pid)
    target.finish()

    assert_mostly_in(run.wait().folded, r"^(JS|LazyCompile):.crunch", caller="node::Start")
    assert not run.folded.where(lambda stack: sum("crunch" in frame for frame in stack) > 1)


def test_java_is_named_by_a_map_written_afterwards(profiler, host, start_runtime, java):
    target = start_runtime(*java, "-XX:+PreserveFramePointer", "-XX:-Inline", "Hot")
    run = profiler.attach("-p", target.pid)
    target.release()
    target.await_gate()
    host.run("jcmd", target.pid, "Compiler.perfmap")
    target.finish()

    assert_mostly_in(run.wait().folded, r"int Hot\.crunch\(int\)", caller="JavaMain")
    assert not run.folded.where(lambda stack: sum("crunch" in frame for frame in stack) > 1)
    assert "Interpreter" not in run.folded.through("Hot.main").frames


def summary_of(profiler, target, *options):
    run = profiler.start("-F", RATE, *options, "-p", target.pid).await_recording()
    target.finish()
    return " ".join(run.wait().stdout.split())


def test_summary_names_the_flag_that_node_lacks(profiler, start_runtime):
    assert "--perf-basic-prof" in summary_of(profiler, start_runtime("node", "-e", SCRIPT),
                                             "--frames", "native")


def test_summary_names_the_flag_and_the_command_that_java_lacks(profiler, start_runtime, java):
    summary = summary_of(profiler, start_runtime(*java, "Hot"), "--frames", "native")

    assert "-XX:+PreserveFramePointer" in summary and "Compiler.perfmap" in summary


@pytest.mark.parametrize("library, cure", [("libjvm.so", "jcmd PID Compiler.perfmap"),
                                           ("libcoreclr.so", "DOTNET_PerfMapEnabled=1")])
def test_a_runtime_is_known_though_no_sample_reaches_it(profiler, host, tmp_path, library, cure):
    runtime = compile_program(tmp_path / library, "unwinding/framed_plugin.c", "-shared", "-fPIC",
                              "-DWORK=unused", "-DFRAME_SIZE=256")
    program = compile_program(tmp_path / "jit", "jit.c", "-Wl,--no-as-needed", runtime)

    assert cure in summary_of(profiler, host.start_gated(program, SECONDS, 1))
