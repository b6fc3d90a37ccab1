"""Sampled stacks in a form that all tools share, and one judgement of them for all."""

import functools
import re
import subprocess
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from measure import MeasurementError

# Where the kernel starts a thread; and where Go starts a goroutine or leaves its stack.
ENTRY_NAME = re.compile(
    r"_start|_dl_start_user|(__GI_)?(__)?clone3?"
    r"|runtime\.(goexit|mstart|mcall|morestack|rt0_go|clone)(\.abi0)?"
)
START_BYTES = 0x2B  # glibc's _start at its longest; padding follows the shorter one of 2.34 on.
DEBUG_FILES = Path("/usr/lib/debug/.build-id")


class Frame(NamedTuple):
    """A function's name or, where a tool has none, a link-time address in a file."""

    name: str = ""
    file: Path | None = None
    address: int = 0

    @property
    def is_entry(self) -> bool:
        if self.file:
            return any(self.address in code for code in _entry_code(self.file))
        return bool(ENTRY_NAME.fullmatch(self.name))


Stack = tuple[Frame, ...]  # User frames only, the root first.
Stacks = Counter[Stack]  # Only samples that have user frames.


def whole_share(stacks: Stacks) -> float:
    if not stacks:
        raise MeasurementError("no sample has user frames")
    return sum(count for stack, count in stacks.items() if stack[0].is_entry) / stacks.total()


def exact_share(stacks: Stacks, calls: Sequence[str | None]) -> float:
    """Of the samples in or below the last of `calls`, the whole ones that pass through just those.

    None stands for one frame of any name.
    """
    def is_exact(stack: Stack) -> bool:
        names: list[str | None] = [frame.name for frame in stack]
        if calls[0] not in names or not stack[0].is_entry:
            return False
        found = names[names.index(calls[0]):names.index(calls[-1]) + 1]
        return len(found) == len(calls) and all(c in (f, None) for c, f in zip(calls, found))

    innermost = Frame(calls[-1] or "")
    judged = Counter({stack: count for stack, count in stacks.items() if innermost in stack})
    if not judged:
        raise MeasurementError(f"no sample is in {innermost.name}")
    return sum(count for stack, count in judged.items() if is_exact(stack)) / judged.total()


def frame_at_offset(file: Path, offset: int) -> Frame:
    for offsets, address in _headers(file).segments:
        if offset in offsets:
            return Frame(file=file, address=address + offset - offsets.start)
    return Frame()


@dataclass(frozen=True)
class _Headers:
    entry: int
    build_id: str
    segments: list[tuple[range, int]]  # File offsets, and the address of the first.


def _binutil(*command: str | Path) -> str:
    """What the tool prints: nothing for a file that is gone or is no ELF file."""
    return subprocess.run(command, capture_output=True, text=True, env={"LC_ALL": "C"}).stdout


@functools.cache
def _headers(file: Path) -> _Headers:
    text = _binutil("readelf", "--wide", "--file-header", "--segments", "--notes", file)
    entry = re.search(r"Entry point address: +(\w+)", text)
    build_id = re.search(r"Build ID: (\w+)", text)
    loads = ([int(field, 16) for field in fields]
             for fields in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", text))
    return _Headers(
        entry=int(entry[1], 16) if entry else 0,
        build_id=build_id[1] if build_id else "",
        segments=[(range(offset, offset + size), address) for offset, address, size in loads],
    )


@functools.cache
def _entry_code(file: Path) -> list[range]:
    """The addresses of a file's entry points, by its header and by its debug file's symbols."""
    headers = _headers(file)
    code = [range(headers.entry, headers.entry + START_BYTES)] if headers.entry else []
    debug_file = DEBUG_FILES / headers.build_id[:2] / f"{headers.build_id[2:]}.debug"
    listing = _binutil("nm", "--numeric-sort", debug_file)
    symbols = [(int(at, 16), name) for at, name in re.findall(r"(?m)^(\w+) [tTW] (.*)", listing)]
    # Labels in assembly have no size, so each symbol lasts until the next.
    return code + [range(start, end) for (start, name), (end, _) in zip(symbols, symbols[1:])
                   if ENTRY_NAME.fullmatch(name)]
