"""The programs of a benchmark: profile, its peers, and the workloads that they observe."""

import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from measure import Cost, MeasurementError, measure, scratch_folder

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("PROFILE_BUILD", "build")
PROFILE = BUILD / "profile"
BASELINE = BUILD / "peers/baseline/build/profile"

# Debian 13's programs run on its own libraries.
TRIXIE = BUILD / "peers/trixie/usr"
TRIXIE_LIBRARIES = TRIXIE / "lib/x86_64-linux-gnu"
ON_TRIXIE = (f"{TRIXIE_LIBRARIES}/ld-linux-x86-64.so.2", "--library-path", str(TRIXIE_LIBRARIES))
BCC_PROFILE = (*ON_TRIXIE, f"{TRIXIE}/sbin/profile-libbpf")
PERF = (*ON_TRIXIE, f"{TRIXIE}/bin/perf")

# perf may keep a process's old mappings after an exec, and take a library's lowest one for its
# base. So it unwinds best through libc if each process has it at the same address: setarch -R.
# The options spare it a second pass over its samples, and a thread that takes up to 1 s to end.
PERF_RECORD = ("setarch", "-R", *PERF, "record", "--no-buildid", "--no-buildid-cache",
               "--no-bpf-event")
WITH_TRACEFS = ("unshare", "--mount", "sh", "-c",
                'mountpoint -q "$0" || mount -t tracefs tracefs "$0" && exec "$@"',
                "/sys/kernel/tracing")
START_TIMEOUT = 60


@dataclass(frozen=True)
class Recording:
    """A run of profile. Its cost includes its workers and leaves out a profiled command."""

    cost: Cost
    stats: dict[str, int]

    @property
    def memory_bytes(self) -> int:
        return self.cost.memory_bytes


def profile(*arguments: str, cache: Path | None = None, launcher: Sequence[str] = (),
            from_outside: bool = False, program: Path = PROFILE) -> Recording:
    """From outside, a profiled command cannot be told from a worker: both are children.

    So the CPU time is the one that profile tells, which lacks its exit, unless the caller knows
    that no command adds to it and asks for it `from_outside`.
    """
    with scratch_folder() as scratch:
        cost = measure([*launcher, program, "--stats", scratch / "stats", *arguments], cache)
        stats = json.loads((scratch / "stats").read_text())
    own = replace(
        cost,
        cpu_seconds=max(stats["own_cpu_us"] / 1e6, cost.cpu_seconds if from_outside else 0),
        # These add up the workers, and know of maps that only another map holds.
        peak_rss_bytes=max(stats["peak_rss_bytes"], cost.peak_rss_bytes if from_outside else 0),
        map_bytes=max(stats["bpf_map_bytes"], cost.map_bytes),
    )
    return Recording(own, stats)


@contextmanager
def attached(name: str, command: list[str], proof: str) -> Iterator[int]:
    """Run a tracer, and give its pid once it waits for samples. Its output must hold `proof`."""
    with scratch_folder() as scratch, (scratch / "output").open("w+") as output:
        environment = {**os.environ, "XDG_CACHE_HOME": str(scratch)}
        with subprocess.Popen(command, env=environment, stdout=output, stderr=output) as tracer:
            try:
                deadline = time.monotonic() + START_TIMEOUT
                while tracer.poll() is None and time.monotonic() < deadline:
                    if re.search("poll|nanosleep", Path(f"/proc/{tracer.pid}/wchan").read_text()):
                        break
                    time.sleep(0.01)
                yield tracer.pid
            finally:
                tracer.send_signal(signal.SIGINT)
        output.seek(0)
        text = output.read()
        if tracer.returncode not in (0, -signal.SIGINT) or proof not in text:
            raise MeasurementError(f"{name} fails: {' '.join(text.split())[:200]}")


def workload(name: str, *arguments: float | str) -> list[str]:
    """The command line of a program from tests/workloads."""
    return [str(BUILD / "workloads" / name), *map(str, arguments)]


@contextmanager
def running(command: list[str]) -> Iterator[int]:
    """Start a workload, wait until it has set itself up, and give its pid."""
    environment = {**os.environ, "WORKLOAD_GATED": "1"}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe) as process:
        assert process.stdin and process.stdout
        try:
            if process.stdout.readline() != b"ready\n":
                raise MeasurementError(f"{' '.join(command)} did not start")
            process.stdin.close()
            yield process.pid
        finally:
            process.kill()
