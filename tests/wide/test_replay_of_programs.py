"""The walker at every instruction of Debian's own programs, from their start to their exit."""

import pytest

from harness.replay import replay


@pytest.mark.parametrize("command", [
    # Perl exits by longjmp(), whose rules describe the frame to come, which no tracer has seen.
    ["/usr/bin/perl", "-e", "@a = sort { $b <=> $a } map { $_ * 7 % 11 } 1 .. 50; kill KILL, $$"],
    ["/usr/bin/sort", "/etc/passwd"],
    ["/usr/bin/python3", "-IS", "-c", "pass"],
], ids=lambda command: command[0].rpartition("/")[2])
def test_no_instruction_has_a_wrong_caller_and_nearly_all_are_whole(command):
    walks = replay(*command, steps=3_000_000)

    assert [walk for walk in walks if walk.verdict not in ("exact", "incomplete", "skips")] == []
    # At exit, four instructions of the C runtime's deregister_tm_clones(), which has no rules.
    assert sum(walk.verdict == "skips" for walk in walks) <= 4
    assert sum(walk.verdict == "exact" for walk in walks) >= 0.99 * len(walks) > 10_000
