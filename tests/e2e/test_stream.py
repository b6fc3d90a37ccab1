"""--events writes what the targets do as it happens, and never at the profile's cost."""

import json
import os
import shutil
import signal
import subprocess
from collections import Counter

import pytest

from harness.folded import Folded
from harness.jit import Jit, entry
from harness.programs import workload
from harness.sandbox import wait_until

FAULTS = ("-e", "page-faults", "-c", 1)
# Loads a library, and so maps code, between two gates.
LOADER = ("/usr/bin/python3", "-Sc", "import os; os.write(1, b'ready\\n'); os.read(0, 1); "
          "import _ctypes; os.write(1, b'ready\\n'); os.read(0, 1)")


def parse(data):
    assert not data or data.endswith(b"\n")
    events = [json.loads(line) for line in data.decode().split("\n")[:-1]]
    assert all({"type", "time_ns", "cpu", "pid", "tid"} <= event.keys() for event in events)
    times = [event["time_ns"] for event in events]
    assert times == sorted(times)
    return events


def of_type(events, *types):
    return [event for event in events if event["type"] in types]


def names(sample):
    return tuple(frame["name"] for frame in sample["stack"])


def assert_one_warning(run, cause):
    [warning] = [line for line in run.stderr.splitlines() if "stream" in line]
    assert f"{run.stats['events_lost']} events" in warning and cause in warning


@pytest.fixture
def path(tmp_path):
    return tmp_path / "events.jsonl"


@pytest.fixture
def fifo(path):
    os.mkfifo(path)
    return path


def without_bpf(stack):
    return tuple(frame for frame in stack
                 if not frame.startswith("bpf_prog_") and frame != "[unknown]")


def test_samples_add_up_to_the_profile_stack_by_stack(profiler, path):
    run = profiler.record("--events", path, "--", workload("two_threads"), 0.2, 0.2)

    stacks = Counter()
    for sample in of_type(parse(path.read_bytes()), "sample"):
        marker = () if sample["unwound"] == "whole" else (f"[{sample['unwound']}]",)
        stacks[(sample["comm"], *marker, *names(sample))] += sample["value"]
    # A BPF program that is being unloaded may have a name in the one, and none in the other.
    assert Folded(stacks).tally(without_bpf) == run.folded.tally(without_bpf)
    assert {"main_work", "second_work"} <= run.folded.frames
    assert run.stats["events_lost"] == 0 and "stream" not in run.stderr


def test_waits_add_up_to_the_profile(profiler, path, tmp_path):
    folded = tmp_path / "waits.folded"
    profiler.run("--off-cpu", "--events", path, "-o", folded, "--", "sleep", 0.2)

    waits = of_type(parse(path.read_bytes()), "sample")
    total = Folded.parse(folded.read_text()).total
    assert abs(sum(wait["duration_ns"] for wait in waits) / 1000 - total) <= len(waits)
    [sleep] = [wait for wait in waits
               if wait["state"] == "sleeping" and "do_nanosleep" in names(wait)]
    assert (sleep["metric"], sleep["unit"]) == ("off-cpu", "microseconds")
    assert not any("bpf" in name for name in names(sleep))


def test_lives_of_processes_and_threads(profiler, path):
    program = workload("renamed")
    script = f"{program} 0.02 \"$(printf 'a\\377\"\\nb')\"; kill -9 $$"
    profiler.record("--events", path, "--", "sh", "-c", script, status=128 + signal.SIGKILL)

    events = parse(path.read_bytes())
    shell, started = of_type(events, "exec")
    assert events[0] == shell and shell["path"] == os.path.realpath(shutil.which("sh"))
    assert (started["comm"], started["path"]) == ("renamed", str(program.resolve()))
    pid = started["pid"]
    own = [event for event in events if event["pid"] == pid]
    life = of_type(own, "fork", "exec", "comm", "exit")
    assert [event["type"] for event in life[:4]] == ["fork", "exec", "fork", "comm"]
    assert (life[0]["parent_pid"], life[2]["parent_tid"]) == (shell["pid"], pid)
    thread, name = life[2]["tid"], 'a\ufffd"\nb'
    assert (life[3]["tid"], life[3]["comm"]) == (thread, name)
    assert {event["tid"] for event in life[4:]} == {thread, pid}
    assert sum(event["last_thread"] for event in life[4:]) == 1
    assert any((event["tid"], event["comm"]) == (thread, name) for event in of_type(own, "sample"))
    assert of_type(own, "mmap")[0]["inode"] == program.stat().st_ino
    assert any("libc" in event["path"] for event in of_type(own, "mmap"))
    last = of_type(events, "exit")[-1]
    assert (last["pid"], last["signal"]) == (shell["pid"], signal.SIGKILL)


