"""Always on: no gaps, no broken files, and little cost."""

import os
import random
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import workloads
from always_on import READING_SECONDS, isolated, started
from footprint import cpu_seconds, footprint
from holdings import Holdings, bpf_timing
from measure import MeasurementError, scratch_folder
from programs import running, workload
from table import COUNT, MEGABYTES, PERCENT, SECONDS, Figure, Row, Unit, above, at_least, at_most
from ticks import floor_seconds

FINE_PERCENT = Unit("%", 0.01, 3)
KILLS = 50
DEFAULT_INTERVAL = 60
DEFAULT_HZ = 19


def samples_in(path: Path) -> int:
    """According to Go's pprof, which fails on a file that is not whole."""
    result = subprocess.run(["/usr/bin/go", "tool", "pprof", "-raw", "-symbolize=none", path],
                            capture_output=True, text=True, env={"HOME": str(path.parent.parent)})
    if result.returncode:
        raise MeasurementError(f"{path.name} does not open: {result.stderr.strip()}")
    return sum(map(int, re.findall(r"^ *(\d+) +\d+:", result.stdout, re.M)))


def gaps(runs: int) -> Iterator[Row]:
    seconds, rate = 6, 999
    errors = []
    for _ in range(runs):
        with scratch_folder() as scratch, started(
            "daemon", "-F", str(rate), "--interval", "1", "--comm", "spin", "--dir", scratch / "out"
        ) as daemon:
            subprocess.run(workload("spin", seconds), check=True)
            daemon.stop()
            errors.append(abs(sum(map(samples_in, scratch.glob("out/*"))) / rate / seconds - 1))
    yield Row("6 s of CPU in 1 s intervals: error of the sum", Figure(errors, PERCENT),
              at_most(0.03))


def kills(_runs: int) -> Iterator[Row]:
    broken = 0
    with scratch_folder() as scratch, running(workload("spin", 3600)) as pid:
        for _ in range(KILLS):
            with started("daemon", "-F", "999", "--interval", "100ms", "-p", str(pid),
                         "--dir", scratch / "out"):
                time.sleep(random.uniform(0.1, 0.7))
        files = list((scratch / "out").iterdir())
        for path in files:
            try:
                samples_in(path)
            except MeasurementError:
                broken += 1
    yield Row(f"{KILLS} kills at random instants: files", Figure([len(files)], COUNT), above(0))
    yield Row("  that do not open", Figure([broken], COUNT), at_most(0))


def servers(runs: int) -> Iterator[Row]:
    """Each run is as long as an interval, so it includes the writing of one file."""
    own, bpf, memory = [], [], []
    # Each CPU's timer fires whether or not a sample comes of it.
    ticks = DEFAULT_HZ * floor_seconds()
    with (workloads.redis(), workloads.postgres(), workloads.web_services(),
          scratch_folder() as folder, started("daemon", "--dir", folder) as daemon,
          closing(Holdings()) as held, bpf_timing()):
        pid = daemon.process.pid
        time.sleep(DEFAULT_INTERVAL / 4)
        first_seconds = cpu_seconds(pid)
        held.look_at(pid)
        for _ in range(runs):
            start, used, in_bpf = time.monotonic(), cpu_seconds(pid), held.bpf_seconds()
            while time.monotonic() < start + DEFAULT_INTERVAL:
                memory.append(footprint(pid).memory_bytes)
                time.sleep(READING_SECONDS)
            machine_seconds = (time.monotonic() - start) * (os.cpu_count() or 1)
            own.append((cpu_seconds(pid) - used) / machine_seconds)
            bpf.append((held.bpf_seconds() - in_bpf) / machine_seconds)
        if not held.ticks():
            raise MeasurementError("the daemon's time in BPF was not counted")
        stats = daemon.stop()
    shares = (sum(parts) + ticks for parts in zip(own, bpf))
    yield Row("Beside five services: share of the machine", Figure(shares, FINE_PERCENT),
              at_most(0.0015))
    for label, part in ("own CPU", own), ("BPF", bpf), ("ticks", [ticks]):
        yield Row(f"  {label}", Figure(part, FINE_PERCENT))
    yield Row("  most memory, with BPF maps", Figure([max(memory)], MEGABYTES), at_most(64e6))
    yield Row("  samples with script frames",
              Figure([stats["script_stacks"] / stats["samples"]], PERCENT), at_least(0.2))
    yield Row("  CPU of the start, with a cold cache", Figure([first_seconds], SECONDS))
    yield Row("  peak memory, the start included",
              Figure([stats["peak_rss_bytes"] + stats["bpf_map_bytes"]], MEGABYTES))


PARTS = {"gaps": isolated(gaps), "kills": kills, "servers": isolated(servers)}
