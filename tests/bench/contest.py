"""Runs profile and its peers in turn on the same work, each as far as its finished report."""

import shlex
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from holdings import bpf_timing
from measure import Cost, MeasurementError, measure, scratch_folder
from programs import BCC_PROFILE, PERF, PERF_RECORD, WITH_TRACEFS, profile
from samplers import PERF_DWARF, PERF_FP, PERF_MODES, Workload, perf_script, read_folded
from stacks import whole_share
from table import COUNT, Figure, Row, Target, Unit, ratios
from workloads import BUILT, Command, Running

COLD, WARM, BCC, BPFTRACE, NOBODY = "cold", "warm", "bcc", "bpftrace", "nobody"
PEERS = (BCC, *PERF_MODES, BPFTRACE)
CHEAP_PEERS = (PERF_FP, PERF_DWARF, BPFTRACE)  # Enough where only cost is compared.
FAILURE_WIDTH = 48

# Without the option, perf takes many times as long: it asks addr2line about every address.
PERF_REPORT = (*PERF, "report", "--stdio", "--no-inline")

COUNT_STACKS = "{ @[ustack, kstack] = count(); }"
FOLLOW_COMMAND = """
tracepoint:sched:sched_process_fork /pid == cpid || @ours[tid]/ { @ours[args->child_pid] = 1; }
tracepoint:sched:sched_process_exit { delete(@ours[tid]); }
"""


class Timing(NamedTuple):
    """A command's own account of itself."""

    began: float
    ended: float
    cpu_seconds: float


@dataclass(frozen=True)
class Run:
    """One tool on one piece of work. The costs leave the work out."""

    steps: list[Cost]  # The recording, and then the report if that is a program of its own.
    timing: Timing | None = None
    whole: float | None = None
    stats: dict[str, int] = field(default_factory=dict)

    @property
    def wall_seconds(self) -> float:
        return sum(step.wall_seconds for step in self.steps)

    @property
    def cpu_seconds(self) -> float:
        return sum(step.cpu_seconds for step in self.steps)

    @property
    def bpf_seconds(self) -> float:
        return self.steps[0].bpf_seconds

    @property
    def peak_rss_bytes(self) -> int:
        return max(step.peak_rss_bytes for step in self.steps)

    @property
    def memory_bytes(self) -> int:
        return max(step.memory_bytes for step in self.steps)

    @property
    def work(self) -> Timing:
        assert self.timing, "only a command times itself"
        return self.timing

    @property
    def report_seconds(self) -> float:
        """From the command's exit to the finished report."""
        recording, *report = self.steps
        return recording.ended - self.work.ended + sum(step.wall_seconds for step in report)


Quantity = Callable[[Run], float | None]


