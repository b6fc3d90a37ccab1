"""Only an architecture's own folders know it. The guests' build compiles for the other one."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ARCHITECTURES = {path.parent.name for path in (ROOT / "include").glob("*/registers.h")}


def portable_files(*folders):
    return sorted(path for folder in folders for path in (ROOT / folder).rglob("*.[ch]")
                  if not ARCHITECTURES & set(path.relative_to(ROOT).parts))


def test_no_portable_file_names_an_architecture_or_a_page_size():
    words = re.compile(r"(?i:(?<!0)x86|amd64|aarch64|arm64)|\bPAGE_(SHIFT|SIZE)\b|pgoff.* << \d")
    files = portable_files("bpf", "include", "user", "vmlinux")

    assert len(files) > 100
    assert [(path.name, found[0]) for path in files
            if (found := words.search(path.read_text()))] == []


def test_no_portable_file_uses_a_member_of_the_registers_or_of_a_rule():
    members = re.compile(r"regs(\.|->)(values|known)|\brule(\.|->)(kind|words|slot)")

    assert [path.name for path in portable_files("bpf", "include", "user")
            if members.search(path.read_text())] == ["unwind_row.h"]
