"""Debian's cloud kernels: found through their meta-packages, unpacked, never installed."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

META_PACKAGES = {
    "6.1": "linux-image-cloud-amd64",
    "6.12": "linux-image-6.12-cloud-amd64",
}
BUILD = Path(__file__).resolve().parents[2] / os.environ.get("PROFILE_BUILD", "build")
CACHE = BUILD / "kernels"


class KernelError(Exception):
    """A kernel could not be found or fetched."""


def image(series: str) -> Path:
    """Return the boot image of a series such as "6.1", fetching it on first use."""
    cached = CACHE / series
    if not cached.exists():
        _fetch(series, cached)
    (path,) = cached.glob("boot/vmlinuz-*")
    return path


def module(series: str, name: str) -> Path:
    """Return a module of that series' kernel, which may be compressed."""
    (path,) = image(series).parents[1].glob(f"**/{name}.ko*")
    return path


def _fetch(series: str, destination: Path) -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        _run("apt-get", "download", _current_package(series), cwd=scratch)
        (archive,) = Path(scratch).glob("*.deb")
        _run("dpkg-deb", "-x", archive.name, "tree", cwd=scratch)
        try:
            Path(scratch, "tree").rename(destination)
        except OSError:
            if not destination.exists():  # Otherwise a parallel run fetched it first.
                raise


def _current_package(series: str) -> str:
    meta = META_PACKAGES[series]
    pattern = rf"Depends: (linux-image-{re.escape(series)}\.\S+)"
    match = re.search(pattern, _run("apt-cache", "depends", meta))
    if not match:
        raise KernelError(f"{meta} offers no {series} kernel; run apt-get update on Debian 12")
    return match[1]


def _run(*command: str, cwd: str | None = None) -> str:
    environment = {**os.environ, "LC_ALL": "C"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise KernelError(f"{' '.join(command)}: {done.stderr.strip()}; run apt-get update")
    return done.stdout
