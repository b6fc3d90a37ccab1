"""Kills, stops, closed pipes, full disks, failing allocations, rivals and storms."""

import contextlib
import gzip
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness.folded import Folded
from harness.profiler import RATE
from harness.programs import compile_program, workload
from harness.sandbox import children_of, cpu_seconds, status_field, wait_until
from harness.saved import report, run_report
from harness.tolerance import assert_samples

SPIN = workload("spin")


def bpf_objects_of(run):
    found = set()
    for path in Path(f"/proc/{run.process.pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.update(re.findall(r"^(prog|map|link)_id:\s*(\d+)", path.read_text(), re.M))
    return found


def is_loaded(kind, number):
    return not subprocess.run(["/usr/sbin/bpftool", kind, "show", "id", number],
                              capture_output=True).returncode


def living(pids):
    """{pid: state} of those that have not exited."""
    states = {}
    for pid in pids:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            states[pid] = status_field(pid, "State")[0]
    return {pid: state for pid, state in states.items() if state not in "ZX"}


def test_kill_leaves_nothing_but_the_running_command(isolated_profiler):
    run = isolated_profiler.attach("-e", "cpu-clock", "--off-cpu", "--no-cache", "--", SPIN, 600)
    wait_until(lambda: len(children_of(run.process.pid)) == 3, "the workers")
    children, objects = children_of(run.process.pid), bpf_objects_of(run)
    [command] = [pid for pid in children if status_field(pid, "Name") == ["spin"]]
    assert {kind for kind, _ in objects} == {"prog", "map", "link"}
    assert all(is_loaded(*each) for each in dict(objects).items())
    run.process.kill()
    run.wait(-signal.SIGKILL)

    for each in objects:
        wait_until(lambda: not is_loaded(*each), f"{each} to be unloaded")
    wait_until(lambda: living(children) == {command: "R"}, "only the command to be left")
    assert sorted(os.listdir(run.folder)) == ["stderr", "stdout"]


@pytest.mark.parametrize("delay", [0, 0.01, 0.03, 0.1, 0.2, 0.3])
def test_kill_at_any_moment_leaves_no_task_and_no_half_file(namespace, isolated_profiler, tmp_path,
                                                            delay):
    out = tmp_path / "out"
    out.mkdir()
    run = isolated_profiler.start("-F", RATE, "-o", out / "a.pb.gz", "--stats", out / "stats.json",
                                  "--", SPIN, 0.05)
    wait_until(lambda: run.process.poll() is not None or children_of(run.process.pid), "the fork")
    time.sleep(delay)
    run.process.kill()
    run.wait(None)

    wait_until(lambda: not living(children_of(namespace.init_pid)), "the orphans to end")
    for path in out.iterdir():
        assert {"a.pb.gz": gzip.decompress, "stats.json": json.loads}[path.name](path.read_bytes())


def test_five_seconds_of_sigstop_are_counted_and_repaired(namespace, isolated_profiler, spinners):
    alpha, beta = spinners
    rate = 4999
    pinned = ("taskset", "-c", min(os.sched_getaffinity(0)))
    changing = namespace.start_gated(*pinned, alpha, 0, beta, 0.3, SPIN, 0)
    load = namespace.start_gated(*pinned, workload("many_stacks"), 600)
    run = isolated_profiler.attach("-p", f"{changing.inner_pid},{load.inner_pid}",
                                   "--stack-storage-size", 64, rate=rate)
    run.process.send_signal(signal.SIGSTOP)
    load.release()
    time.sleep(5)
    wait_until(lambda: cpu_seconds(load.pid) > 2, "the buffer to overflow")
    changing.release()
    changing.await_gate()
    burnt = cpu_seconds(load.pid)
    load.kill()
    load.wait()
    run.process.send_signal(signal.SIGCONT)
    run.await_recording()
    changing.finish()
    folded = run.wait().folded

    assert run.stats["lost_by_cause"]["buffer_full"] > 0
    assert_samples(folded.total, burnt + 0.3, rate)
    assert_samples(folded.under("beta").ending("main", "beta_work").total, 0.3, rate, slack=0.25)
    assert "alpha_work" not in folded.under("beta").frames
    assert run.stats["tracked_processes"] == run.stats["tracked_threads"] == 0


def test_closed_pipes_spare_the_other_outputs(profiler):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        run = profiler.record("-v", "-o", "/dev/stdout", "--format", "folded", "--", SPIN, 0.1,
                              stdout=pipe, stderr=pipe)

    assert_samples(run.folded.ending("work").total, 0.1, RATE)


def test_full_disk_spares_the_old_file_and_the_other_outputs(namespace, isolated_profiler,
                                                             tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    namespace.run("mount", "-t", "tmpfs", "-o", "size=8k", "small", disk)
    namespace.run("sh", "-c", f"echo old > {disk}/old.html")
    run = isolated_profiler.record("-o", disk / "old.html", "-o", disk / "new.html", "--", SPIN,
                                   0.1, status=1)

    assert run.stderr.count("No space left on device; free some space") == 2
    assert namespace.run("sh", "-c", f"ls -A {disk}; cat {disk}/*") == "old.html\nold\n"
    assert_samples(run.folded.ending("work").total, 0.1, RATE)


@pytest.fixture(scope="module")
def failing_at(tmp_path_factory):
    """failing_at(N) goes before a command, whose Nth allocation then fails."""
    library = compile_program(tmp_path_factory.mktemp("malloc") / "failing.so",
                              "faults/failing_malloc.c", "-shared", "-fPIC")
    return lambda number: ("env", f"LD_PRELOAD={library}", f"FAIL_AT={number}")


def spread(stderr, count):
    """Numbers of allocations, evenly over all that a run made."""
    total = int(re.search(r"(\d+) allocations", stderr)[1])
    return range(1, total + 1, max(total // count, 1))


def test_failing_allocation_ends_a_recording_cleanly(isolated_profiler, failing_at):
    def record(number):
        return isolated_profiler.record("--", SPIN, 0.02, prefix=failing_at(number), status=None)

    record(0)  # Fills the cache.
    failures = 0
    for number in spread(record(0).stderr, 20):
        run = record(number)
        assert run.status in (0, 1), f"allocation {number}: {run.stderr}"
        assert set(os.listdir(run.folder)) <= {"stdout", "stderr", "out.folded", "stats.json"}
        if run.status:
            failures += 1
            # libbpf does not always pass the cause on.
            assert re.search("memory|BPF programs", run.stderr), f"allocation {number}"
        else:
            assert run.folded.total > 0
        if (run.folder / "out.folded").exists():
            assert Folded.parse((run.folder / "out.folded").read_text()).total > 0
    assert failures


def test_failing_allocation_gives_the_right_report_or_none(failing_at, tmp_path):
    source, out = tmp_path / "in.pb.gz", tmp_path / "out"
    report("-", "-o", source, input=b"app;main;parse 3\napp;main;print 2\nother;idle 1\n")
    out.mkdir()
    outputs = [word for ending in ("folded", "pb.gz", "txt", "svg", "json", "html")
               for word in ("-o", out / f"a.{ending}")]

    def convert(number):
        result = run_report(source, "--focus", "ma.n", *outputs, prefix=failing_at(number),
                            status=None)
        files = {path.name: path.read_bytes() for path in out.iterdir()}
        for name in files:
            (out / name).unlink()
        return result.returncode, result.stderr.decode(), files

    _, count, right = convert(0)
    assert right["a.folded"] == b"app;main;parse 3\napp;main;print 2\n"
    for number in spread(count, 100):
        status, stderr, files = convert(number)
        assert files.items() <= right.items(), f"allocation {number}"
        assert (status == 1 and "memory" in stderr) or (status == 0 and files == right), \
            f"allocation {number}: status {status}, {stderr}"


def test_two_instances_each_get_every_sample(profiler, host, tmp_path):
    target, shared = host.start_gated(SPIN, 0.3), tmp_path / "shared.folded"
    runs = [profiler.attach("-o", shared, "-p", target.pid, rate=rate) for rate in (RATE, 499)]
    target.finish()

    for run, rate in zip(runs, (RATE, 499)):
        assert_samples(run.wait().folded.ending("main", "work").total, 0.3, rate)
    assert Folded.parse(shared.read_text()).counts in [run.folded.counts for run in runs]


def test_bpf_programs_that_load_while_another_profiler_listens_cost_no_sample(
        namespace, isolated_profiler):
    pinned = ("taskset", "--cpu-list", min(os.sched_getaffinity(0)))
    run = isolated_profiler.attach()
    # The kernel's records of those programs end in what the buffer held before, so fill it once.
    # Slowly, since the profilers of other tests are told of these mappings too.
    for _ in range(max(run.buffer_sizes()) // 64_000):
        namespace.run(*pinned, workload("remap"), 1000)
        time.sleep(0.02)
    isolated_profiler.record("--", *pinned, workload("bpf_runner"), "keep", 0, *"abcdefghijklmnop")
    namespace.run(*pinned, SPIN, 0.3)

    assert_samples(run.stop().folded.ending("main", "work").total, 0.3, RATE)


def test_fork_storm_is_named_and_leaves_nothing_tracked(isolated_profiler):
    run = isolated_profiler.record("--", workload("fork_storm"), 10, 2)

    # Each process burns at least this much.
    assert run.folded.ending("main", "storm", "work").total >= 0.5 * 2 * 1024 * 0.0002 * RATE
    assert run.stats["lost"] == 0
    # A process that waits for a CPU in the midst of fork() keeps its memory locked meanwhile.
    assert not [line for line in run.stderr.splitlines() if "does not answer" not in line]
    assert run.stats["tracked_processes"] == run.stats["tracked_threads"] == 0
