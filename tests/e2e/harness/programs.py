"""Where the built programs are, and how to build more."""

import os
import subprocess
from pathlib import Path

from harness.sandbox import ENVIRONMENT

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ["PROFILE_BUILD"])
PROFILE = BUILD / "profile"
WORKLOAD_SOURCES = ROOT / "tests/workloads"

FRAME_POINTERS = ["-O1", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"]


def workload(name):
    """The program that `make workloads` built from tests/workloads/NAME.c."""
    return BUILD / "workloads" / name


def output_of(*command):
    return subprocess.run([str(word) for word in command], check=True, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE).stdout


def make(*arguments, **variables):
    subprocess.run(["make", "-C", ROOT, *arguments], env=ENVIRONMENT | variables, check=True,
                   stdin=subprocess.DEVNULL)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def compile_program(output, source, *flags, compiler=None):
    """Builds C or C++, with frame pointers unless `flags` say otherwise.

    A relative `source` is in tests/workloads. Any source may include "workload.h".
    """
    compiler = compiler or ["gcc" if Path(source).suffix == ".c" else "g++"]
    output_of(*compiler, "-D_GNU_SOURCE", "-pthread", f"-I{WORKLOAD_SOURCES}", *FRAME_POINTERS,
              "-o", output, WORKLOAD_SOURCES / source, *flags)
    return output


def symbol_range(program, name):
    """The addresses of a function, according to nm."""
    for line in output_of("nm", "--format=posix", "--defined-only", program).splitlines():
        fields = line.split()
        if fields[0] == name:
            start, size = (int(field, 16) for field in fields[2:4])
            return range(start, start + size)
    raise LookupError(f"{program} has no symbol {name}")
