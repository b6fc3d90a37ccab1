"""Debian's kernels and their machines. A kernel is unpacked on first use, and never installed."""

import fcntl
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("PROFILE_BUILD", "build")


class KernelError(Exception):
    """A kernel could not be found or fetched."""


@dataclass(frozen=True)
class Machine:
    name: str  # As in aarch64-linux-gnu.
    emulator: tuple[str, ...]  # QEMU's options.
    port: str  # Its serial ports are this with 0 and 1.
    root: Path  # Has busybox, and the shared libraries.
    build: Path  # Has the profiler and the workloads.
    compiler: tuple[str, ...]


X86 = Machine("x86_64", (), "ttyS", Path("/"), BUILD, ("gcc",))
# QEMU's own way of signing pointers is many times faster than the architecture's.
ARM64 = Machine("aarch64", ("-M", "virt,gic-version=3", "-cpu", "max,pauth-impdef=on"), "ttyAMA",
                BUILD / "roots/arm64", BUILD / "arm64",
                ("clang", "--target=aarch64-linux-gnu", f"--sysroot={BUILD}/sysroot-arm64",
                 "-fuse-ld=lld"))


@dataclass(frozen=True)
class Kernel:
    suite: str
    series: str
    flavour: str = "cloud-amd64"

    @property
    def machine(self) -> Machine:
        return ARM64 if "arm64" in self.flavour else X86


KERNELS = {
    "5.10": Kernel("bullseye", "5.10"),
    "6.1": Kernel("bookworm", "6.1"),
    "6.12": Kernel("bookworm", "6.12"),
    "6.18": Kernel("trixie-backports", "6.18"),
    "7.3": Kernel("trixie-backports", "7.3"),
    "5.10-arm64": Kernel("bullseye:arm64", "5.10", "cloud-arm64"),
    "6.1-arm64": Kernel("bookworm:arm64", "6.1", "cloud-arm64"),
    "6.12-arm64-16k": Kernel("trixie:arm64", "6.12", "arm64-16k"),
}


def image(name: str) -> Path:
    folder = _unpacked(name)
    # From 7.2 on, it lies beside the modules.
    return next(path for pattern in ("boot/vmlinuz-*", "usr/lib/modules/*/vmlinuz*")
                for path in folder.glob(pattern))


def module(name: str, module_name: str) -> Path:
    """It may be compressed."""
    return next(_unpacked(name).glob(f"lib/modules/*/kernel/**/{module_name}.ko*"))


def _unpacked(name: str) -> Path:
    folder, kernel = BUILD / "kernels" / name, KERNELS[name]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            done = subprocess.run([ROOT / "scripts/fetch", folder, "kernel", kernel.suite,
                                   kernel.series, kernel.flavour], capture_output=True, text=True)
            if done.returncode:
                raise KernelError(done.stderr.strip())
    return folder
