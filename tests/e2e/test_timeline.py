"""--timeline, against the times at which the workload says that its bursts were."""

import contextlib
import json
import re
from collections import namedtuple

import pytest

from harness.diff import diff_json, run_diff, significant
from harness.profiler import Profiler
from harness.programs import workload
from harness.sandbox import Sandbox
from harness.saved import go_pprof, refusal, report, report_folded, run_report
from harness.summary import offsets, section
from harness.tolerance import assert_samples

BURSTS = workload("bursts")
STEP = 0.1
MOST_STEPS = 4096
# Work is steady only if it gets its CPU on a busy machine too. A session may have its own weight.
FAVOURED = ("sh", "-c", 'echo -10 2>&- >/proc/self/autogroup; exec nice -n -10 "$@"', "-")

Recording = namedtuple("Recording", "path summary bursts stats")


def document(*arguments):
    return json.loads(report("--format", "json", *arguments))


@pytest.fixture(scope="module")
def bursts(tmp_path_factory):
    """200 ms in every 3 s, at the default rate and step. Their times are offsets."""
    folder = tmp_path_factory.mktemp("bursts")
    path, summary, stats = folder / "run.pb.gz", folder / "run.txt", folder / "stats"
    with contextlib.closing(Sandbox()) as host:
        run = Profiler(host, folder).run("--timeline", "-o", path, "-o", summary, "--stats", stats,
                                         "--", BURSTS, 3, 3, 0.2, prefix=FAVOURED)
    start = document(path)["run"]["start_ns"] / 1e9
    times = [[float(time) - start for time in line.split()] for line in run.stdout.splitlines()]
    print(summary.read_text(), times)
    return Recording(path, summary.read_text(), times, json.loads(stats.read_text()))


def test_the_summary_names_the_function_of_the_bursts_and_their_times(bursts):
    moments, _ = section(bursts.summary, "MOMENTS THAT STAND OUT")
    assert moments.split()[1] == "burst_work"
    assert offsets(moments) == pytest.approx(sum(bursts.bursts, []), abs=1.1 * STEP)
    line, axis = section(bursts.summary, "LOAD OVER TIME")
    assert len(line) == pytest.approx(90, abs=2) and offsets(axis) == pytest.approx([0, 9], abs=0.2)


def test_the_cut_that_the_summary_offers_is_that_function(bursts):
    cut = re.search(r"--since \S+ --until \S+", bursts.summary)[0].split()
    folded = report_folded(bursts.path, *cut)
    assert folded.through("burst_work").total >= 0.9 * folded.total > 0


def test_a_cut_has_only_its_own_time(bursts):
    (_, end), (start, _) = bursts.bursts[:2]
    between = report_folded(bursts.path, "--since", f"+{end + STEP:.3f}",
                            "--until", f"+{start - STEP:.3f}s")
    assert between.through("steady_work").total and "burst_work" not in between.frames


def test_cuts_that_adjoin_add_up_to_the_whole(bursts):
    parts = [("--until", "+1.234s"), ("--since", "+1.234s", "--until", "+4500ms"),
             ("--since", "+4500ms")]
    assert sum(report_folded(bursts.path, *part).total for part in parts) == bursts.stats["samples"]


def test_a_long_last_step_is_no_spike(profiler, host):
    pid = host.start(*FAVOURED, workload("spin"), 60).pid
    summary = profiler.run("--timeline=500ms", "-d", "1.2", "-p", pid).stdout
    assert 0 < float(re.search(r"up to (\S+) CPUs", summary)[1]) < 1.15


def test_the_header_says_which_steps_were_read(bursts):
    summary = report(bursts.path, "--since", "+2.04s", "--until", "+2.46s")
    _, window, totals, *_ = summary.splitlines()
    assert offsets(window) == [2.0, 2.5] and totals.startswith("500 ms, ")
    assert offsets(section(summary, "LOAD OVER TIME")[1]) == [2.0, 2.5]


def test_a_time_of_day_cuts_too(bursts):
    start = document(bursts.path)["run"]["start_ns"] / 1e9
    assert (report_folded(bursts.path, "--since", f"@{start + 2:.6f}").counts
            == report_folded(bursts.path, "--since", "+2s").counts)


def test_the_steps_are_counted_in_the_kernel(bursts):
    assert bursts.stats["samples_sent"] < bursts.stats["samples"] / 5


