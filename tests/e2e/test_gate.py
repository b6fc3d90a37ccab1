"""`profile diff` of commands, and --fail-above."""

import contextlib
import functools
import gzip
import json
import random
import re
import signal
from collections import Counter
from pathlib import Path

import pytest

from harness.diff import diff, diff_json, run_diff, significant
from harness.picture import Picture, hue
from harness.profiler import RATE, Profiler
from harness.programs import compile_program, workload
from harness.sandbox import Sandbox
from harness.saved import field, go_pprof, made_pprof, report
from harness.tolerance import assert_cpu_time, assert_samples

PASSED, CANNOT_JUDGE, GREW = 0, 1, 3
STEADY = {"steady_30", "steady_50"}
VERSION_1 = Path(__file__).parent / "saved/version-1.pb.gz"


def gate(before, after, status, *options, limit=10):
    """The line that gives the verdict."""
    result = run_diff(before, after, f"--fail-above={limit}", *options, status=status)
    assert result.stdout.startswith("Before: ")
    [line] = result.stderr.splitlines()
    return line


@pytest.fixture(scope="module")
def slower(tmp_path_factory):
    """slower(SECONDS, FACTOR, OPTION...) is a saved run of that workload."""
    folder = tmp_path_factory.mktemp("runs")

    @functools.cache
    def record(seconds, factor, *options, again=0):
        path = folder / f"{seconds}-{factor}-{options}-{again}.pb.gz"
        Profiler(host, folder).run(*options, "-o", path, "--", workload("slower"), seconds, factor)
        return path

    with contextlib.closing(Sandbox()) as host:
        yield record


def test_a_command_that_takes_twice_as_long_fails(slower):
    old, new = slower(0.5, 1), slower(0.5, 6)
    table = diff(old, new)

    assert "suspect grew" in gate(old, new, GREW)
    assert significant(diff_json(old, new))[0] == "suspect"
    assert "not normalised: seconds of CPU time" in table
    before, after = re.search(r"^CPU: +(\S+) s before, (\S+) s after", table, re.M).groups()
    assert_cpu_time(float(before), 0.5, 0.05)
    assert_cpu_time(float(after), 1, 0.1)


def test_one_function_doubled_fails_and_comes_first(slower):
    old, new = slower(1, 1, "-F", RATE), slower(1, 2, "-F", RATE)
    result = diff_json(old, new)

    assert "suspect grew" in gate(old, new, GREW)
    assert result["functions"][0]["name"] == "suspect"
    assert not STEADY & set(significant(result))
    gate(old, new, PASSED, limit=35)


def test_everything_half_as_slow_again_fails(slower):
    old, new = slower(0.4, 1), slower(0.65, 1)  # Four rounds, and six.

    gate(old, new, GREW)
    assert "No significant change" not in diff(old, new)
    gate(old, new, PASSED, limit=60)


def test_a_faster_build_passes_and_no_unchanged_function_is_blamed(slower):
    old, new = slower(0.5, 6, "-F", RATE), slower(0.5, 1.8, "-F", RATE)
    result = diff_json(old, new)
    picture = Picture(diff("--format", "svg", old, new))

    assert "passed" in gate(old, new, PASSED)
    assert result["functions"][0]["name"] == "suspect" and result["functions"][0]["change"] < 0
    assert "suspect" in significant(result) and not STEADY & set(significant(result))
    assert hue(picture["suspect"]) == "blue"


@pytest.mark.long
def test_twenty_reruns_of_one_build_pass(slower):
    for again in range(1, 21):
        gate(slower(0.4, 1), slower(0.4, 1, again=again), PASSED)


def test_stripped_code_that_only_moved_is_judged_by_the_total(profiler, tmp_path):
    def record(name, seconds, *flags):
        program = compile_program(tmp_path / "app", "slower.c", "-s", *flags)
        profiler.run("-F", RATE, "-o", tmp_path / name, "--", program, seconds, 1)
        return tmp_path / name

    old, moved = record("old.pb.gz", 0.2), record("moved.pb.gz", 0.2, "-no-pie")

    assert "no symbol" in gate(old, moved, PASSED)
    assert "the total grew" in gate(old, record("slow.pb.gz", 0.4, "-no-pie"), GREW)


