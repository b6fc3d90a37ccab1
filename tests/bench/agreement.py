"""Names random addresses with our code and with llvm-symbolizer, and compares the answers.

The end-to-end tests use this too, so it imports nothing from this folder.
"""

import json
import os
import random
import re
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

BUILT = Path(__file__).resolve().parents[2] / os.environ.get("PROFILE_BUILD", "build") / "bench"
LIBC = Path("/usr/lib/x86_64-linux-gnu/libc.so.6")
SUBJECTS = {"libc": LIBC, "C++": BUILT / "patterns-cc-g", "Rust": BUILT / "words-rs-g"}
LLVM_SYMBOLIZER = ("llvm-symbolizer", "--no-demangle", "--inlines", "--obj")
OFFLINE = {**os.environ, "DEBUGINFOD_URLS": ""}
ADDRESSES = 10_000
REQUIRED_SHARE = 0.999


class Frame(NamedTuple):
    function: str  # The linkage name; empty if there is none.
    file: str
    line: int


Chain = list[Frame]  # The real function, then what is inlined into it.


@dataclass(frozen=True)
class Disagreement:
    address: int
    ours: Chain
    theirs: Chain

    def __str__(self) -> str:
        return f"{self.address:#x}\n  ours: {self.ours}\n  llvm: {self.theirs}"


def random_addresses(file: Path) -> list[int]:
    """Distinct addresses from all of .text, the same at each call."""
    text = re.search(r" \.text +PROGBITS +(\w+) \w+ (\w+)", _output("readelf", "-SW", file))
    assert text, f"{file} has no .text"
    start, size = int(text[1], 16), int(text[2], 16)
    return random.Random(1).sample(range(start, start + size), ADDRESSES)


def as_input(addresses: Sequence[int]) -> str:
    return "".join(f"{address:#x}\n" for address in addresses)


def our_names(file: Path, addresses: Sequence[int],
              cache: Path) -> tuple[list[Chain], dict[str, int]]:
    """A chain for each address, and what they cost."""
    output = _output(BUILT / "name_addresses", file, cache, stdin=as_input(addresses))
    *lines, cost = output.splitlines()
    chains: list[Chain] = []
    for inlined, function, source, line in (line.split("\t") for line in lines):
        if inlined == "0":
            chains.append([])
        chains[-1].append(_frame(function, source, line))
    return chains, json.loads(cost)


def llvm_names(file: Path, addresses: Sequence[int]) -> list[Chain]:
    """An answer has two lines for each frame, innermost first, and then a blank one."""
    def chain(lines: list[str]) -> Chain:
        return [_frame(function.removeprefix("??"), *place.rsplit(":", 2)[:2])
                for function, place in zip(lines[-2::-2], lines[::-2])]

    answers = _output(*LLVM_SYMBOLIZER, file, stdin=as_input(addresses)).strip().split("\n\n")
    return [chain(answer.splitlines()) for answer in answers]


def disagreements(file: Path, cache: Path) -> list[Disagreement]:
    addresses = random_addresses(file)
    ours, _ = our_names(file, addresses, cache)
    # Given a stripped file, llvm-symbolizer leaves the debug file's symbol table unread.
    unstripped = _debug_file(file) or file
    starts = _symbol_starts(unstripped)

    def agree(left: Chain, right: Chain) -> bool:
        one, other = left[0].function, right[0].function
        return ((one == other or not starts[one].isdisjoint(starts[other]))
                and [f.function for f in left[1:]] == [f.function for f in right[1:]]
                and all(map(_same_place, left, right)))

    answers = zip(addresses, ours, llvm_names(unstripped, addresses), strict=True)
    return [Disagreement(*answer) for answer in answers if not agree(*answer[1:])]


def share_agreeing(differing: Sequence[Disagreement]) -> float:
    return (ADDRESSES - len(differing)) / ADDRESSES


def _frame(function: str, file: str, line: str) -> Frame:
    """A symbol's version is no part of its name, and without a line a file means nothing."""
    return Frame(function.split("@")[0], os.path.normpath(file) if int(line) else "", int(line))


def _same_place(ours: Frame, theirs: Frame) -> bool:
    """With DWARF 5, llvm-symbolizer 14 puts a relative compilation folder in a path twice."""
    doubled = os.path.join(os.path.dirname(ours.file), ours.file)
    return ours.line == theirs.line and theirs.file in (ours.file, doubled)


def _debug_file(file: Path) -> Path | None:
    build_id = re.search(r"Build ID: (\w\w)(\w+)", _output("readelf", "--notes", file))
    if not build_id:
        return None
    path = Path("/usr/lib/debug/.build-id", build_id[1], f"{build_id[2]}.debug")
    return path if path.exists() else None


def _symbol_starts(file: Path) -> defaultdict[str, set[int]]:
    starts = defaultdict(set)
    for line in _output("nm", "--defined-only", file).splitlines():
        address, _, name = line.split(maxsplit=2)
        starts[name.split("@")[0]].add(int(address, 16))
    return starts


def _output(*command: str | Path, stdin: str = "") -> str:
    return subprocess.check_output(command, input=stdin, env=OFFLINE, text=True)