def test_the_timeline_survives_saving_cutting_and_saving_again(bursts, tmp_path):
    assert report(bursts.path) == bursts.summary
    whole = document(bursts.path)["timeline"]
    report(bursts.path, "--since", "+1s", "--until", "+5s", "-o", tmp_path / "cut.pb.gz")
    cut = document(tmp_path / "cut.pb.gz")["timeline"]
    assert cut["values"] == whole["values"][10:50]
    assert cut["start_ns"] == whole["start_ns"] + 10**9
    assert re.search(rf"of {bursts.stats['samples']} total",
                     go_pprof("-top", "-sample_index=samples", bursts.path))


def test_a_range_outside_the_timeline_is_refused(bursts):
    assert "is from that time" in refusal(bursts.path, "--since", "+1m")


def test_diff_compares_two_windows_of_one_input(bursts):
    start, end = bursts.bursts[1]
    windows = ("--before", "+2s..+4s", "--after", f"+{start:.2f}s..+{end:.2f}s")
    assert "burst_work" in significant(diff_json(bursts.path, *windows))
    assert "(+2.0s to +4.0s)" in run_diff(bursts.path, *windows).stdout


def test_steady_work_has_no_moments(profiler):
    summary = profiler.run("--timeline=20ms", "-F", 999, "--", workload("many_stacks"), 1.5,
                           prefix=FAVOURED).stdout
    assert "LOAD OVER TIME" in summary and "MOMENTS" not in summary


def test_a_long_run_coarsens_its_steps_and_loses_nothing(profiler, saved):
    run = profiler.record("--timeline=1ms", "-o", saved, "--", BURSTS, 1, 4.5, 0.5)
    timeline = document(saved)["timeline"]
    assert timeline["step_ns"] == 2 * 10**6 and len(timeline["values"]) <= MOST_STEPS
    assert sum(timeline["values"]) == run.folded.total
    inside = report_folded(saved, "--since", "+2.2s", "--until", "+2.4s")
    assert inside.through("burst_work").total == inside.total > 0


def test_a_wait_is_spread_over_the_steps_that_it_lasted(profiler, saved):
    profiler.run("--wall", "--timeline", "-F", 999, "-o", saved, "--",
                 workload("waits"), "nap", 0.3)
    nap = report_folded(saved, "--since", "+0s").through("nap")
    values = document(saved, "--focus", "^nap$")["timeline"]["values"]
    assert sum(values) == nap.total == pytest.approx(0.6e6, rel=0.1)
    assert max(values[:-1]) <= STEP * 1e6 + 1000 and sum(value > 0 for value in values) >= 6


def test_the_perf_engine_has_a_timeline(cgroup, profiler, host, saved):
    target = host.start_gated(BURSTS, 1, 1, 0.4)
    (cgroup / "cgroup.procs").write_text(str(target.pid))
    run = profiler.attach("--engine", "perf", "--cgroup", cgroup, "--timeline=50ms", "-o", saved,
                          "-p", target.pid)
    start, end = map(float, target.communicate(b"\n")[0].split())
    run.wait()
    inside = report_folded(saved, "--since", f"@{start + 0.05}", "--until", f"@{end - 0.05}")
    assert inside.through("burst_work").total == inside.total > 0


def test_a_daemon_s_intervals_keep_their_steps(profiler, host, tmp_path):
    target = host.start(workload("spin"), 60)
    run = profiler.run("daemon", "-p", target.pid, "-F", 999, "--timeline", "--interval", "500ms",
                       "-d", 1.5, "--dir", tmp_path / "folder", "--stats", tmp_path / "stats")
    timeline = document(tmp_path / "folder")["timeline"]
    assert timeline["step_ns"] == 10**8 and len(timeline["values"]) == pytest.approx(15, abs=1)
    assert sum(timeline["values"]) == json.loads((tmp_path / "stats").read_text())["samples"]
    assert max(timeline["values"][:-1]) <= 110 and run.stderr.count("\n") <= 1


def test_an_offset_into_a_profile_without_a_timeline_is_warned_of(profiler, saved):
    profiler.run("-F", 999, "-o", saved, "--", workload("spin"), 0.2)
    result = run_report(saved, "-f", "--since", "+100ms")
    assert b"--timeline" in result.stderr
    assert_samples(sum(int(line.split()[-1]) for line in result.stdout.splitlines()), 0.2, 999)


@pytest.mark.parametrize("arguments, words", [
    (("--timeline=10us", "--", "true"), "1ms or more"),
    (("--timeline", "1s", "--", "true"), "write --timeline=1s or -d 1s"),
    (("report", "--since", "+soon"), "is not an offset"),
    (("report", "--since", "+2s", "--until", "+1s"), "not earlier"),
    (("diff", "--before", "14:00", "a"), "not a range"),
])
def test_bad_times_are_wrong_usage(isolated_profiler, arguments, words):
    assert words in isolated_profiler.run(*arguments, status=2).stderr
