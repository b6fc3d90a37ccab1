"""--wakers, and what the summary says of single waits, where the workload knows the answer."""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness.compiled import JDKS, on
from harness.folded import Folded
from harness.profiler import Profiler
from harness.programs import workload
from harness.sandbox import Sandbox
from harness.saved import go_stacks, report, report_folded
from harness.summary import section
from harness.tolerance import STEAL_IN_TEST

HELD_LOCK = workload("held_lock")
HANDLERS, IDLE_THREADS, HOLD = 4, 32, 0.2
# Never record this again: it stands for the files that users have. It is from
#   profile --off-cpu --wakers --timeline -- ./held_lock 0.7 2
# in /tmp/app on a host named "example", with the workload built by gcc -O1 -g.
VERSION_2 = Path(__file__).parent / "saved/version-2.pb.gz"


def waker_of(stack):
    """From its marker on; empty if there is none."""
    return stack[stack.index("[sleeping]") + 1:] if "[sleeping]" in stack else ()


def sleeps_in(folded, *frames):
    return folded.where(lambda stack: "[sleeping]" in stack
                        and set(frames) <= set(stack[:stack.index("[sleeping]")]))


def waits_of(*arguments):
    return json.loads(report("--format", "json", *arguments))["waits"]


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    """The folder of a run, with its outputs as run.ENDING."""
    folder = tmp_path_factory.mktemp("held")
    outputs = [word for ending in ("pb.gz", "txt", "folded") for word in ("-o", f"run.{ending}")]
    with contextlib.closing(Sandbox()) as host:
        Profiler(host, folder).run("--off-cpu", "--wakers", *outputs, "--stats", "stats", "--",
                                   HELD_LOCK, 2, HANDLERS, cwd=folder)
    print((folder / "run.txt").read_text())
    return folder


@pytest.fixture(scope="module")
def folded(held):
    return Folded.parse((held / "run.folded").read_text())


def test_the_holder_is_the_first_cause_of_waiting(held):
    first, second, *_ = section((held / "run.txt").read_text(), "CAUSES OF WAITING")
    assert first.endswith(" refresh_cache in refresher-0 wakes handle_request")
    assert re.search(r"count_stats in counter-\d wakes count_stats", second)


def test_the_holder_has_the_time_of_the_whole_queue(held, folded):
    queue = sleeps_in(folded, "handle_request", "pthread_mutex_lock")
    first = queue.where(lambda stack: "refresh_cache" in waker_of(stack))
    cause = waits_of(held / "run.pb.gz")["causes"][0]
    assert first.total == pytest.approx(queue.total / HANDLERS, rel=0.3)
    assert (cause["waker"], cause["value"]) == ("refresh_cache", pytest.approx(queue.total, 0.15))


def test_a_waker_s_whole_stack_follows_the_sleep(folded):
    wakers = [waker_of(stack) for stack in folded if "refresh_cache" in waker_of(stack)]
    assert wakers
    for waker in wakers:
        assert waker[0] == "[woken by refresher-0]" and waker[-1] == "try_to_wake_up"
        assert waker[2:5] == ("start_thread", "play", "refresh_cache")


def test_a_timer_is_named_and_never_whatever_it_interrupted(folded):
    naps = sleeps_in(folded, "usleep").where(waker_of)
    assert {waker_of(stack)[0] for stack in naps} == {"[woken by timer]"}
    assert not {"play", "count_stats", "do_idle"} & {frame for stack in naps
                                                     for frame in waker_of(stack)}
    assert naps.total >= 0.9 * sleeps_in(folded, "usleep").total


def test_an_idle_pool_does_not_bury_the_longest_wait(held, folded):
    assert sleeps_in(folded, "await_work").total > 0.7 * folded.total
    summary = (held / "run.txt").read_text()
    first, *_, idle = section(summary, "LONGEST WAITS")
    length = re.fullmatch(r"(\d+) ms .* handle_request in handler-\d, at \+[\d.]+s", first)[1]
    assert int(length) >= 1000 * HOLD - 10
    assert re.search(f"idle: .* of {IDLE_THREADS + 1} threads, in .*await_work", idle)
    assert [path.split()[3] for path in section(summary, "CALL PATHS")
            if "await_work" in path] == ["pool-*"]


