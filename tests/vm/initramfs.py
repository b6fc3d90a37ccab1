"""Writes an uncompressed initramfs: a cpio archive in the "newc" format."""

import os
import re
import stat
import subprocess
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from kernels import Machine


class Initramfs:
    """A root file system for `machine`, collected in memory."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._entries: dict[str, tuple[int, bytes]] = {}

    def add(self, path: str, content: bytes, mode: int = stat.S_IFREG | 0o644) -> None:
        """Add a file, and the folders above it."""
        relative = PurePosixPath(path).relative_to("/")
        for folder in reversed(relative.parents):
            self._entries.setdefault(str(folder), (stat.S_IFDIR | 0o755, b""))
        self._entries[str(relative)] = (mode, content)

    def copy(self, source: Path, path: str) -> None:
        """Add a file of the host and, at their usual paths, the shared libraries it needs."""
        self.add(path, source.read_bytes(), source.stat().st_mode)
        for library in self._libraries_of(source):
            if library.lstrip("/") not in self._entries:
                self.copy(self._machine.root / library.lstrip("/"), library)

    def copy_folder(self, source: Path, path: str) -> None:
        """Add all that is below `source`, just as it is."""
        for file in source.rglob("*"):
            mode = file.lstat().st_mode
            content = (os.readlink(file).encode() if stat.S_ISLNK(mode)
                       else file.read_bytes() if stat.S_ISREG(mode) else b"")
            self.add(str(PurePosixPath(path) / file.relative_to(source)), content, mode)

    def write(self, path: Path) -> None:
        with path.open("wb") as archive:
            for inode, (name, (mode, content)) in enumerate(self._entries.items(), start=1):
                _write_entry(archive, inode, name, mode, content)
            _write_entry(archive, 0, "TRAILER!!!", 0, b"")

    def _libraries_of(self, program: Path) -> list[str]:
        """None for data, and for a static program."""
        headers = subprocess.run(["readelf", "--segments", "--dynamic", program],
                                 capture_output=True, text=True).stdout
        triple = f"{self._machine.name}-linux-gnu"
        folders = [f"/lib/{triple}", f"/usr/lib/{triple}", f"/usr/lib/{triple}/systemd"]
        return re.findall(r"interpreter: (\S+)\]", headers) + [
            next(f"{folder}/{name}" for folder in folders
                 if (self._machine.root / folder.lstrip("/") / name).exists())
            for name in re.findall(r"\(NEEDED\).*\[(\S+)\]", headers)]


def _write_entry(archive: BinaryIO, inode: int, name: str, mode: int, content: bytes) -> None:
    encoded = name.encode() + b"\0"
    owner, links, mtime, devices, checksum = (0, 0), 1, 0, (0, 0, 0, 0), 0
    fields = (inode, mode, *owner, links, mtime, len(content), *devices, len(encoded), checksum)
    header = b"070701" + b"".join(b"%08x" % field for field in fields)
    for part in (header + encoded, content):
        archive.write(part)
        archive.write(bytes(-len(part) % 4))
