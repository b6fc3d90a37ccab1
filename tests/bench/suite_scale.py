"""The userspace side, fed the stream of 256 busy CPUs and 100,000 threads at 99 Hz."""

import json
import subprocess
from collections.abc import Iterator
from functools import partial

from measure import MeasurementError, scratch_folder
from table import COUNT, MEGABYTES, PERCENT, SECONDS, Figure, Row, Unit, at_least, at_most
from workloads import BUILT

STREAM_SECONDS = 30
CPU_SECONDS = Unit(" s", 1, 3)


def play(scenario: str) -> dict[str, int]:
    with scratch_folder() as scratch:
        run = subprocess.run(
            [BUILT / "big_machine", scenario, str(STREAM_SECONDS), scratch / "profile.pb.gz"],
            env={"XDG_CACHE_HOME": str(scratch)}, capture_output=True, text=True, check=False)
    if run.returncode:
        raise MeasurementError(run.stderr.strip() or f"status {run.returncode}")
    return json.loads(run.stdout)


def big_machine(title: str, scenario: str, runs: int) -> Iterator[Row]:
    played = [play(scenario) for _ in range(runs)]

    def figure(name: str, unit: Unit, divisor: float = 1) -> Figure:
        return Figure((run[name] / divisor for run in played), unit)

    def share(name: str) -> Figure:
        return Figure((run[name] / run["taken"] for run in played), PERCENT)

    yield Row(f"256 CPUs, {title}: the reader's CPU for each second",
              figure("reader_ns", CPU_SECONDS, 1e9 * STREAM_SECONDS), at_most(0.5))
    yield Row("  all threads and workers, the pprof included",
              figure("cpu_ns", CPU_SECONDS, 1e9 * STREAM_SECONDS))
    yield Row("  reads of all buffers a second", figure("reads", COUNT, STREAM_SECONDS))
    yield Row("  samples sent with their frames", share("sent"))
    yield Row("  samples in the profile, and whole", share("whole"), at_least(0.999))
    yield Row(f"  RSS with buffers, after {STREAM_SECONDS} s", figure("recording_rss", MEGABYTES))
    yield Row("  peak RSS, with workers and the pprof", figure("peak_rss", MEGABYTES))
    yield Row("  from the end to the saved pprof", figure("ending_ns", SECONDS, 1e9), at_most(1.5))


PARTS = {
    "service": partial(big_machine, "a service", "service"),
    "build": partial(big_machine, "a build", "build"),
}
