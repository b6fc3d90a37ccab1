"""Runs profile and its peers on a subject, and reads the stacks that each has seen."""

import functools
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from measure import MeasurementError, measure, scratch_folder
from programs import PERF, PERF_RECORD, Recording, profile
from stacks import Frame, Stack, Stacks, frame_at_offset
from table import PERCENT
from workloads import POSTGRES, Command, Subject, cc1

FREQUENCY = "999"
PERF_FP, PERF_DWARF, PERF_DEEP = "perf -g", "perf dwarf", "perf dwarf 64K"
# With DWARF, perf is cheapest as it comes, copying 8 KiB of each stack, and sees most with the
# largest copy. That needs larger buffers.
PERF_MODES = {
    PERF_FP: ["-g"],
    PERF_DWARF: ["--call-graph", "dwarf"],
    PERF_DEEP: ["--call-graph", "dwarf,65528", "--mmap-pages", "16M"],
}

NAMELESS = re.compile(r"(.+)\+0x([0-9a-f]+)")
PERF_FRAME = re.compile(r"\s+([0-9a-f]+) (.*) \((.*)\)")
KERNEL_START = 0xFFFF_8000_0000_0000

# Each call sets the same work up afresh.
Workload = Callable[[], AbstractContextManager[Subject]]


@dataclass(frozen=True)
class Sampled:
    recording: Recording
    stacks: Stacks

    @property
    def kernel_share(self) -> float:
        return self.recording.stats["unwound_in_kernel"] / self.recording.stats["user_stacks"]


def sample_with_profile(workload: Workload, seconds: float | None = None) -> Sampled:
    """Sample a running subject for `seconds`, or a command to its end."""
    with scratch_folder() as scratch, workload() as subject:
        if isinstance(subject, Command):
            target = ["--", *subject.words]
        else:
            target = ["-d", str(seconds), "-p", subject.pid_list, "--children"]
        folded = scratch / "stacks.folded"
        recording = profile("-F", FREQUENCY, "--annotations", "-o", str(folded), *target)
        return Sampled(recording, read_folded(folded))


def sample_with_perf(mode: str, workload: Workload, seconds: float | None = None) -> Stacks:
    with scratch_folder() as scratch, workload() as subject:
        if isinstance(subject, Command):
            target = ["--", *subject.words]
        else:
            target = ["-p", subject.pid_list, "--", "sleep", str(seconds)]
        data = scratch / "perf.data"
        measure([*PERF_RECORD, "-F", FREQUENCY, *PERF_MODES[mode], "-o", data, *target])
        return perf_script(data)


def judge_peers(judge: Callable[[Stacks], float], workload: Workload,
                seconds: float | None = None) -> str:
    """A row's cell for the peers: the share that each gets. One that fails says why."""
    def cell(mode: str) -> str:
        try:
            return f"{mode} {PERCENT.show(judge(sample_with_perf(mode, workload, seconds)))}"
        except MeasurementError as error:
            return f"{mode}: {error!s:.48}"

    return "; ".join(map(cell, PERF_MODES))


def read_folded(file: Path) -> Stacks:
    stacks = Stacks()
    for line in file.read_text().splitlines():
        path, count = line.rsplit(" ", 1)
        _comm, *names = path.split(";")
        if stack := tuple(_folded_frame(name) for name in names if not name.endswith("_[k]")):
            stacks[stack] += int(count)
    return stacks


@functools.cache
def _folded_frame(name: str) -> Frame:
    """A nameless frame tells only its file's base name, so look where the workloads' files are."""
    if nameless := NAMELESS.fullmatch(name):
        for folder in Path("/usr/bin"), Path("/usr/lib/x86_64-linux-gnu"), POSTGRES, cc1().parent:
            if (file := folder / nameless[1]).is_file():
                return Frame(file=file, address=int(nameless[2], 16))
    return Frame(name)


def perf_script(data: Path) -> Stacks:
    command = [*PERF, "script", "--no-inline", "--max-stack", "1024", "-F", "tid,ip,sym,dso"]
    with subprocess.Popen([*command, "-i", str(data)], stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, text=True, errors="replace") as script:
        assert script.stdout
        stacks = Stacks(filter(None, _read_perf_samples(script.stdout)))
    if script.returncode:
        raise MeasurementError(f"perf script fails: status {script.returncode}")
    return stacks


def _read_perf_samples(lines: Iterable[str]) -> Iterator[Stack]:
    """A sample is a line for the thread, then one for each frame from the leaf on, then a blank."""
    frames: list[Frame] = []
    for line in lines:
        if line.isspace():
            yield tuple(reversed(frames))
            frames.clear()
        elif frame := _perf_frame(line):
            frames.append(frame)


@functools.lru_cache(maxsize=1 << 16)
def _perf_frame(line: str) -> Frame | None:
    """The user frame on a line, if any. The -1 with which perf may end a stack is none."""
    match = PERF_FRAME.match(line)
    if not match or (offset := int(match[1], 16)) >= KERNEL_START:
        return None
    name, file = match[2], Path(match[3])
    return frame_at_offset(file, offset) if name == "[unknown]" else Frame(name.split("@")[0])
