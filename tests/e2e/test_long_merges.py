"""Merges that take long, or that have more pids than are worth keeping."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.saved import field, made_pprof, report, report_folded, run_report
from harness.terminal import run_in_terminal, visible_lines

START = 1_750_000_000
# A file has this many new processes. After sixteen files, a sum pools its pids.
PROCESSES = 1 << 15
FILES = 18
STRINGS = [b"", b"samples", b"count", b"pid", b"comm", b"cc1", b"make", b"work", b"rare"]
MAKE_PID = 7
# The pids of two files differ only in the last of their four bytes, which ends a sample.
FILE_SHIFT = 21
LAST_PID = FILES << FILE_SHIFT


def sample(comm, pid, function=b"work"):
    labels = (field(3, field(1, STRINGS.index(b"comm")) + field(2, STRINGS.index(comm)))
              + field(3, field(1, STRINGS.index(b"pid")) + field(3, pid)))
    return field(2, field(1, STRINGS.index(function)) + field(2, 1) + labels)


@pytest.fixture(scope="module")
def minutes(tmp_path_factory):
    """Every cc1 is new, and make stays. One cc1 of the last of FILES minutes also runs rare()."""
    folder = tmp_path_factory.mktemp("minutes")
    pieces = [sample(b"cc1", 1 << FILE_SHIFT | i)[:-1] for i in range(PROCESSES)]
    rest = b"".join([
        field(1, field(1, 1) + field(2, 2)),
        *(field(4, field(1, i) + field(4, field(1, i))) + field(5, field(1, i) + field(2, i))
          for i in map(STRINGS.index, (b"work", b"rare"))),
        *(field(6, text) for text in STRINGS),
    ])
    for number in range(1, 2 * FILES + 1):
        start = START + 60 * number
        name = time.strftime("profile-%Y%m%dT%H%M%S.000Z.pb.gz", time.gmtime(start))
        (folder / name).write_bytes(b"".join([
            bytes([number]).join([*pieces, sample(b"make", MAKE_PID)]),
            sample(b"cc1", LAST_PID, b"rare") if number == FILES else b"",
            rest, field(9, start * 10**9), field(10, 60 * 10**9),
        ]))
    return sorted(folder.iterdir())


def owners(*arguments):
    return [(owner["name"], owner["pid"], owner["count"], owner["value"])
            for owner in json.loads(report("--format", "json", *arguments))["owners"]]


def test_pooled_processes_are_each_counted_once(minutes):
    assert owners(*minutes[:FILES]) == [("cc1", 0, FILES * PROCESSES, FILES * PROCESSES + 1),
                                        ("make", MAKE_PID, 1, FILES)]


def test_what_needs_pids_has_them_to_the_end(minutes):
    assert owners(*minutes[:FILES], "--focus", "rare") == [("cc1", LAST_PID, 1, 1)]
    assert report_folded(*minutes[:FILES], "-p", MAKE_PID).total == FILES
    assert f"cc1-{LAST_PID};rare 1\n" in report(*minutes[:FILES], "-f", "--by", "pid")


def test_memory_does_not_grow_with_pids(minutes):
    def peak_kib(files):
        return int(run_report(*files, prefix=("/usr/bin/time", "--format", "%M")).stderr)

    assert peak_kib(minutes) < 1.2 * peak_kib(minutes[:FILES])


@pytest.fixture
def slow_inputs(tmp_path):
    """Two files. The first is a FIFO, which keeps its reader waiting until progress is due."""
    def feed():
        with open(tmp_path / "slow", "wb") as fifo:
            time.sleep(0.55)
            fifo.write(made_pprof())

    os.mkfifo(tmp_path / "slow")
    (tmp_path / "fast").write_bytes(made_pprof())
    with ThreadPoolExecutor() as pool:
        pool.submit(feed)
        yield tmp_path / "slow", tmp_path / "fast"
        os.close(os.open(tmp_path / "slow", os.O_RDONLY | os.O_NONBLOCK))  # If nobody has come.


def test_a_terminal_shows_progress_and_clears_it_for_the_output(isolated_profiler, slow_inputs):
    _, shown = run_in_terminal(isolated_profiler, "report", "-f", *slow_inputs)
    assert "Reading: 1 of 2 files (50%)" in visible_lines(shown)
    assert shown.endswith("\r\x1b[K[unnamed];work 14\n")


def test_a_pipe_gets_no_progress(slow_inputs):
    assert not run_report(*slow_inputs).stderr
