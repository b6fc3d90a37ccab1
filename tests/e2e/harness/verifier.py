"""What the kernel's verifier spends on each BPF program."""

import re

from harness.programs import ROOT

LANGUAGES = ROOT / "include/script/languages.h"
# A little above the largest count on any tested kernel. The verifier's time is part of each start,
# so a change that needs more should raise this knowingly. Its limit is 1,000,000.
BUDGET = 53_000
# These have the walkers of all languages in them.
PROBES, PROBE_BUDGET = {"on_tracepoint", "on_uprobe"}, 100_000


def widest_run(cgroup):
    """With a uprobe and a command, these load every program, and leave it little dead code."""
    return ["-v", "--wall", "--wakers", "--timeline", "-e", "tracepoint:syscalls:sys_enter_sync",
            "--events", "/dev/null", "--cgroup", str(cgroup), "--comm", "[a-z]*", "-C", "0-1", "-I",
            "--max-depth", "2048"]


def assert_within_budget(stderr, stats):
    sources = "".join(path.read_text() for path in (ROOT / "bpf").rglob("*.[ch]"))
    programs = re.findall(r"^SEC\(.*\)\nint (?:BPF_PROG\()?(\w+)", sources, re.M)
    programs += [f"{kind}_in_{language}" for kind in re.findall(r"\((\w+)_in_##name", sources)
                 for language in re.findall(r"X\(LANGUAGE_\w+, (\w+)", LANGUAGES.read_text())]
    programs.remove("on_new_cgroup")  # It only sends a record, and needs a unit to follow.
    steps = {name: int(count)
             for count, name in re.findall(r"the verifier took (\d+) steps for (\w+)", stderr)}
    print(*(f"{name} {count}" for name, count in steps.items()), sep="\n")  # Shown by -rP.
    assert sorted(steps) == sorted(programs)
    assert 0 < min(steps.values()) <= max(steps.values()) == stats["verifier_steps"] < PROBE_BUDGET
    assert max(count for name, count in steps.items() if name not in PROBES) < BUDGET