def test_waits_are_counted_and_their_wakers_are_no_samples(held):
    stats = json.loads((held / "stats").read_text())
    count = re.search(r"^([\d,]+) waits: ", (held / "run.txt").read_text(), re.M)[1]
    assert int(count.replace(",", "")) == pytest.approx(stats["samples"], rel=0.02)
    assert stats["whole_stacks"] <= stats["user_stacks"] <= stats["samples"]


def test_waits_and_their_wakers_are_summed_in_the_kernel(profiler):
    stats = profiler.record("--off-cpu", "--wakers", "--", workload("waits"), "ping-pong",
                            50_000).stats
    # A wait and its waker are sent if they are new, or while the kernel lacks a table for them.
    assert stats["samples"] > 50_000
    assert stats["samples_sent"] < 2 * stats["unwound_in_user"] + 0.02 * stats["samples"]


def test_wakers_survive_saving_and_folding(held, folded):
    assert report(held / "run.pb.gz") == (held / "run.txt").read_text()
    assert report_folded(held / "run.folded").counts == folded.counts
    assert "CAUSES OF WAITING" in report(held / "run.folded")
    assert any("[woken by refresher-0]" in stack
               for stack in go_stacks(held / "run.pb.gz", "-unit=us"))


def test_a_file_of_version_2_is_read_whole():
    stacks = report_folded(VERSION_2)
    assert stacks.total == sum(go_stacks(VERSION_2, "-unit=us").values())
    assert waits_of(VERSION_2)["causes"][0]["waker"] == "refresh_cache"
    assert "LOAD OVER TIME" in report(VERSION_2)


def test_the_longest_wait_has_its_length_and_its_time(profiler, saved):
    script = "import time; time.sleep(0.3); print(time.time()); time.sleep(0.5)"
    run = profiler.run("--off-cpu", "-o", saved, "--", sys.executable, "-c", script)
    longest = max(waits_of(saved)["longest"], key=lambda wait: wait["longest"])
    assert longest["longest"] / 1e6 == pytest.approx(0.5, abs=0.05)
    assert longest["longest_start_ns"] / 1e9 == pytest.approx(float(run.stdout), abs=0.05)
    assert not any(map(waker_of, report_folded(saved)))


def test_the_wait_for_a_cpu_is_told_from_the_sleep(profiler, host, saved):
    """A thread of the idle class gets its CPU back only long after its timer has rung."""
    host.start("taskset", "-c", 0, workload("spin"), 60)
    script = ("import os, time\n"
              "os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))\n"
              "os.sched_setaffinity(0, {0})\n"
              "def queued(): return int(open('/proc/self/schedstat').read().split()[1])\n"
              "before = queued()\n"
              "for _ in range(30): time.sleep(0.002)\n"
              "print(queued() - before)")
    run = profiler.run("--off-cpu", "-o", saved, "--", sys.executable, "-c", script)
    whole = json.loads(report(saved, "--format", "json"))
    queued = whole["waits"]["for_cpu"] + whole["parts"]["preempted"]
    naps = json.loads(report(saved, "--format", "json", "--focus", "nanosleep"))
    asleep = naps["parts"]["sleeping"] - naps["waits"]["for_cpu"]
    assert 0.9 * 60e3 <= asleep <= 1.5 * 60e3 + 1e6 * STEAL_IN_TEST.seconds
    assert queued >= 0.9 * int(run.stdout) / 1000 > 0


