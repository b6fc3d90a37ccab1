"""Only an architecture's own folders know it."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ARCHITECTURES = {path.parent.name for path in (ROOT / "include").glob("*/registers.h")}
MADE_UP = ["-fsyntax-only", "-std=gnu11", "-Werror", "-Wall", "-Iinclude", "-Itests/made_up_arch"]


def portable_files(*folders):
    return sorted(path for folder in folders for path in (ROOT / folder).rglob("*.[ch]")
                  if not ARCHITECTURES & set(path.relative_to(ROOT).parts))


def compile_errors(*arguments):
    result = subprocess.run(["clang", *MADE_UP, *arguments], cwd=ROOT, text=True,
                            stderr=subprocess.PIPE)
    return result.returncode, result.stderr


def test_no_portable_file_names_an_architecture_or_a_page_size():
    words = re.compile(r"(?i:(?<!0)x86|amd64|aarch64|arm64)|\bPAGE_(SHIFT|SIZE)\b|pgoff.* << \d")
    files = portable_files("bpf", "include", "user", "vmlinux")

    assert len(files) > 100
    assert [(path.name, found[0]) for path in files
            if (found := words.search(path.read_text()))] == []


def test_the_bpf_programs_compile_for_a_made_up_architecture():
    assert compile_errors("-target", "bpf", "-g", "-Ibpf", "-Ivmlinux",
                          "bpf/profile.bpf.c") == (0, "")


def test_the_loader_compiles_for_a_made_up_architecture(build_dir):
    sources = [path for path in portable_files("user") if path.suffix == ".c"]

    assert compile_errors("-D_GNU_SOURCE", '-DVERSION=""', "-Iuser", "-isystem", build_dir / "gen",
                          *sources) == (0, "")