@dataclass
class Contest:
    """The runs of each tool. A peer that fails says why, and is not asked again."""

    workload: Workload
    frequency: int = 99
    seconds: int = 0  # For a subject that is running already.
    judge_stacks: bool = False
    # With one, we use the perf engine. It would copy the stacks of all that is not in there too.
    cgroup: Path | None = None
    runs: dict[str, list[Run]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def hold(self, turns: Iterable[str]) -> "Contest":
        """Run the tools in this order. The first COLD run fills the cache for the WARM ones."""
        with scratch_folder() as cache:
            for tool in turns:
                try:
                    if tool not in self.failures:
                        is_filled = tool == COLD and COLD in self.runs
                        run = self._run(tool, None if is_filled else cache)
                        self.runs.setdefault(tool, []).append(run)
                except MeasurementError as error:
                    if tool not in PEERS:
                        raise
                    self.failures[tool] = textwrap.shorten(str(error), FAILURE_WIDTH)
        return self

    def figure(self, tool: str, quantity: Quantity, unit: Unit) -> Figure:
        if tool in self.failures:
            raise MeasurementError(self.failures[tool])
        return Figure(self._values(tool, quantity), unit)

    def against(self, tool: str, peer: str, quantity: Quantity) -> Figure:
        if peer in self.failures:
            raise MeasurementError(self.failures[peer])
        return ratios(self._values(tool, quantity), self._values(peer, quantity))

    def rows(self, title: str, quantity: Quantity, unit: Unit, target: Target | None = None,
             cold_target: Target | None = None) -> Iterator[Row]:
        """Our warm figure beside the peers', each with its ratio to ours; then our cold one."""
        ours = self.figure(WARM, quantity, unit)
        cells = [self.figure(peer, quantity, unit).beside(peer, ours)
                 for peer in PEERS if self._values(peer, quantity)]
        yield Row(title, ours, target, "; ".join(cells))
        yield Row("    with a cold cache", self.figure(COLD, quantity, unit), cold_target)

    def failure_rows(self) -> Iterator[Row]:
        for peer, reason in self.failures.items():
            yield Row(f"  failures of {peer}", Figure([1], COUNT), peer=reason)

    def _values(self, tool: str, quantity: Quantity) -> list[float]:
        return [value for value in map(quantity, self.runs.get(tool, [])) if value is not None]

    def _run(self, tool: str, cache: Path | None) -> Run:
        with scratch_folder() as scratch, self._subject(scratch / "timing") as subject:
            if tool in (COLD, WARM):
                run = self._profile(subject, scratch, cache)
            elif tool in PERF_MODES:
                run = self._perf(tool, subject, scratch)
            elif tool == BCC:
                assert isinstance(subject, Running), "bcc cannot follow a command"
                run = Run([measure([*bcc_command(subject.pid_list, self.frequency),
                                    str(self.seconds)])])
            elif tool == BPFTRACE:
                run = self._bpftrace(subject, scratch)
            else:
                assert isinstance(subject, Command)
                run = Run([measure(subject.words)])
            if isinstance(subject, Running):
                return run
            if not (scratch / "timing").exists():
                raise MeasurementError(f"the command fails under {tool}")
            timing = Timing(*map(float, (scratch / "timing").read_text().split()))
            return replace(run, timing=timing)

    @contextmanager
    def _subject(self, timing: Path) -> Iterator[Running | Command]:
        with self.workload() as subject:
            if isinstance(subject, Command):
                subject = Command([str(BUILT / "stopwatch"), str(timing), *subject.words])
            elif self.cgroup:
                for pid in subject.pids:
                    (self.cgroup / "cgroup.procs").write_text(str(pid))
            yield subject

    def _profile(self, subject: Running | Command, scratch: Path, cache: Path | None) -> Run:
        launcher: Sequence[str] = ()
        if isinstance(subject, Command):
            target = ["--", *subject.words]
        elif subject.fills_namespace:
            launcher = ("nsenter", "--pid", "--mount", "--target", str(subject.pids[0]))
            target = ["-d", str(self.seconds)]
        else:
            target = ["-d", str(self.seconds), "-p", subject.pid_list]
        folded = scratch / "stacks.folded"
        outputs = ["-o", str(scratch / "summary.txt")]
        if self.cgroup:
            outputs += ["--quiet", "--engine", "perf", "--cgroup", str(self.cgroup)]
        if self.judge_stacks:
            outputs += ["--annotations", "-o", str(folded)]
        with bpf_timing() if isinstance(subject, Command) else nullcontext():
            recording = profile("-F", str(self.frequency), *outputs, *target, cache=cache,
                                launcher=launcher, from_outside=True)
        whole = whole_share(read_folded(folded)) if self.judge_stacks else None
        return Run([recording.cost], whole=whole, stats=recording.stats)

    def _perf(self, mode: str, subject: Running | Command, scratch: Path) -> Run:
        if isinstance(subject, Command):
            target = ["--", *subject.words]
        else:
            target = ["-p", subject.pid_list, "--", "sleep", str(self.seconds)]
        data = scratch / "perf.data"
        options = ["-F", str(self.frequency), *PERF_MODES[mode]]
        steps = [measure([*PERF_RECORD, *options, "-o", data, *target]),
                 measure([*PERF_REPORT, "-i", data])]
        # Reading perf's stacks is slow, and one run settles a share.
        judged = self.judge_stacks and mode not in self.runs
        return Run(steps, whole=whole_share(perf_script(data)) if judged else None)

    def _bpftrace(self, subject: Running | Command, scratch: Path) -> Run:
        if isinstance(subject, Command):
            # bpftrace splits a command at every space.
            (scratch / "command").write_text(f"exec {shlex.join(subject.words)}\n")
            script = f"{FOLLOW_COMMAND} profile:hz:{self.frequency} /@ours[tid]/ {COUNT_STACKS}"
            target = ["-c", f"/bin/sh {scratch / 'command'}"]
        else:
            pid, = subject.pids
            script = f"{bpftrace_script(pid, self.frequency)} interval:s:{self.seconds} {{exit();}}"
            target = []
        return Run([measure([*WITH_TRACEFS, "bpftrace", "-e", script, *target])])


def in_turn(runs: int, peers: Sequence[str] = CHEAP_PEERS) -> list[str]:
    return [COLD, *[WARM, *peers] * runs]


def bcc_command(pids: str, frequency: int) -> list[str]:
    return [*BCC_PROFILE, "--folded", "--frequency", str(frequency), "--pid", pids]


def bpftrace_script(pid: int, frequency: int) -> str:
    return f"profile:hz:{frequency} /pid == {pid}/ {COUNT_STACKS}"
