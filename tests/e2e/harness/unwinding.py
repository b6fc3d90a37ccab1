"""What the tests of native stacks have in common."""

import re

RATE = 2999
SECONDS = 0.2
NO_FRAME_POINTERS = ["-fomit-frame-pointer", "-fno-builtin"]

# Patterns for stacks without their comm. How libc's frames are named depends on its debug files.
LIBC = r"libc\.so\.6\+0x\w+"
START = rf"_start(;({LIBC}|_*libc_start\w+))+"
THREAD_START = rf"({LIBC}|_*clone3?);({LIBC}|start_thread)"
ANY_CALLS = r"(;[^;]+)*"


def matching(folded, pattern):
    return folded.where(lambda stack: re.fullmatch(pattern, ";".join(stack[1:])))


def assert_exact(run, frame, pattern, at_least=SECONDS * RATE / 2):
    """Every stack through `frame` is `pattern`, whatever it has called from there."""
    stacks = run.folded.through(frame)
    assert stacks.total >= at_least
    others = set(stacks) - set(matching(stacks, pattern + ANY_CALLS))
    # On a busy machine, a piece of a stack's copy may find its buffer full.
    assert all(stack[1] == "[incomplete]" for stack in others), others
    assert stacks.where(others.__contains__).total <= run.stats["lost_records"], others


def assert_whole(run, share=0.99):
    """Not quite all: a process that is in execve() or exit() has no stack to walk."""
    broken = run.folded.where(lambda stack: stack[1:2] in [("[incomplete]",), ("[truncated]",)])
    assert run.stats["lost"] == 0
    assert run.stats["user_stacks"] - run.stats["whole_stacks"] == broken.total
    assert run.stats["whole_stacks"] >= share * run.stats["user_stacks"] > 0