def test_a_waker_need_not_be_a_target_and_does_not_become_one(profiler, host, saved):
    reader = host.start("cat", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    run = profiler.start("--off-cpu", "--wakers", "--children", "-p", reader.pid, "-o", saved)
    run.await_recording()
    script = ("import os, time\n"
              "def feed(): os.write(1, b'x')\n"
              "for _ in range(40): time.sleep(0.02); feed()\n"
              "os.close(1); time.sleep(600)")
    host.start("/usr/bin/python3", "-c", script, stdout=reader.stdin)
    reader.stdin.close()
    run.wait()
    assert set(report_folded(saved).roots) == {"cat"}
    assert "feed (<string>)" in [cause["waker"] for cause in waits_of(saved)["causes"]]


def test_a_waker_outside_the_namespace_has_no_user_frames(isolated_profiler, namespace, saved):
    reader = namespace.start("cat", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    run = isolated_profiler.start("--off-cpu", "--wakers", "-o", saved, "-a").await_recording()
    for _ in range(50):
        reader.stdin.write(b"x")
        reader.stdout.read(1)
    run.stop()
    wakers = [waker_of(stack) for stack in report_folded(saved, "-a").under("cat")]
    frames = [frame for waker in wakers for frame in waker[1:]]
    assert frames and all(frame.endswith("_[k]") for frame in frames)


def test_without_kernel_stacks_a_timer_is_still_a_timer(profiler):
    run = profiler.run("--off-cpu", "--wakers", "-U", "-f", "--", workload("waits"), "nap", 0.05)
    naps = sleeps_in(Folded.parse("".join(re.findall(r".*;.*\n", run.stdout))), "nap")
    assert {waker_of(stack) for stack in naps} == {("[woken by timer]",)}


def test_a_python_lock_s_holder_is_named(profiler, saved):
    script = ("import threading, time\n"
              "lock, end = threading.Lock(), time.time() + 1.5\n"
              "def refresh():\n"
              "    with lock: time.sleep(0.1)\n"
              "def serve():\n"
              "    with lock: pass\n"
              "def repeat(step):\n"
              "    while time.time() < end: step(); time.sleep(0.002)\n"
              "for step in refresh, serve: threading.Thread(target=repeat, args=[step]).start()")
    profiler.run("--off-cpu", "--wakers", "-o", saved, "--", "/usr/bin/python3", "-c", script)
    cause = waits_of(saved)["causes"][0]
    assert (cause["waker"], cause["function"]) == ("refresh (<string>)", "serve (<string>)")


@on(JDKS)
def test_a_java_lock_s_holder_has_the_time_of_its_queue(record_compiled, saved):
    """With a JIT, serve() would also end the long sleeps of the compiler's threads."""
    record_compiled("Queued", 1, options=("--off-cpu", "--wakers", "-e", "cpu-clock"),
                    flags=["-Xint"])
    first, *others = waits_of(saved)["causes"]
    assert (first["waker"], first["function"]) == ("shop.Queued.refresh", "shop.Queued.serve")
    assert all(cause["value"] < first["value"] / 2 for cause in others
               if cause["waker"] == "shop.Queued.serve")


@pytest.mark.long
@on(JDKS)
def test_the_holder_is_kept_where_each_in_the_queue_preempts_its_waker(runtime, profiler, saved):
    """On one CPU. JDK 8 wakes a thread under a mutex, on which that then sleeps again."""
    profiler.run("--off-cpu", "--wakers", "-o", saved, "--", "taskset", "-c",
                 min(os.sched_getaffinity(0)), *runtime.command("Queued", 3, flags=["-Xint"]))
    causes = {cause["waker"]: cause["value"] for cause in waits_of(saved)["causes"]
              if cause["function"] == "shop.Queued.serve"}
    assert causes.get("shop.Queued.serve", 0) < causes["shop.Queued.refresh"] / 4


def test_a_cut_shows_the_stall_that_fills_it_and_an_exit_is_no_cause(profiler, saved):
    script = ("import threading, time\n"
              "done = threading.Event()\n"
              "def backend(): time.sleep(1); done.set()\n"
              "def handle(): done.wait()\n"
              "threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
              "threading.Thread(target=backend).start()\n"
              "time.sleep(0.5); handle(); time.sleep(1)")
    profiler.run("--off-cpu", "--wakers", "--timeline", "-o", saved, "--", "/usr/bin/python3",
                 "-c", script)
    stall = next(wait for wait in waits_of(saved)["longest"] if "handle" in wait["function"])
    start = stall["longest_start_ns"] / 1e9
    cut = waits_of(saved, "--since", f"@{start + 0.2}", "--until", f"@{start + 0.4}")["causes"][0]
    assert (cut["waker"], cut["idle"], cut["longest"]) == ("backend (<string>)", False,
                                                           stall["longest"])
    assert "zap_other_threads" not in report_folded(saved).frames


def test_wakers_need_waits(profiler):
    assert "--off-cpu" in profiler.run("--wakers", "--", "true", status=2).stderr
