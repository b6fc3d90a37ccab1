"""The Pythons that tests profile, and the frames that they show. tests/pythons.mk fetches them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from harness.programs import BUILD, ROOT, WORKLOAD_SOURCES, output_of

SCRIPTS = WORKLOAD_SOURCES / "python"
MULTIARCH = "x86_64-linux-gnu"
LOADER = "ld-linux-x86-64.so.2"
GIL = "[waiting for the GIL]"


@dataclass(frozen=True)
class Python:
    name: str  # SOURCE-VERSION, where a t ends the version of a free-threaded build

    @property
    def version(self):
        return self.name.partition("-")[2]

    @property
    def minor(self):
        return int(self.version.rstrip("t").partition(".")[2])

    @property
    def has_gil(self):
        return not self.version.endswith("t")

    @property
    def is_on_musl(self):
        """That build has no ctypes."""
        return self.name.startswith("musl")

    @property
    def root(self):
        return Path("/") if self.name.startswith("system") else BUILD / "pythons" / self.name

    @property
    def prefix(self):
        return self.root / "usr" if (self.root / "usr").exists() else self.root

    @property
    def program(self):
        return self.prefix / f"bin/python{self.version}"

    @property
    def command(self):
        """That of another suite needs its own libraries; of a newer one, its C library too."""
        libraries = self.root / "usr/lib" / MULTIARCH
        if self.root == Path("/") or not libraries.exists():
            return [self.program, "-B"]
        loader = libraries / LOADER if (libraries / LOADER).exists() else f"/lib64/{LOADER}"
        return [loader, "--library-path", libraries, self.program, "-B"]

    def frame(self, qualified_name, file):
        name = qualified_name if self.minor >= 11 else qualified_name.rpartition(".")[2]
        return f"{name} ({file})"

    def layout_by_headers(self, folder):
        """The bytes of a struct python_layout, and where a thread has its frame and its id."""
        headers = self.prefix / f"include/python{self.version}"
        output_of("gcc", "-w", "-x", "c", f"-I{headers}", f"-I{headers}/internal",
                  f"-I{headers}/internal/mimalloc", f"-idirafter{self.prefix}/include",
                  f"-I{ROOT}/include", f"-I{ROOT}/include/x86", SCRIPTS / "layout.c.in",
                  "-O1", "-o", folder / "layout")
        layout, *offsets = output_of(folder / "layout").split()
        return bytes.fromhex(layout), offsets


SYSTEM, OLDER, NEWER = USUAL = [Python(name)
                                for name in ("system-3.11", "bullseye-3.9", "trixie-3.13")]
WIDE = [Python("musl-3.13"), *(Python(f"conda-{version}") for version in re.search(
    r"CONDA_VERSIONS := (.*)", (ROOT / "tests/pythons.mk").read_text())[1].split())]
PYTHONS = USUAL + (WIDE if os.environ.get("PROFILE_ALL_RUNTIMES") else [])


def is_script(frame):
    return bool(re.search(r" \((.*\.py|<.*>)(:\d+)?\)(_\[j\])?$", frame))


def script_of(stack):
    return tuple(frame for frame in stack if is_script(frame))


def names_in(stack):
    """Those of its script frames, without their files."""
    return tuple(frame.rpartition(" (")[0] for frame in script_of(stack))


def through_function(folded, name):
    return folded.where(lambda stack: name in names_in(stack))
