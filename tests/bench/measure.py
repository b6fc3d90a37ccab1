"""Runs one command and measures what it costs."""

import os
import resource
import select
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from holdings import Holdings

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
    peak_rss_bytes: int
    map_bytes: int
    buffer_bytes: int
    resident_bytes: int  # The part of the maps and buffers that the RSS includes.
    descriptors: int  # The most that were seen open at once.
    buffers: int  # The most perf buffers that were seen mapped at once.
    bpf_seconds: float  # Counts only under bpf_timing().
    ended: float  # By time.monotonic().

    @property
    def memory_bytes(self) -> int:
        return self.peak_rss_bytes + self.map_bytes + self.buffer_bytes - self.resident_bytes


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="profile-bench-") as name:
        yield Path(name)


def measure(command: Sequence[str | Path], cache: Path | None = None) -> Cost:
    """Run a command to its end. CPU and memory cover the children that it waited for.

    The cache is cold, unless `cache` names a folder that an earlier run has filled.
    """
    with (scratch_folder() as scratch, (scratch / "stderr").open("w+") as stderr,
          closing(Holdings()) as held):
        rss_file, pid_file = scratch / "rss", scratch / "pid"
        environment = {**os.environ, "XDG_CACHE_HOME": str(cache or scratch / "cache")}
        before = _children_cpu()
        start = time.monotonic()
        with subprocess.Popen(
            [*LAUNCHER, rss_file, *TELL_PID, pid_file, *command],
            env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=stderr,
        ) as launcher:
            for _ in _ticks_until_exit(launcher.pid):
                if pid := _command_pid(pid_file):
                    held.look_at(pid)
        ended = time.monotonic()
        if launcher.returncode:
            stderr.seek(0)
            reason = " ".join(stderr.read().split()) or f"status {launcher.returncode}"
            raise MeasurementError(f"{Path(command[0]).name} fails: {reason}")
        return Cost(
            wall_seconds=ended - start,
            cpu_seconds=_children_cpu() - before,
            peak_rss_bytes=int(rss_file.read_text()) * 1024,
            map_bytes=held.map_bytes,
            buffer_bytes=held.buffer_bytes,
            resident_bytes=held.resident_bytes,
            descriptors=held.descriptors,
            buffers=held.buffers,
            bpf_seconds=held.bpf_seconds(),
            ended=ended,
        )


def children_of(pid: int) -> list[int]:
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _ticks_until_exit(pid: int) -> Iterator[None]:
    """Tick regularly, and end the moment that the process does."""
    descriptor = os.pidfd_open(pid)
    try:
        while not select.select([descriptor], [], [], POLL_SECONDS)[0]:
            yield
    finally:
        os.close(descriptor)


def _command_pid(pid_file: Path) -> int | None:
    """None if it has not begun or has ended. To enter a PID namespace, nsenter has to fork."""
    try:
        pid = int(pid_file.read_text())
        return children_of(pid)[0] if Path(f"/proc/{pid}/comm").read_text() == "nsenter\n" else pid
    except (FileNotFoundError, ProcessLookupError, ValueError, IndexError):
        return None
