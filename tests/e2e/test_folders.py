"""`report` and `diff` on the daemon's folder, with files made by hand."""

import gzip
import subprocess
import time

import pytest

from harness.programs import PROFILE
from harness.saved import field, made_pprof, refusal, report_folded, run_report

NOON = 1_750_000_000 // 86400 * 86400 + 12 * 3600  # 2025-06-15 12:00 UTC
UTC = ("env", "TZ=UTC")


def write_interval(folder, start, value):
    folder.mkdir(exist_ok=True)
    path = folder / time.strftime("profile-%Y%m%dT%H%M%S.000Z.pb.gz", time.gmtime(start))
    times = field(9, start * 10**9) + field(10, 60 * 10**9)
    path.write_bytes(gzip.compress(made_pprof(value=value) + times))
    return path


@pytest.fixture
def minutes(tmp_path):
    """Four minutes from noon, worth 1, 2, 4 and 8, so that a sum tells which were read."""
    (tmp_path / "notes.txt").write_text("main 100\n")
    return [write_interval(tmp_path, NOON + 60 * i, 2**i) for i in range(4)]


@pytest.mark.parametrize("options, total", [
    ((), 15),
    (("--since", "2025-06-15 12:02"), 12),
    (("--until", "2025-06-15 12:02"), 3),
    (("--since", "2025-06-15 12:01:59", "--until", "2025-06-15 12:02:01"), 6),
    (("--since", "2025-06-15T14:03:30+02:00"), 8),
])
def test_intervals_that_overlap_the_range_count_whole(tmp_path, minutes, options, total):
    assert report_folded(tmp_path, *options, prefix=UTC).total == total
    assert report_folded(*minutes, *options, prefix=UTC).total == total


def test_a_time_without_a_zone_is_local(tmp_path, minutes):
    options = ("--since", "2025-06-15 07:03")
    assert report_folded(tmp_path, *options, prefix=("env", "TZ=EST5")).total == 8


def test_an_age_counts_back_from_now(tmp_path):
    for minutes_ago, value in ((30, 1), (5, 2)):
        write_interval(tmp_path, int(time.time()) - 60 * minutes_ago, value)
    assert report_folded(tmp_path, "--since", "20m").total == 2
    assert report_folded(tmp_path, "--until", "20m").total == 1


@pytest.mark.parametrize("length", [0, 30])
def test_a_damaged_file_is_named_but_not_opened_outside_the_range(tmp_path, minutes, length):
    minutes[1].write_bytes(minutes[1].read_bytes()[:length])
    assert minutes[1].name in refusal(tmp_path)
    assert report_folded(tmp_path, "--since", f"@{NOON + 120}").total == 12
    assert report_folded(tmp_path, "--until", f"@{NOON + 60}").total == 1


def test_a_file_that_is_listed_but_gone_is_no_error(tmp_path, minutes):
    minutes[0].unlink()
    minutes[0].symlink_to("pruned")
    assert not run_report(tmp_path).stderr
    assert report_folded(tmp_path).total == 14


@pytest.mark.parametrize("options", [("--since", "10m"), ("--until", "2025-06-15 12:00")])
def test_an_empty_range_tells_what_the_folder_covers(tmp_path, minutes, options):
    message = refusal(tmp_path, *options, prefix=UTC)
    assert "2025-06-15 12:00:00 +0000 to 2025-06-15 12:04:00 +0000" in message


def test_a_range_must_make_sense(tmp_path, minutes):
    assert "earlier" in refusal(tmp_path, "--since", "5m", "--until", "10m", status=2)
    assert "'soon' is not a time" in refusal(tmp_path, "--since", "soon", status=2)
    assert "when it was recorded" in refusal(tmp_path / "notes.txt", "--since", "5m")


def test_diff_compares_the_same_range_of_two_folders(tmp_path):
    for name, value in (("old", 3), ("new", 5)):
        for minute in range(3):
            write_interval(tmp_path / name, NOON + 60 * minute, value)
    output = subprocess.check_output([PROFILE, "diff", "-f", "old", "new/",
                                      "--since", f"@{NOON + 60}"], cwd=tmp_path)
    assert output.split()[-2:] == [b"6", b"10"]
