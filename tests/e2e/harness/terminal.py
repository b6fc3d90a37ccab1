"""A pseudo-terminal of a given width."""

import contextlib
import os
import pty
import re
import select
import termios

from harness.sandbox import TIMEOUT

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def run_in_terminal(profiler, *arguments, columns=100, streams=("stdout", "stderr"), **options):
    """Runs the profiler with `streams` on a terminal. Returns the run and what arrived there."""
    master, slave = pty.openpty()
    with open(master, "rb", buffering=0) as screen:
        with open(slave, "wb"):
            termios.tcsetwinsize(slave, (50, columns))
            run = profiler.start(*arguments, **dict.fromkeys(streams, slave), **options)
        shown = b""
        with contextlib.suppress(OSError):  # EIO, once the other side is closed.
            while select.select([screen], [], [], TIMEOUT)[0] and (data := os.read(master, 4096)):
                shown += data
    return run.wait(), shown.decode().replace("\r\n", "\n")


def visible_lines(shown):
    """Each line, and each version of a line that was overwritten, without escape sequences."""
    return re.split(r"[\r\n]", ESCAPE.sub("", shown))
