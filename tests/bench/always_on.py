"""A profiler that runs until it is stopped, on a machine that holds only what we start."""

import importlib
import json
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from measure import MeasurementError, scratch_folder
from programs import PROFILE, START_TIMEOUT
from table import Row

READING_SECONDS = 3.7  # Out of step with every period of the profiler's.

Part = Callable[[int], Iterator[Row]]


@dataclass(frozen=True)
class Profiler:
    process: subprocess.Popen[bytes]
    folder: Path

    def check(self) -> None:
        if self.process.poll():
            reason = " ".join((self.folder / "stderr").read_text().split())
            raise MeasurementError(f"profile ends with {self.process.returncode}: {reason}")

    def stop(self) -> dict[str, int]:
        self.process.terminate()
        self.process.wait()
        self.check()
        stats: dict[str, int] = json.loads((self.folder / "stats").read_text())
        return stats


@contextmanager
def started(*arguments: str | Path) -> Iterator[Profiler]:
    """Give a profiler, with a cold cache, once it polls its buffers."""
    with scratch_folder() as folder, (folder / "stderr").open("w") as stderr, subprocess.Popen(
        [PROFILE, *arguments, "--stats", folder / "stats"], stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL, stderr=stderr, env={**os.environ, "XDG_CACHE_HOME": str(folder)},
    ) as process:
        profiler = Profiler(process, folder)
        try:
            deadline = time.monotonic() + START_TIMEOUT
            while "poll" not in Path(f"/proc/{process.pid}/wchan").read_text():
                profiler.check()
                if time.monotonic() > deadline:
                    raise MeasurementError("profile does not start to record")
                time.sleep(0.01)
            yield profiler
        finally:
            process.kill()


def isolated(part: Part) -> Part:
    """Run a part in a PID namespace, where the whole machine is what the part starts.

    It has a network of its own, too, for its servers.
    """
    def run(runs: int) -> Iterator[Row]:
        result = subprocess.run(
            ["unshare", "--pid", "--net", "--kill-child", "--mount-proc", sys.executable, "-B",
             __file__, part.__module__, part.__name__, str(runs)], capture_output=True)
        if result.returncode:
            raise MeasurementError(result.stderr.decode().strip().rpartition("\n")[2])
        yield from pickle.loads(result.stdout)
    return run


if __name__ == "__main__":
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    module, name, runs = sys.argv[1:]
    rows = getattr(importlib.import_module(module), name)(int(runs))
    sys.stdout.buffer.write(pickle.dumps(list(rows)))
