"""Asks a running QEMU, whose monitor is on its standard input and output, what its CPUs do."""

import contextlib
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

LISTENING_SECONDS = 0.1
FEWEST_REPEATS = 100


def _tell(qemu: subprocess.Popen[str], commands: str) -> None:
    with contextlib.suppress(BrokenPipeError):  # It has just ended.
        print(commands, file=qemu.stdin, flush=True)


def repeats_a_breakpoint(qemu: subprocess.Popen[str], log: Path) -> bool:
    """Whether nearly all interrupts are one `int3` in the kernel. `log` is QEMU's -D file."""
    log.write_text("")
    _tell(qemu, "log int")
    time.sleep(LISTENING_SECONDS)
    _tell(qemu, "log none")
    text = log.read_text()
    places = Counter(re.findall(r" v=03 .* cpl=0 .* pc=(\w+)", text))
    repeats = max(places.values(), default=0)
    return repeats >= max(FEWEST_REPEATS, 0.9 * text.count(" v="))


def quit_with_addresses(qemu: subprocess.Popen[str]) -> str:
    """Where each CPU stands."""
    try:
        registers = qemu.communicate("info registers -a\nquit\n", timeout=10)[0]
    except subprocess.TimeoutExpired:
        return "and so does QEMU"
    return "\n".join(re.findall(r"^[ER]IP=.*", registers, re.M))
