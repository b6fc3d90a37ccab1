"""Runs the profiler and collects what it wrote."""

import contextlib
import json
import os
import re
import signal
import tempfile
from functools import cached_property
from pathlib import Path

from harness.folded import Folded
from harness.programs import PROFILE, output_of
from harness.sandbox import TIMEOUT, status_field, wait_until

RATE = 999
TARGET_OPTIONS = {"-p", "--pid", "-L", "--tid", "--"}


class Run:
    """One run of the profiler: first the live process, then its results."""

    def __init__(self, process, folder):
        self.process = process
        self.folder = folder

    def _proc(self, pattern):
        return Path(f"/proc/{self.process.pid}").glob(pattern)

    def _is_recording(self):
        assert self.process.poll() is None, f"the profiler has ended: {self.stderr}"
        # Its main thread polls only once sampling is on.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return self.buffer_sizes() and any("poll" in path.read_text()
                                               for path in self._proc("wchan"))

    def await_recording(self):
        wait_until(self._is_recording, "the profiler to record")
        return self

    def descriptors(self):
        links = []
        for path in self._proc("fd/*"):
            with contextlib.suppress(FileNotFoundError):
                links.append(os.readlink(path))
        return links

    def buffer_sizes(self):
        maps = Path(f"/proc/{self.process.pid}/maps").read_text()
        return [int(end, 16) - int(start, 16)
                for start, end in re.findall(r"^(\w+)-(\w+) .*\[perf_event\]$", maps, re.M)]

    def _map_id(self, name):
        for path in self._proc("fdinfo/*"):
            with contextlib.suppress(FileNotFoundError):
                found = re.search(r"^map_id:\s*(\d+)", path.read_text(), re.M)
                if found and _bpftool_map("show", found[1]).get("name") == name:
                    return found[1]
        raise LookupError(f"the profiler has no map {name}")

    def map_entries(self, name):
        """How many entries one of this run's BPF maps has, according to bpftool."""
        return len(self.read_map(name))

    def read_map(self, name):
        """One of this run's BPF maps, from bytes to bytes."""
        def join(octets):
            return bytes(int(octet, 16) for octet in octets)

        return {join(entry["key"]): join(entry["value"])
                for entry in _bpftool_map("dump", self._map_id(name))
                if isinstance(entry.get("value"), list)}

    def write_map(self, name, key, value):
        _bpftool_map("update", self._map_id(name), "key", *key, "value", *value)

    def peak_bytes(self):
        """The peak resident memory so far, without that of the workers, which know no tasks."""
        return 1024 * int(status_field(self.process.pid, "VmHWM")[0])

    def wait(self, status=0, timeout=TIMEOUT):
        """Waits for the end. The status must be `status`, unless that is None."""
        self.process.wait(timeout)
        assert status in (None, self.status), f"status {self.status}: {self.stderr}"
        return self

    def stop(self, signal_number=signal.SIGINT):
        self.process.send_signal(signal_number)
        return self.wait()

    @property
    def status(self):
        return self.process.returncode

    @property
    def stdout(self):
        return (self.folder / "stdout").read_bytes().decode()

    @property
    def stderr(self):
        return (self.folder / "stderr").read_bytes().decode()

    @cached_property
    def stats(self):
        return json.loads((self.folder / "stats.json").read_text())

    @cached_property
    def folded(self):
        """The stacks of a run made by record() or attach(). They must account for each sample."""
        folded = Folded.parse((self.folder / "out.folded").read_bytes().decode())
        print(f"{folded!r}\n{self.stats}")  # Shown if the test fails.
        assert folded.total == self.stats["samples"]
        assert folded.leaves["[lost]"] == self.stats["lost"]
        assert sum(self.stats["lost_by_cause"].values()) == self.stats["lost"]
        return folded


def _bpftool_map(verb, map_id, *arguments):
    bpftool = "/usr/sbin/bpftool" if os.path.exists("/usr/sbin/bpftool") else "bpftool"
    return json.loads(output_of(bpftool, "--json", "map", verb, "id", map_id, *arguments))


class Profiler:
    """Runs the profiler in a sandbox. The runs of one test share a cache folder."""

    def __init__(self, sandbox, folder, program=PROFILE):
        self.program = program
        self.sandbox = sandbox
        self.folder = folder

    def _start(self, folder, arguments, prefix=(), env=None, **streams):
        assert self.sandbox.is_isolated or TARGET_OPTIONS & set(arguments), \
            "a test may profile the whole machine only in a namespace of its own"
        env = {"XDG_CACHE_HOME": str(self.folder / "cache")} | (env or {})
        with open(folder / "stdout", "wb") as stdout, open(folder / "stderr", "wb") as stderr:
            streams = {"stdout": stdout, "stderr": stderr} | streams
            process = self.sandbox.start(*prefix, self.program, *arguments, env=env, **streams)
        return Run(process, folder)

    def _new_folder(self):
        return Path(tempfile.mkdtemp(prefix="run-", dir=self.folder))

    def _start_folded(self, arguments, rate=RATE, **options):
        folder = self._new_folder()
        outputs = ("-o", folder / "out.folded", "--stats", folder / "stats.json")
        return self._start(folder, ("-F", rate, *outputs, *arguments), **options)

    def start(self, *arguments, **options):
        """Starts it with just these arguments. Options: prefix, env, cwd, stdin, stdout, stderr."""
        return self._start(self._new_folder(), arguments, **options)

    def run(self, *arguments, status=0, **options):
        """Runs it to its end with just these arguments."""
        return self.start(*arguments, **options).wait(status)

    def record(self, *arguments, status=0, timeout=TIMEOUT, **options):
        """Runs it to its end at `rate`, for Run.folded and Run.stats."""
        return self._start_folded(arguments, **options).wait(status, timeout)

    def attach(self, *arguments, **options):
        """Like record(), but returns as soon as it is recording."""
        return self._start_folded(arguments, **options).await_recording()