def test_runs_at_different_rates_are_compared_by_their_time(slower):
    slow, fast = slower(0.5, 6), slower(0.5, 6, "-F", RATE)

    gate(slow, fast, PASSED)
    gate(fast, slow, PASSED)
    gate(slower(0.5, 1.8, "-F", RATE), slow, GREW)


@pytest.mark.parametrize("merge", [
    lambda output, *paths: report(*paths, "-o", output),
    lambda output, *paths: go_pprof("-proto", f"-output={output}", *paths),
], ids=["report", "go"])
def test_merged_runs_count_as_their_mean(slower, tmp_path, merge):
    merge(tmp_path / "three.pb.gz", *(slower(0.4, 1, again=again) for again in (1, 2, 3)))
    after = diff_json(slower(0.4, 1), tmp_path / "three.pb.gz")["after"]

    assert after["run"]["runs"] == 3
    assert_cpu_time(after["seconds"], 0.4, 0.04)
    gate(slower(0.4, 1), tmp_path / "three.pb.gz", PASSED)


def test_runs_of_equal_cost_stay_apart_when_go_merges_them(slower, tmp_path):
    paths = [tmp_path / f"{again}.pb.gz" for again in (1, 2, 3)]
    for again, path in enumerate(paths, 1):
        recorded = gzip.decompress(slower(0.4, 1, again=again).read_bytes())
        equal, changes = re.subn(rb"CPU ns \d{9} ", b"CPU ns 400000000 ", recorded)
        assert changes == 1
        path.write_bytes(gzip.compress(equal))
    go_pprof("-proto", f"-output={tmp_path / 'three.pb.gz'}", *paths)

    assert diff_json(paths[0], tmp_path / "three.pb.gz")["after"]["run"]["runs"] == 3


def test_a_filter_chooses_the_total(slower, tmp_path):
    old, new = slower(1, 1, "-F", RATE), slower(1, 2, "-F", RATE)
    for name, path in (("old", old), ("new", new)):
        report(path, "--ignore", "suspect", "-o", tmp_path / f"{name}.pb.gz")

    gate(old, new, GREW, "--focus", "suspect", limit=50)
    gate(old, new, PASSED, "--ignore", "suspect", limit=20)
    gate(tmp_path / "old.pb.gz", tmp_path / "new.pb.gz", PASSED, limit=20)
    assert "filters" in gate(old, new, CANNOT_JUDGE, "--focus", "misspelt")


def test_a_descendant_that_nobody_waits_for_counts(profiler, tmp_path):
    saved = tmp_path / "saved.pb.gz"
    profiler.run("-F", RATE, "-o", saved, "--", "sh", "-c", f"({workload('slower')} 0.2 1 &) | cat")

    assert_samples(diff_json(saved, saved)["before"]["seconds"] * RATE, 0.2, RATE)


def test_a_run_that_was_cut_short_is_not_judged(profiler, slower, tmp_path):
    timed, stopped, killed = (tmp_path / f"{name}.pb.gz" for name in ("d", "stop", "kill"))
    profiler.run("-d", 0.2, "-F", RATE, "-o", timed, "--", workload("slower"), 60, 1, status=None)
    profiler.run("-F", RATE, "-o", killed, "--", "sh", "-c",
                 f"{workload('slower')} 0.1 1; kill -9 $$", status=128 + signal.SIGKILL)
    # This one signals the profiler, and then ends as if all were well.
    profiler.run("-F", RATE, "-o", stopped, "--", "sh", "-c",
                 f"trap '' TERM; {workload('slower')} 0.1 1; kill $PPID")

    for path in (timed, stopped, killed):
        assert diff_json(slower(0.4, 1), path)["normalised_by"] != "none"
        for how in ("auto", "none"):
            assert "AFTER was cut short" in gate(slower(0.4, 1), path, CANNOT_JUDGE,
                                                 "--normalize", how)


