"""What arrives of the intervals during which the push server was down."""

import gzip
import os
import subprocess
import time
from collections.abc import Callable, Iterator

from measure import MeasurementError, scratch_folder
from programs import PROFILE, running, workload
from push_server import PushServer, fields
from table import Figure, Row, Unit, at_least, at_most

INTERVALS = 10
TIMEOUT = 60
PROFILES = Unit("", 1, 0)


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + TIMEOUT
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)


def arrivals_after_outage() -> list[int]:
    """How often each interval of the outage arrived. The daemon's folder tells which there were."""
    with scratch_folder() as scratch, PushServer() as server, \
            running(workload("spin", 3 * TIMEOUT)) as pid:
        command = [str(PROFILE), "daemon", "-q", "-p", str(pid), "--interval", "1s",
                   "--dir", str(scratch), "--push", server.url, "--label", "service_name=spin"]
        environment = {**os.environ, "XDG_CACHE_HOME": str(scratch / "cache"), "no_proxy": "*"}
        with subprocess.Popen(command, env=environment) as daemon:
            try:
                wait_until(lambda: len(list(scratch.glob("*.pb.gz"))) >= INTERVALS)
                missed = [fields(gzip.decompress(path.read_bytes()))[9][0]
                          for path in sorted(scratch.glob("*.pb.gz"))[:INTERVALS]]
                server.start()
                wait_until(lambda: len(server.arrivals("spin")) > INTERVALS)
            finally:
                daemon.terminate()
        if daemon.returncode or server.violations:
            raise MeasurementError(f"status {daemon.returncode}, refused for {server.violations}")
        return [server.arrivals("spin").count(start) for start in missed]


def outage(runs: int) -> Iterator[Row]:
    rounds = [arrivals_after_outage() for _ in range(runs)]
    yield Row(f"Server down for {INTERVALS} intervals: arrived",
              Figure((sum(map(bool, counts)) for counts in rounds), PROFILES), at_least(INTERVALS))
    yield Row("  more than once",
              Figure((sum(count > 1 for count in counts) for counts in rounds), PROFILES),
              at_most(0))


PARTS = {"outage": outage}
