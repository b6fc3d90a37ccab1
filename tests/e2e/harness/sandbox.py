"""Starts processes, here or in namespaces of a test's own, and ends them with the test."""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
import time
from pathlib import Path

TIMEOUT = 60  # Reached only by a test that fails.
CLONE_NEWPID = 0x20000000

# What the caller's shell or sudo left must not change a result.
ENVIRONMENT = {name: value for name, value in os.environ.items()
               if not name.startswith(("SUDO_", "MAKE", "DEBUGINFOD_"))
               and name not in ("NO_COLOR", "COLUMNS", "LINES")} | {"TERM": "xterm"}


def wait_until(condition, what):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.005)
    return result


def status_field(pid, name):
    lines = Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
    return next(line.split()[1:] for line in lines if line.startswith(f"{name}:"))


def cpu_seconds(pid):
    """Of all its threads, to a tick of the clock."""
    times = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, times)) / os.sysconf("SC_CLK_TCK")


def children_of(pid):
    return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children")
            for child in path.read_text().split()]


class Process(subprocess.Popen):
    @property
    def inner_pid(self):
        """The pid that its own namespace knows it by."""
        return int(status_field(self.pid, "NSpid")[-1])

    def await_gate(self):
        """Waits until a gated workload has reached its next gate; see workload.h."""
        assert select.select([self.stdout], [], [], TIMEOUT)[0], "the workload never got ready"
        assert self.stdout.readline() == b"ready\n"

    def release(self):
        self.stdin.write(b"\n")

    def finish(self):
        """Opens all gates and waits for a successful end."""
        self.communicate(timeout=TIMEOUT)
        assert self.returncode == 0


class Sandbox:
    """The namespaces of the test run itself."""

    is_isolated = False

    def __init__(self):
        self._processes = []

    def _spawn(self, command, **options):
        return Process(command, **options)

    def start(self, *command, env=None, **options):
        options.setdefault("stdin", subprocess.DEVNULL)
        process = self._spawn([str(word) for word in command], env=ENVIRONMENT | (env or {}),
                              bufsize=0, start_new_session=True, **options)
        self._processes.append(process)
        return process

    def start_gated(self, *command):
        """Starts a workload and returns when it waits at its first gate."""
        process = self.start(*command, env={"WORKLOAD_GATED": "1"}, stdin=subprocess.PIPE,
                             stdout=subprocess.PIPE)
        process.await_gate()
        return process

    def run(self, *command):
        """Runs a command, which must succeed, and returns its output."""
        process = self.start(*command, stdout=subprocess.PIPE)
        output = process.communicate(timeout=TIMEOUT)[0]
        assert process.returncode == 0
        return output.decode()

    def close(self):
        for process in reversed(self._processes):
            with process:
                if process.returncode is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)


def _start_children_in(pid_namespace):
    with open(pid_namespace) as file:
        if ctypes.CDLL(None, use_errno=True).setns(file.fileno(), CLONE_NEWPID):
            raise OSError(ctypes.get_errno(), "setns")


class Namespace(Sandbox):
    """New PID and mount namespaces. Their "whole machine" is what the test starts in them."""

    is_isolated = True

    def __init__(self):
        super().__init__()
        self.init_pid = None
        unshare = self.start_gated("unshare", "--pid", "--kill-child", "--mount-proc",
                                   "sh", "-c", "echo ready; read line")
        [self.init_pid] = children_of(unshare.pid)

    def _spawn(self, command, **options):
        if not self.init_pid:
            return Process(command, **options)
        # `nsenter --pid` would fork, and stand between us and the process.
        _start_children_in(f"/proc/{self.init_pid}/ns/pid")
        try:
            return Process(["nsenter", f"--target={self.init_pid}", "--mount", *command], **options)
        finally:
            _start_children_in("/proc/self/ns/pid")
