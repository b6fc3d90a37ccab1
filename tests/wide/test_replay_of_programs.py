"""The walker at every instruction of Debian's own programs, from their start to their exit."""

import pytest

from harness.replay import replay


@pytest.mark.parametrize("command", [
    ["/usr/bin/perl", "-e", "my @sorted = sort { $b <=> $a } map { $_ * 7 % 11 } 1 .. 50"],
    ["/usr/bin/sort", "/etc/passwd"],
    ["/usr/bin/python3", "-IS", "-c", "pass"],
], ids=lambda command: command[0].rpartition("/")[2])
def test_no_instruction_has_a_wrong_caller_and_nearly_all_are_whole(command):
    walks = replay(*command, steps=3_000_000)

    assert [walk for walk in walks if walk.verdict not in ("exact", "incomplete")] == []
    assert sum(walk.verdict == "exact" for walk in walks) >= 0.99 * len(walks) > 10_000
