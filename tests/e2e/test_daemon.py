"""`profile daemon` and the folder that it writes."""

import contextlib
import gzip
import json
import os
import random
import shutil
import signal
import time
from itertools import pairwise

import pytest

from harness.profiler import RATE, Profiler
from harness.programs import workload
from harness.sandbox import Namespace, wait_until
from harness.saved import go_pprof, go_stacks, report_folded, run_report
from harness.tolerance import assert_samples

OURS = "profile-????????T??????.???Z.pb.gz"
SECONDS = 2


def files_in(folder):
    return sorted(folder.glob(OURS))


def await_files(folder, count):
    """Waits for that many more, whether or not they stay."""
    earlier, seen = set(files_in(folder)), set()
    wait_until(lambda: seen.update(files_in(folder)) or len(seen - earlier) >= count, "files")


def span_of(path):
    """The start and end in nanoseconds, from fields 9 and 10 of the pprof message."""
    data, numbers = iter(gzip.decompress(path.read_bytes())), {}

    def varint(byte):
        return byte if byte < 128 else byte - 128 | varint(next(data)) << 7

    for key in map(varint, data):
        numbers[key >> 3] = value = varint(next(data))
        for _ in range(value if key & 7 == 2 else 0):
            next(data)
    return numbers[9], numbers[9] + numbers[10]


def assert_abutting(folder):
    # Each start is read from two clocks, and we may lose the CPU in between.
    gaps = [abs(after[0] - before[1]) for before, after in pairwise(map(span_of, files_in(folder)))]
    assert max(gaps) < 50e6
    assert min(gaps) < 50e3


def start_daemon(profiler, folder, *options, interval="100ms"):
    return profiler.start("daemon", "--dir", folder, "--interval", interval, "-F", RATE,
                          "--stats", profiler.folder / "stats.json", *options).await_recording()


