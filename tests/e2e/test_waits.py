"""--off-cpu, --wall and several metrics, against the times that the workload measured."""

import json
import os
import re
import time
from collections import namedtuple

import pytest

from harness.folded import Folded
from harness.picture import Picture, hue
from harness.profiler import RATE, Profiler
from harness.programs import PROFILE, output_of, workload
from harness.sandbox import Sandbox, status_field, wait_until
from harness.saved import go_stacks, refusal, report, report_folded
from harness.tolerance import Steal, assert_samples, sampling_margin

WAITS = workload("waits")
MARKERS = {"[sleeping]", "[preempted]"}
METRICS = ("off-cpu", "cpu-clock", "page-faults")
ENDINGS = ("folded", "txt", "json", "svg", "pb.gz")

Recording = namedtuple("Recording", "folded measured stats path stolen")


def seconds(folded):
    return folded.total / 1e6


def blocked(folded):
    return folded.where(lambda stack: stack[-1] in MARKERS)


def sleeping(folded):
    return folded.ending("[sleeping]")


def about(measured):
    return pytest.approx(measured, rel=0.03, abs=0.005)


def record(profiler, *arguments):
    """Records in several formats. `path(ENDING)` is where one of them is."""
    def path(ending):
        return profiler.folder / f"out.{ending}"

    outputs = [word for ending in ENDINGS for word in ("-o", path(ending))]
    steal = Steal()
    run = profiler.run("-F", RATE, *outputs, "--stats", path("stats"), *arguments)
    measured = {name: float(value) for name, value in map(str.split, run.stdout.splitlines())}
    folded = Folded.parse(path("folded").read_text())
    print(f"{folded!r}\n{measured}")  # Shown if the test fails.
    return Recording(folded, measured, json.loads(path("stats").read_text()), path, steal.seconds)


def shared_recording(*arguments):
    @pytest.fixture(scope="module")
    def recording(tmp_path_factory):
        sandbox = Sandbox()
        yield record(Profiler(sandbox, tmp_path_factory.mktemp("waits")), *arguments)
        sandbox.close()
    return recording


wall_nap = shared_recording("--wall", "--", WAITS, "nap", 1)
wall_contention = shared_recording("--wall", "--", WAITS, "contend", 0.3)
contention = shared_recording("--off-cpu", "--", WAITS, "contend", 0.3)
several = shared_recording("--off-cpu", "-e", "cpu-clock", "-e", "page-faults",
                           "--", WAITS, "nap", 0.2)


def thread_ids(process):
    return sorted(map(int, os.listdir(f"/proc/{process.pid}/task")))


def start_idle(sandbox, threads):
    """A process whose main thread waits in gate(), and all the others in idler()."""
    process = sandbox.start_gated(WAITS, "idle", threads)
    for tid in thread_ids(process):
        wait_until(lambda: status_field(tid, "State")[0] == "S", "a thread to sleep")
    return process


def watch(profiler, *arguments):
    """Records sleepers for a moment. Returns their stacks, and how long the run was."""
    began = time.monotonic()
    run = record(profiler, "--off-cpu", "-d", 0.2, *arguments)
    duration = json.loads(run.path("json").read_text())["run"]["duration_ns"] / 1e9
    assert 0.2 <= duration <= time.monotonic() - began
    return run.folded, duration


def test_a_sleep_is_timed_under_its_caller(several):
    nap = several.folded.through("nap")
    assert seconds(nap) == about(several.measured["nap"])
    assert seconds(sleeping(nap)) >= 0.97 * 0.4
    assert all(stack[1] == "_start" and "main" in stack for stack in nap)
    assert blocked(several.folded).total == several.folded.total


def test_wall_time_is_a_third_work_and_two_thirds_sleep(wall_nap):
    work, nap = wall_nap.folded.through("work"), wall_nap.folded.through("nap")
    assert seconds(blocked(nap)) == about(wall_nap.measured["nap"])
    assert seconds(sleeping(nap)) >= 0.97 * 2
    assert_samples((seconds(work) - seconds(blocked(work))) * RATE, 1, RATE)


@pytest.mark.parametrize("thread, caller", [("locker", "take_lock"), ("reader", "read_pipe")])
def test_a_mutex_and_a_pipe_are_waited_for_under_their_callers(contention, thread, caller):
    waits = contention.folded.under(thread).through(caller)
    assert seconds(waits) == about(contention.measured[caller])
    assert sleeping(waits).total > waits.total / 2