@pytest.mark.parametrize("option", ["-p", "-L", "--comm", "--cgroup"])
def test_only_targets_appear(cgroup, namespace, isolated_profiler, path, tmp_path, option):
    (tmp_path / "chosen").symlink_to(LOADER[0])
    target = namespace.start_gated(tmp_path / "chosen", *LOADER[1:])
    other = namespace.start_gated(*LOADER)
    pid = target.inner_pid
    run = isolated_profiler.attach("--events", path, option,
                                   {"--comm": "chosen", "--cgroup": cgroup}.get(option, pid))
    (cgroup / "cgroup.procs").write_text(str(target.pid))
    other.finish()
    namespace.run("true")
    target.finish()
    run.wait() if option in ("-p", "-L") else run.stop()

    events = parse(path.read_bytes())
    assert {event["pid"] for event in events} == {pid}
    assert any("_ctypes" in event["path"] for event in of_type(events, "mmap"))
    assert [event["exit_code"] for event in of_type(events, "exit")] == [0]


def test_jit_is_named_while_it_runs_and_the_profile_gets_later_names(profiler, host, static_jit,
                                                                     path, tmp_path):
    jit = Jit(host, static_jit, tmp_path / "root")
    jit.append(entry(0, "early"))
    run = profiler.attach("--events", path, "-p", jit.pid)
    jit.play_round()
    wait_until(lambda: b'"name":"early"' in path.read_bytes(), "a sample in the stream")
    jit.append(entry(0, "late"))
    jit.process.finish()

    assert "late" in run.wait().folded.frames and "early" not in run.folded.frames


def test_stdout_has_the_stream_alone(profiler):
    run = profiler.run("--events", "-", "-F", 999, "--", workload("split"), 0.1)

    assert any("burn_50" in names(event) for event in of_type(parse(run.stdout.encode()), "sample"))
    assert "burn_50" in run.stderr


@pytest.mark.parametrize("other", ["-o", "--stats"])
def test_stream_shares_its_file_with_nothing(profiler, other):
    run = profiler.run("--events", "-", other, "-", "--", "true", status=2)

    assert "a file of its own" in run.stderr


def test_slow_reader_costs_counted_events_and_no_samples(profiler, host, fifo):
    faults = 150_000  # More than the queue holds.
    target = host.start_gated(workload("refault"), faults)
    run = profiler.attach(*FAULTS, "-K", "--events", fifo, "-p", target.pid)
    with fifo.open("rb") as reader:
        target.release()
        target.await_gate()
        lines = []
        while not lines or b"queue_full" not in lines[-1]:
            lines.append(reader.readline())
            assert lines[-1]
        target.finish()
        events = parse(b"".join(lines) + reader.read())
    run.wait()

    lost = sum(event["count"] for event in of_type(events, "lost"))
    assert run.stats["lost"] == 0 and run.folded.total >= faults
    assert lost == run.stats["events_lost"] > 0
    assert len(of_type(events, "sample", "exit")) + lost == run.folded.total + 1
    assert_one_warning(run, "faster")


def test_reader_that_never_reads_does_not_keep_the_run(profiler, host, fifo):
    target = host.start_gated(workload("refault"), 5000)
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        run = profiler.attach(*FAULTS, "--events", fifo, "-p", target.pid)
        target.finish()
        run.wait()
        events = parse(reader.read())

    assert run.folded.through("touch").total == 5000
    assert 0 < len(events) == run.folded.total + 1 - run.stats["events_lost"]


def test_fifo_that_nobody_opens_does_not_keep_the_run(profiler, fifo):
    run = profiler.record(*FAULTS, "--events", fifo, "--", workload("refault"), 100)

    assert run.folded.through("touch").total == 100 < run.stats["events_lost"]


def test_reader_that_leaves(profiler):
    run = profiler.attach(*FAULTS, "--events", "-", "--", "sh", "-c",
                          f"read line; {workload('refault')} 5000",
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert json.loads(run.process.stdout.readline())["type"] == "exec"
    run.process.stdout.close()
    run.process.stdin.close()

    assert run.wait().folded.through("touch").total == 5000
    assert_one_warning(run, "its reader left")


def test_full_disk_leaves_whole_lines(namespace, isolated_profiler, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    namespace.run("mount", "-t", "tmpfs", "-o", "size=100k", "none", disk)
    run = isolated_profiler.record(*FAULTS, "--events", disk / "events", "--",
                                   workload("refault"), 5000)

    assert parse(namespace.run("cat", disk / "events").encode())
    assert run.folded.through("touch").total == 5000
    assert_one_warning(run, "No space left")


def test_file_belongs_to_the_caller_of_sudo(profiler, path):
    profiler.run("--events", path, "--", "true", env={"SUDO_UID": "12345", "SUDO_GID": "12346"})

    assert (path.stat().st_uid, path.stat().st_gid) == (12345, 12346)


def test_link_of_another_user_is_refused(profiler, path, tmp_path):
    path.symlink_to(tmp_path / "elsewhere")
    os.lchown(path, 12345, 12345)
    run = profiler.run("--events", path, "--", "true", status=1)

    assert "another user" in run.stderr and not (tmp_path / "elsewhere").exists()
