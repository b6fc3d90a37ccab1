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
# main; what calls it or a thread's function, which have no names in a stripped program; and what
# stands in for it while a program is being loaded. musl has no such names, so there it is the
# thread's function itself.
MAIN_NAME = re.compile(
    r"main|main\.main|__libc_start_(call_main|main|main_impl)|start_thread|_dl_start|_dl_init"
    r"|work"
)
START_BYTES = 0x2B  # glibc's _start at its longest; padding follows the shorter one of 2.34 on.
DEBUG_FILES = Path("/usr/lib/debug/.build-id")


class Frame(NamedTuple):
    """A function's name or, where a tool has none, a link-time address in a file."""

    name: str = ""
    file: Path | None = None
    address: int = 0

    def is_one_of(self, names: re.Pattern[str]) -> bool:
        if self.file:
            return any(self.address in code for code in _code_of(self.file, names))
        return bool(names.fullmatch(self.name))


Stack = tuple[Frame, ...]  # User frames only, the root first.
Stacks = Counter[Stack]  # Only samples that have user frames.


def is_whole(stack: Stack) -> bool:
    """It reaches main or the thread's function. What lies beyond those tells a user nothing."""
    return stack[0].is_one_of(ENTRY_NAME) or any(frame.is_one_of(MAIN_NAME) for frame in stack)


def whole_share(stacks: Stacks) -> float:
    if not stacks:
        raise MeasurementError("no sample has user frames")
    return sum(count for stack, count in stacks.items() if is_whole(stack)) / stacks.total()


def exact_share(stacks: Stacks, calls: Sequence[str | None]) -> float:
    """Of the samples in or below the last of `calls`, the ones that pass through just those.

    None stands for one frame of any name.
    """
    def is_exact(stack: Stack) -> bool:
        names: list[str | None] = [frame.name for frame in stack]
        if calls[0] not in names:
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
def _code_of(file: Path, names: re.Pattern[str]) -> list[range]:
    """The addresses of these functions, by a file's header and by its debug file's symbols."""
    headers = _headers(file)
    has_start = headers.entry and names.fullmatch("_start")
    code = [range(headers.entry, headers.entry + START_BYTES)] if has_start else []
    debug_file = DEBUG_FILES / headers.build_id[:2] / f"{headers.build_id[2:]}.debug"
    listing = _binutil("nm", "--numeric-sort", debug_file)
    symbols = [(int(at, 16), name) for at, name in re.findall(r"(?m)^(\w+) [tTW] (.*)", listing)]
    # Labels in assembly have no size, so each symbol lasts until the next.
    return code + [range(start, end) for (start, name), (end, _) in zip(symbols, symbols[1:])
                   if names.fullmatch(name)]