@pytest.mark.parametrize("thread", ["locker", "reader"])
def test_each_thread_adds_up_to_its_elapsed_time(wall_contention, thread):
    total = seconds(wall_contention.folded.under(thread).through(thread))
    elapsed = wall_contention.measured[thread]
    margin = sampling_margin(0.15, RATE, slack=0)  # The locker works for so long.
    assert elapsed - margin - wall_contention.stolen <= total <= elapsed + margin


def test_every_wait_that_begins_is_charged(profiler):
    """Some kernels report all but a few in 100,000 of the switches that end these waits."""
    stats = record(profiler, "--off-cpu", "--", WAITS, "doze", 100_000).stats
    charged = stats["whole_stacks"] + sum(stats["incomplete_by_cause"].values())
    assert charged == stats["user_stacks"] > 10_000


def test_waiting_for_a_cpu_is_not_sleeping(profiler):
    run = record(profiler, "--off-cpu", "--", WAITS, "compete", 0.3)
    work = run.folded.through("work")
    preempted = seconds(work.ending("[preempted]"))
    # What the thread measured includes the time that a hypervisor took.
    assert 0.1 < preempted <= run.measured["work"] + 0.01
    assert seconds(sleeping(work)) < preempted / 10


def test_stacks_end_in_the_scheduler_and_not_in_the_tracer(contention):
    assert {stack[-2] for stack in contention.folded} == {"__schedule"}
    assert not [frame for frame in contention.folded.frames if re.search("bpf|traceiter", frame)]


def test_min_block_drops_short_waits(profiler, contention):
    run = record(profiler, "--off-cpu", "--min-block", "250ms", "--", WAITS, "contend", 0.3)
    assert seconds(contention.folded.through("doze")) >= 0.019
    assert not run.folded.through("doze")
    assert seconds(sleeping(run.folded.through("nap"))) == about(run.measured["nap"])


def test_a_tiny_count_table_gives_the_same_times(profiler):
    run = record(profiler, "--off-cpu", "--stack-storage-size", 1, "--", WAITS, "contend", 0.1)
    for caller in ("nap", "take_lock", "read_pipe"):
        assert seconds(run.folded.through(caller)) == about(run.measured[caller])
    assert run.stats["lost"] == 0


def test_stats_count_waits(contention):
    stats = contention.stats
    # 22 sleeps, a lock and a read, and any number of preemptions; but not microseconds.
    assert 24 <= stats["samples"] < contention.folded.total / 50
    assert stats["lost"] == sum(stats["lost_by_cause"].values()) == 0
    assert 24 <= stats["whole_stacks"] <= stats["user_stacks"] <= stats["samples"]
    assert stats["unwound_in_kernel"] + stats["unwound_in_user"] == stats["user_stacks"]


def test_census_has_room_for_more_stacks_than_may_wait_at_once(host, profiler):
    """They take 80 MiB, and their tables are not in the cache."""
    target = host.start_gated(workload("deep_sleepers"), 5000, 16)
    folded, duration = watch(profiler, "-p", target.pid)
    assert seconds(folded.through("sleeper").through("doze")) == about(5000 * duration)
    assert "[incomplete]" not in folded.frames


def test_census_says_why_its_stacks_are_cut(host, profiler, tmp_path):
    target = host.start_gated(workload("deep_sleepers"), 20, 16)
    wait_until(lambda: all(status_field(tid, "State")[0] == "S"
                           for tid in os.listdir(f"/proc/{target.pid}/task")), "all to sleep")
    run = profiler.run("--off-cpu", "-d", 0.1, "-v", "--max-depth", 15, "--stats",
                       tmp_path / "stats", "-p", target.pid)
    stats = json.loads((tmp_path / "stats").read_text())
    assert stats["incomplete_by_cause"]["depth_limit"] == 20 and stats["whole_census_stacks"] == 1
    assert re.search("20 walks ended in .*deep_sleepers: .*--max-depth", run.stderr)


def test_threads_that_sleep_through_the_run_count_for_all_of_it_with_whole_stacks(host, profiler):
    folded, duration = watch(profiler, "-p", start_idle(host, 2000).pid)
    assert seconds(sleeping(folded.through("idler"))) == about(2000 * duration)
    assert seconds(sleeping(folded.through("main"))) == about(duration)
    assert seconds(folded) == about(2001 * duration)
    assert not folded.frames & {"[incomplete]", "[truncated]", "[unknown]"}


def test_a_wait_that_began_before_the_run_counts_from_its_start(host, profiler):
    process = start_idle(host, 0)
    time.sleep(0.5)
    began = time.monotonic()
    run = profiler.start("--off-cpu", "-f", "-p", process.pid).await_recording()
    time.sleep(0.2)
    process.finish()
    longest = time.monotonic() - began
    waits = Folded.parse(run.wait().stdout).through("gate").through("_start")
    assert 0.2 <= seconds(waits) <= longest