def samples_taken(profiler):
    return json.loads((profiler.folder / "stats.json").read_text())["samples"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A run of many intervals, with work in the middle: its folder, and the samples it took."""
    scratch = tmp_path_factory.mktemp("daemon")
    folder = scratch / "not/there/yet"
    with contextlib.closing(Namespace()) as namespace:
        profiler = Profiler(namespace, scratch)
        run = start_daemon(profiler, folder, interval="250ms")
        namespace.run(workload("spin"), SECONDS)
        await_files(folder, 3)
        assert not run.stop(signal.SIGTERM).stderr
    return folder, samples_taken(profiler)


def test_the_files_add_up_to_the_cpu_time_and_to_the_stats(finished):
    folder, taken = finished
    assert len(files_in(folder)) > 4
    assert report_folded(folder).total == taken
    stacks = go_stacks(files_in(folder)[0], "-sample_index=0", *files_in(folder)[1:])
    assert_samples(sum(count for stack, count in stacks.items() if "work" in stack), SECONDS, RATE)


def test_intervals_abut(finished):
    assert_abutting(finished[0])


def test_idle_intervals_have_files_that_get_no_warning(finished):
    folder, _ = finished
    assert b"no stacks" in run_report(*files_in(folder)).stderr
    assert not run_report(folder).stderr


def test_a_range_splits_the_samples(finished):
    folder, taken = finished
    (_, end), (start, _) = map(span_of, files_in(folder)[2:4])
    before = report_folded(folder, "--until", f"@{end / 1e9 - 0.002:.3f}").total
    after = report_folded(folder, "--since", f"@{start / 1e9 + 0.002:.3f}").total
    assert 0 < before < taken == before + after


def test_a_long_wait_is_shared_among_its_intervals(host, profiler, tmp_path):
    sleeper, folder = host.start_gated(workload("spin"), 0), tmp_path / "out"
    run = profiler.start("daemon", "--dir", folder, "--interval", "300ms", "--off-cpu",
                         "-p", sleeper.pid)
    await_files(folder, 4)
    run.stop(signal.SIGTERM)
    spans = [span_of(path) for path in files_in(folder)]
    waits = [report_folded(path).total for path in files_in(folder)]
    assert all(waits[:4])
    assert sum(waits) == pytest.approx((spans[-1][1] - spans[0][0]) / 1000, rel=0.15)


def test_sigterm_delivers_the_open_interval(namespace, isolated_profiler, tmp_path):
    run = start_daemon(isolated_profiler, tmp_path / "out", interval="1h")
    namespace.run(workload("spin"), 0.5)
    run.stop(signal.SIGTERM)
    [path] = files_in(tmp_path / "out")
    assert report_folded(path).total == samples_taken(isolated_profiler)
    assert_samples(report_folded(path).leaves["work"], 0.5, RATE)


def test_kill_leaves_only_whole_files(host, profiler, tmp_path):
    spinner, folder = host.start(workload("spin"), 60), tmp_path / "out"
    for _ in range(3):
        run = start_daemon(profiler, folder, "-p", spinner.pid)
        await_files(folder, 1)
        time.sleep(random.uniform(0, 0.1))
        run.process.kill()
        run.wait(-signal.SIGKILL)
    assert sorted(folder.iterdir()) == files_in(folder)
    for path in files_in(folder):
        go_pprof("-raw", path)


@pytest.mark.parametrize("limit", [("--keep", "500ms"), ("--max-size", "1K")])
def test_limits_remove_only_our_own_old_files(isolated_profiler, tmp_path, limit):
    folder = tmp_path / "out"
    folder.mkdir()
    earlier = folder / "profile-20200101T000000.000Z.pb.gz"
    foreign = [folder / name for name in ("cpu.pb.gz", "profile-1.pb.gz", f"{earlier.name}.keep")]
    for path in (earlier, *foreign):
        path.write_bytes(bytes(2000))
        os.utime(path, (0, 0))
    link, subfolder = (folder / f"profile-2020010{day}T000000.000Z.pb.gz" for day in (2, 3))
    link.symlink_to(foreign[0])
    subfolder.mkdir()

    run = start_daemon(isolated_profiler, folder, *limit)
    await_files(folder, 1)
    first = files_in(folder)[-1]
    wait_until(lambda: not first.exists(), "our first file to go")
    assert not run.stop(signal.SIGTERM).stderr
    assert all(path.exists() for path in (*foreign, link, subfolder))
    left = set(files_in(folder)) - {link, subfolder}
    assert left and earlier not in left
    if "--max-size" in limit:
        assert 512 < sum(path.stat().st_size for path in left) <= 1024


def fill(folder):
    with pytest.raises(OSError, match="No space"):
        (folder / "filler").write_bytes(bytes(5 << 20))


def test_a_full_disk_is_logged_once_and_loses_nothing(namespace, isolated_profiler, small_disk):
    theirs, ours = small_disk
    run = start_daemon(isolated_profiler, theirs)
    await_files(ours, 1)
    fill(ours)
    namespace.run(workload("spin"), 0.5)
    wait_until(lambda: run.stderr, "the warning")
    (ours / "filler").unlink()
    await_files(ours, 1)
    trouble, relief = run.stop(signal.SIGTERM).stderr.splitlines()
    assert "No space left" in trouble and "again" in relief
    assert report_folded(ours).total == samples_taken(isolated_profiler)
    assert_abutting(ours)


def test_profiles_that_never_reach_the_disk_fail_the_run(isolated_profiler, small_disk):
    theirs, ours = small_disk
    fill(ours)
    run = isolated_profiler.run("daemon", "--dir", theirs, "-d", "100ms", status=1)
    assert "1 profile never reached" in run.stderr
    assert not files_in(ours)


def test_a_removed_folder_is_made_again(isolated_profiler, tmp_path):
    run = start_daemon(isolated_profiler, tmp_path / "out")
    shutil.rmtree((tmp_path / "out").rename(tmp_path / "moved"), ignore_errors=True)
    wait_until((tmp_path / "out").exists, "the folder")
    run.stop(signal.SIGTERM)
    assert files_in(tmp_path / "out")


@pytest.mark.parametrize("options, status, cause", [
    ((), 2, "--dir"),
    (("--keep", "1d"), 2, "--keep"),
    (("--dir", "DIR", "--interval", "10ms"), 2, "100ms"),
    (("--dir", "DIR", "--max-size", "lots"), 2, "'lots' is not a size"),
    (("--dir", "DIR", "make"), 2, "'make'"),
    (("--dir", "/dev/null/out"), 1, "/dev/null/out"),
])
def test_a_wrong_start_is_one_clear_error(isolated_profiler, tmp_path, options, status, cause):
    options = [tmp_path / "out" if word == "DIR" else word for word in options]
    [message] = isolated_profiler.run("daemon", *options, status=status).stderr.splitlines()
    assert cause in message
    assert not (tmp_path / "out").exists()
