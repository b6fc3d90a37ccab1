"""The programs of a benchmark: profile, its peers, and the workloads that they observe."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from measure import Cost, MeasurementError, measure, scratch_folder

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("PROFILE_BUILD", "build")
PROFILE = BUILD / "profile"

# The option keeps perf from copying every sampled file into the user's home.
PERF_RECORD = ("perf", "record", "--no-buildid-cache")


@dataclass(frozen=True)
class Recording:
    """A run of profile. Its cost includes its workers and leaves out a profiled command."""

    cost: Cost
    stats: dict[str, int]

    @property
    def memory_bytes(self) -> int:
        return self.cost.peak_rss_bytes + self.stats["bpf_map_bytes"]


def profile(*arguments: str, cache: Path | None = None) -> Recording:
    with scratch_folder() as scratch:
        cost = measure([PROFILE, "--stats", scratch / "stats", *arguments], cache)
        stats = json.loads((scratch / "stats").read_text())
    # From outside, a profiled command cannot be told from a worker: both are children.
    own = replace(
        cost, cpu_seconds=stats["own_cpu_us"] / 1e6, peak_rss_bytes=stats["peak_rss_bytes"]
    )
    return Recording(own, stats)


def perf_record(pid: int, seconds: float, *options: str) -> Cost:
    """Attach perf to a process. As that is not its child, the cost is perf's alone."""
    with scratch_folder() as scratch:
        record = [*PERF_RECORD, "-o", str(scratch / "perf.data")]
        return measure([*record, *options, "-p", str(pid), "--", "sleep", str(seconds)])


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