def test_a_wait_that_outlasts_the_run_counts_until_its_end(profiler):
    run = profiler.run("--off-cpu", "--format", "json", "-d", 0.5, "--", WAITS, "contend", 30,
                       status=143)
    result = json.loads(run.stdout)
    [waited] = [row["self"] for row in result["functions"] if row["name"] == "read_pipe"]
    assert 0.2e6 < waited <= 1.01 * result["run"]["duration_ns"] / 1000


def test_one_thread_can_be_the_target(host, profiler):
    process = start_idle(host, 3)
    idler = next(tid for tid in thread_ids(process) if tid != process.pid)
    folded, duration = watch(profiler, "-L", idler)
    assert seconds(folded) == seconds(folded.through("idler")) == about(duration)


def test_a_pid_namespace_hides_the_sleepers_outside_it(host, namespace, isolated_profiler):
    start_idle(host, 5)
    start_idle(namespace, 2)
    folded, duration = watch(isolated_profiler)
    assert set(folded.roots) == {"waits", "sh"}
    assert seconds(folded.under("waits")) == about(3 * duration)


def test_comm_chooses_sleepers(namespace, isolated_profiler):
    start_idle(namespace, 2)
    folded, duration = watch(isolated_profiler, "--comm", "wai*")
    assert seconds(folded) == seconds(folded.under("waits")) == about(3 * duration)


def test_a_cgroup_chooses_sleepers(cgroup, namespace, isolated_profiler):
    start_idle(namespace, 5)
    (cgroup / "cgroup.procs").write_text(str(start_idle(namespace, 1).pid))
    folded, duration = watch(isolated_profiler, "--cgroup", cgroup)
    assert seconds(folded) == about(2 * duration)


def test_a_wait_belongs_to_the_cpu_that_it_left(profiler):
    cpus = sorted(os.sched_getaffinity(0))
    for cpu in {cpus[0], cpus[-1]}:
        run = record(profiler, "--off-cpu", "-C", cpu,
                     "--", "taskset", "-c", cpus[0], WAITS, "nap", 0.05)
        expected = run.measured["nap"] if cpu == cpus[0] else 0
        assert seconds(run.folded.through("nap")) == about(expected)


@pytest.mark.parametrize("option, kept, dropped",
                         [("-U", "idler", "vfs_read"), ("-K", "vfs_read", "idler")])
def test_one_half_of_the_stack_keeps_all_the_time(host, profiler, option, kept, dropped):
    folded, duration = watch(profiler, option, "-p", start_idle(host, 1).pid)
    assert seconds(sleeping(folded)) == about(2 * duration)
    assert kept in folded.frames and dropped not in folded.frames


def test_the_summary_names_the_functions_that_wait(contention):
    text = contention.path("txt").read_text()
    result = json.loads(contention.path("json").read_text())
    threads = re.search(r"s off-cpu, (\S+) threads waiting on average, \S+ sleeping, \S+ pre", text)
    assert float(threads[1]) == \
        pytest.approx(1000 * contention.folded.total / result["run"]["duration_ns"], abs=0.01)
    assert re.search(r"FUNCTION.*\n(.*%.*\n)*.*%  read_pipe ", text)
    assert "__schedule  " not in text and "CPUS" not in text and "HOTTEST CALL" not in text
    own = {row["name"]: row["self"] / 1e6 for row in result["functions"]}
    for caller in ("nap", "take_lock", "read_pipe"):
        assert own[caller] == about(contention.measured[caller])


def test_without_user_frames_the_caller_of_the_scheduler_waits(contention):
    result = json.loads(report("-K", "--format", "json", contention.path("pb.gz")))
    assert any("pipe_read" in row["name"] for row in result["functions"][:3])


def test_the_shares_of_the_states_are_those_of_the_stacks(wall_nap):
    folded, text = wall_nap.folded, wall_nap.path("txt").read_text()
    parts = json.loads(wall_nap.path("json").read_text())["parts"]
    for state, value in (("running", folded.total - blocked(folded).total),
                         ("sleeping", sleeping(folded).total),
                         ("preempted", folded.leaves["[preempted]"])):
        assert parts[state] == value
        shown = float(re.search(rf"([\d.]+)% {state}", text)[1])
        assert shown == pytest.approx(100 * value / folded.total, abs=0.11)


def test_the_picture_colours_sleep_apart_from_work(wall_nap):
    picture = Picture(wall_nap.path("svg").read_text())
    nap = picture["nap"]
    assert (hue(nap.top_box), hue(picture["work"])) == ("blue", "red")
    assert nap.top_box.width > 0.99 * nap.width
    assert "blocked" in nap.values