def test_a_command_that_failed_early_is_not_faster(profiler, slower, tmp_path):
    failed = tmp_path / "failed.pb.gz"
    profiler.run("-o", failed, "--", "sh", "-c", f"{workload('slower')} 0.2 1; exit 4", status=4)

    assert "status 0 in BEFORE and 4 in AFTER" in gate(slower(0.4, 1), failed, CANNOT_JUDGE)


def test_a_process_that_was_attached_to_is_no_whole_run(profiler, host, slower, tmp_path):
    attached = tmp_path / "attached.pb.gz"
    target = host.start(workload("slower"), 60, 1)
    profiler.run("-d", 0.2, "-F", RATE, "-o", attached, "-p", target.pid)

    assert json.loads(report("--format", "json", attached))["run"]["extent"] == "period"
    assert diff_json(attached, attached)["normalised_by"] == "duration"
    assert "only BEFORE" in gate(slower(0.4, 1), attached, CANNOT_JUDGE)


def test_a_file_that_does_not_say_how_its_command_ended_is_read_as_before(slower, tmp_path):
    report(VERSION_1, VERSION_1, "-o", tmp_path / "twice.pb.gz")

    assert diff_json(VERSION_1, VERSION_1)["normalised_by"] == "duration"
    assert "only AFTER" in gate(VERSION_1, slower(0.4, 1), CANNOT_JUDGE)
    gate(VERSION_1, tmp_path / "twice.pb.gz", GREW, "--normalize", "none")


# The rest needs exact counts, or more runs than there is time for, and so makes its files.

@pytest.fixture
def made(tmp_path):
    """A file at 100 Hz. By default it is of a command that kept one CPU busy to its end."""
    def make(counts, extent="whole", seconds=None, lost=0):
        total = sum(counts) + lost
        comments = ["profile format: 1", *[f"extent: {extent}"] * bool(extent)]
        if extent == "whole":
            comments.append(f"runs: 1, status 0, CPU ns {total * 10**7} +- 0")
        names = ["[lost]", *(f"f{i}" for i in range(len(counts)))]
        strings = ["", "samples", "count", "cpu", "nanoseconds", *names, *comments]
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.pprof"
        path.write_bytes(b"".join([
            field(1, field(1, 1) + field(2, 2)), field(11, field(1, 3) + field(2, 4)),
            field(12, 10**7), field(10, seconds * 10**9 if seconds else total * 10**7),
            *(field(2, field(1, i) + field(2, count))
              + field(4, field(1, i) + field(4, field(1, i)))
              + field(5, field(1, i) + field(2, 4 + i))
              for i, count in enumerate([lost, *counts], 1)),
            *(field(13, strings.index(comment)) for comment in comments),
            *(field(6, text.encode()) for text in strings),
        ]))
        return path
    return make


@pytest.mark.parametrize("samples", [100, 20_000])
def test_reruns_on_a_machine_whose_speed_wobbles_pass(made, samples):
    chance = random.Random(samples)

    def run():
        weights = [chance.lognormvariate(0, 0.02) / rank for rank in range(1, 60)]
        counts = Counter(chance.choices(range(len(weights)), weights,
                                        k=round(samples * chance.lognormvariate(0, 0.04))))
        return made([counts[i] for i in range(len(weights))])

    for _ in range(20):
        gate(run(), run(), PASSED)


def test_a_function_that_grew_fails_though_another_made_up_for_it(made):
    assert "f0 grew by 20.0%" in gate(made([2000, 8000]), made([4000, 6000]), GREW)


@pytest.mark.parametrize("entry, status", [
    ("asm_sysvec_reschedule_ipi", PASSED), ("asm_common_interrupt", PASSED),
    ("asm_exc_page_fault", GREW),
])
def test_time_in_interrupts_counts_only_in_the_total(tmp_path, entry, status):
    def folded(name, work, in_kernel):
        path = tmp_path / name
        path.write_text(f"app;work {work}\napp;work;{entry};irqentry_exit {in_kernel}\n")
        return path

    quiet = folded("quiet", 9900, 100)

    gate(quiet, folded("disturbed", 8000, 2000), status, "--normalize=none")
    gate(quiet, folded("slowed", 9900, 10_000), GREW, "--normalize=none")


