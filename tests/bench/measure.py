"""Runs one command and measures what it costs."""

import os
import select
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

POLL_SECONDS = 0.2

# A process starts with its parent's peak RSS, so GNU time, which is small, stands between Python
# and the command. The shell only tells us the command's pid.
LAUNCHER = ("/usr/bin/time", "--quiet", "--format", "%M", "--output")
TELL_PID = ("sh", "-c", 'echo $$ >"$0" && exec "$@"')


class MeasurementError(Exception):
    """A command failed, so it has no figures."""


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float
    peak_rss_bytes: int  # Mapped perf buffers are part of it.
    descriptors: int  # The most that were seen open at once.
    buffers: int  # The most perf buffers that were seen mapped at once.


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="profile-bench-") as name:
        yield Path(name)


def measure(command: Sequence[str | Path], cache: Path | None = None) -> Cost:
    """Run a command to its end. CPU and memory cover the children that it waited for.

    The cache is cold, unless `cache` names a folder that an earlier run has filled.
    """
    with scratch_folder() as scratch, (scratch / "stderr").open("w+") as stderr:
        rss_file, pid_file = scratch / "rss", scratch / "pid"
        environment = {**os.environ, "XDG_CACHE_HOME": str(cache or scratch / "cache")}
        before = os.times()
        start = time.monotonic()
        with subprocess.Popen(
            [*LAUNCHER, rss_file, *TELL_PID, pid_file, *command],
            env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=stderr,
        ) as launcher:
            held = [_count_held(pid_file) for _ in _ticks_until_exit(launcher.pid)]
        wall_seconds = time.monotonic() - start
        after = os.times()
        if launcher.returncode:
            stderr.seek(0)
            reason = " ".join(stderr.read().split()) or f"status {launcher.returncode}"
            raise MeasurementError(f"{Path(command[0]).name} fails: {reason}")
        return Cost(
            wall_seconds=wall_seconds,
            cpu_seconds=_children_cpu(after) - _children_cpu(before),
            peak_rss_bytes=int(rss_file.read_text()) * 1024,
            descriptors=max((descriptors for descriptors, _ in held), default=0),
            buffers=max((buffers for _, buffers in held), default=0),
        )


def _children_cpu(times: os.times_result) -> float:
    return times.children_user + times.children_system


def _ticks_until_exit(pid: int) -> Iterator[None]:
    """Tick regularly, and end the moment that the process does."""
    descriptor = os.pidfd_open(pid)
    try:
        while not select.select([descriptor], [], [], POLL_SECONDS)[0]:
            yield
    finally:
        os.close(descriptor)


def _count_held(pid_file: Path) -> tuple[int, int]:
    """Count a process's descriptors and perf buffers; none if it has not begun or has ended."""
    try:
        process = Path("/proc", str(int(pid_file.read_text())))
        return len(os.listdir(process / "fd")), (process / "maps").read_text().count("[perf_event]")
    except (FileNotFoundError, ProcessLookupError, ValueError):
        return 0, 0