@pytest.mark.parametrize("name", ["wall_contention", "contention", "several"])
def test_a_saved_file_gives_what_the_live_run_gave(request, name):
    path = request.getfixturevalue(name).path
    assert report("-f", path("pb.gz")) == report("-f", path("folded")) == path("folded").read_text()
    assert report("--format", "svg", path("pb.gz")) == path("svg").read_text()
    # Paths of equal weight may change places.
    live, saved = (re.sub(r".* > .*\n", "", text)
                   for text in (path("txt").read_text(), report(path("pb.gz"))))
    assert saved == live


def test_folded_stacks_with_markers_are_read_as_time(contention, wall_nap):
    for run, name in ((contention, "off-cpu"), (wall_nap, "wall")):
        result = json.loads(report("--format", "json", run.path("folded")))
        assert (result["metric"]["name"], result["metric"]["unit"]) == (name, "microseconds")
        assert result["parts"]["sleeping"] == sleeping(run.folded).total


def test_go_pprof_can_choose_by_state(wall_nap):
    stacks = go_stacks(wall_nap.path("pb.gz"), "-unit=us", "-tagfocus=state=sleeping")
    assert stacks.total() == sleeping(wall_nap.folded).total


def test_the_summary_has_a_section_for_each_metric_or_the_chosen_one(several):
    assert tuple(re.findall(r"^== (.*) ==$", several.path("txt").read_text(), re.M)) == METRICS
    chosen = report("--metric", "page-faults", several.path("pb.gz"))
    assert " page-faults" in chosen and "off-cpu" not in chosen and "==" not in chosen


def test_metric_chooses_for_report_and_diff(several):
    saved = several.path("pb.gz")
    clock = report_folded("--metric", "cpu-clock", saved)
    assert_samples(clock.through("work").total, 0.2, RATE)
    assert not blocked(clock)
    result = json.loads(output_of(PROFILE, "diff", "--metric", "cpu-clock", "--format", "json",
                                  saved, saved))
    assert result["after"]["total"] == clock.total
    assert " or ".join(METRICS) in refusal("--metric", "wall", saved, status=2)


def test_metric_chooses_for_a_recording(profiler):
    run = record(profiler, "-e", "page-faults", "--off-cpu", "--metric", "off-cpu",
                 "--", WAITS, "nap", 0.05)
    assert seconds(run.folded.through("nap")) == about(run.measured["nap"])


def test_a_wrong_metric_is_refused_before_the_command_runs(profiler, tmp_path):
    run = profiler.run("--wall", "-e", "page-faults", "--metric", "off-cpu",
                       "--", "touch", tmp_path / "ran", status=2)
    assert "'off-cpu'; choose wall or page-faults" in run.stderr
    assert not (tmp_path / "ran").exists()


def test_diff_blames_the_function_that_waits_longer(tmp_path):
    stacks = "app;{};schedule_[k];__schedule_[k];[sleeping] {} {}\n"
    (tmp_path / "both").write_text(stacks.format("lock", 100, 900) + stacks.format("poll", 50, 50))
    result = json.loads(output_of(PROFILE, "diff", "--format", "json", tmp_path / "both"))
    own = {row["name"]: row["after"]["self"] for row in result["functions"]}
    assert (own["lock"], own["poll"]) == (900, 50)


def record_with_room(namespace, profiler, room, *command):
    """There is room for no more threads than the machine seems to allow."""
    limit = profiler.folder / "limit"
    limit.write_text(f"{room}\n")
    namespace.run("mount", "--bind", limit, "/proc/sys/kernel/threads-max")
    run = profiler.record("--off-cpu", "--by", "tid", "--", *command)
    return run, Folded.parse((run.folder / "out.folded").read_text())


def test_waits_of_threads_that_find_no_room_are_counted_as_lost(namespace, isolated_profiler):
    run, folded = record_with_room(namespace, isolated_profiler, 40, WAITS, "idle", 100)
    assert run.stats["lost_by_cause"]["too_many_threads"] >= 100 - 40
    assert len(folded.roots) >= 40
    assert "beyond 40 threads" in run.stderr


def test_a_thread_that_ends_leaves_its_room_to_the_next(namespace, isolated_profiler):
    run, folded = record_with_room(namespace, isolated_profiler, 20,
                                   "sh", "-c", "for i in $(seq 60); do sleep 0.01; done")
    assert (len(folded.through("do_nanosleep").roots), run.stats["lost"]) == (60, 0)
