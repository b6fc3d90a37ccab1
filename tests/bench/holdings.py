"""What a process holds in the kernel: descriptors, perf buffers, BPF maps and BPF programs."""

import ctypes
import functools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

BPF_STATS_RUN_TIME = 0
BPF_PROG_TYPE_PERF_EVENT = 7
SHARED_MAPPING = re.compile(r"(?s)(\[perf_event\]|bpf-map)\nSize: +(\d+).*?\nRss: +(\d+)")


@functools.cache
def _libbpf() -> ctypes.CDLL:
    return ctypes.CDLL("libbpf.so.1", use_errno=True)


@contextmanager
def bpf_timing() -> Iterator[None]:
    """Have the kernel time BPF programs, which adds two readings of the clock to each run."""
    descriptor = _libbpf().bpf_enable_stats(BPF_STATS_RUN_TIME)
    if descriptor < 0:
        raise OSError(-descriptor, f"bpf_enable_stats: {os.strerror(-descriptor)}")
    try:
        yield
    finally:
        os.close(descriptor)


class Holdings:
    """The most that a process was seen to hold at once."""

    def __init__(self) -> None:
        self.descriptors = 0
        self.buffers = 0
        self.buffer_bytes = 0
        self.map_bytes = 0
        self.resident_bytes = 0  # Of buffers and maps: whether RSS has them depends on the kernel.
        # By id, our own descriptors of its programs, which keep their counters beyond its end.
        self._programs: dict[int, int] = {}

    def close(self) -> None:
        while self._programs:
            os.close(self._programs.popitem()[1])

    def look_at(self, pid: int) -> None:
        """A process that has ended, or closes a descriptor meanwhile, is no error."""
        with suppress(FileNotFoundError, ProcessLookupError):
            self._look_at_mappings(Path(f"/proc/{pid}"))
            self._look_at_descriptors(Path(f"/proc/{pid}"))

    def bpf_seconds(self) -> float:
        """The time in all its programs, under bpf_timing()."""
        return sum(program["run_time_ns"] for program in self._counters()) / 1e9

    def ticks(self) -> int:
        """The runs of its programs for perf events, under bpf_timing()."""
        return sum(program["run_cnt"] for program in self._counters()
                   if program["prog_type"] == BPF_PROG_TYPE_PERF_EVENT)

    def _counters(self) -> Iterator[dict[str, int]]:
        return (_fdinfo(Path(f"/proc/self/fdinfo/{fd}")) for fd in self._programs.values())

    def _look_at_mappings(self, process: Path) -> None:
        # Reading smaps walks the page tables, which would slow a large `perf report` down.
        if "anon_inode:" not in (process / "maps").read_text():
            return
        mappings = SHARED_MAPPING.findall((process / "smaps").read_text())
        buffers = [int(size) * 1024 for kind, size, _ in mappings if kind == "[perf_event]"]
        self.buffers = max(self.buffers, len(buffers))
        self.buffer_bytes = max(self.buffer_bytes, sum(buffers))
        self.resident_bytes = max(self.resident_bytes, sum(int(rss) * 1024 for *_, rss in mappings))

    def _look_at_descriptors(self, process: Path) -> None:
        names = os.listdir(process / "fd")
        self.descriptors = max(self.descriptors, len(names))
        maps = {}
        for name in names:
            if not os.readlink(f"{process}/fd/{name}").startswith("anon_inode:bpf"):
                continue
            fields = _fdinfo(process / "fdinfo" / name)
            if "map_type" in fields:
                maps[fields["map_id"]] = fields["memlock"]
            elif (program := fields.get("prog_id")) and program not in self._programs:
                if (descriptor := _libbpf().bpf_prog_get_fd_by_id(program)) >= 0:
                    self._programs[program] = descriptor
        self.map_bytes = max(self.map_bytes, sum(maps.values()))


def _fdinfo(path: Path) -> dict[str, int]:
    numbers = re.findall(r"(?m)^(\w+):\s+(\d+)$", path.read_text())
    return {name: int(value) for name, value in numbers}