def test_a_smaller_growth_fails_if_one_function_explains_it(made):
    assert "f0 grew by 12.0%" in gate(made([5000, 3000, 2000]), made([6200, 3000, 2000]), GREW)


def test_a_faster_build_on_a_slower_machine_blames_nothing(made):
    assert significant(diff_json(made([6000, 4000]), made([2000, 4500]))) == ["f0"]


def test_growth_within_the_jitter_of_runs_is_told_and_merging_settles_it(made, tmp_path):
    def merged(*totals):
        path = tmp_path / f"{totals}.pb.gz"
        report(*(made([total // 2] * 2) for total in totals), "-o", path)
        return path

    assert "grew by 15.0%" in gate(merged(1000), merged(1150), PASSED)
    gate(merged(*[1000] * 5), merged(*[1150] * 5), GREW)
    gate(merged(700, 1300, 1000, 800, 1200), merged(850, 1450, 1150, 950, 1350), PASSED)


@pytest.mark.parametrize("extent, before, after", [
    ("whole", [29], [29]),
    ("whole", [12, 48], [24, 48]),
    ("period", [100, 100], [100, 100]),
])
def test_too_few_samples_are_not_judged(made, extent, before, after):
    assert "too few" in gate(made(before, extent), made(after, extent), CANNOT_JUDGE)


def test_a_short_rerun_on_a_slower_machine_passes_with_a_warning(made):
    assert "by chance" in gate(made([25, 25]), made([34, 24]), PASSED)


def test_a_run_spread_over_many_small_functions_is_judged_by_its_total(made):
    before, doubled = made([2] * 30), made([4] * 30)

    assert diff_json(before, doubled)["functions_tested"] == 0
    assert "The total grew significantly" in diff(before, doubled)
    assert "the total grew by 100.0%" in gate(before, doubled, GREW)
    gate(doubled, before, PASSED)
    gate(before, before, PASSED)


def test_lost_samples_count_in_the_total_and_else_prevent_a_verdict(made):
    whole = made([1000, 1000])

    gate(whole, made([1000, 1000], lost=1000), GREW)
    gate(whole, made([1000, 920], lost=80), PASSED)
    assert "AFTER lost 6%" in gate(whole, made([1000, 880], lost=120), CANNOT_JUDGE)
    assert "BEFORE lost 25%" in gate(made([1000, 500], lost=500), whole, CANNOT_JUDGE)


def test_periods_are_judged_by_their_load(made):
    before = made([1000, 1000, 1000], "period", seconds=100)
    busier = made([1500, 1500, 1500], "period", seconds=100)

    assert "always busy" in gate(before, made([3000] * 3, "period", seconds=300), PASSED)
    assert "the total grew by 50.0%" in gate(before, busier, GREW)
    assert "alike" in gate(before, busier, PASSED, "--normalize", "total")


@pytest.mark.parametrize("after, as_runs, as_shares", [
    ([1500, 1500], GREW, PASSED), ([300, 1000], PASSED, GREW),
], ids=["slower", "faster"])
@pytest.mark.parametrize("form", ["pprof", "folded"])
def test_files_that_may_or_may_not_be_whole_runs_need_a_choice(made, after, as_runs, as_shares,
                                                               form):
    paths = [made(counts, extent="") for counts in ([1000, 1000], after)]
    for path in paths:
        path.write_bytes(report("-f", path).encode() if form == "folded" else path.read_bytes())

    assert "give --normalize none" in gate(*paths, CANNOT_JUDGE)
    gate(*paths, as_runs, "--normalize", "none")
    gate(*paths, as_shares, "--normalize", "total")
    gate(paths[0], paths[0], PASSED)


def test_weights_and_unknown_rates_are_not_judged(made, tmp_path):
    (tmp_path / "heap").write_bytes(made_pprof())

    assert "weights" in gate(tmp_path / "heap", tmp_path / "heap", CANNOT_JUDGE)
    assert "AFTER does not say at what rate" in run_diff(
        "--normalize", "none", made([500]), "-", input="app;f0 500\n", status=1).stderr
