"""Writes an uncompressed initramfs: a cpio archive in the "newc" format."""

import re
import stat
import subprocess
from pathlib import Path, PurePosixPath
from typing import BinaryIO


class Initramfs:
    """A root file system, collected in memory."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[int, bytes]] = {}

    def add(self, path: str, content: bytes, permissions: int = 0o644) -> None:
        """Add a file, and the folders above it."""
        relative = PurePosixPath(path).relative_to("/")
        for folder in reversed(relative.parents):
            self._entries.setdefault(str(folder), (stat.S_IFDIR | 0o755, b""))
        self._entries[str(relative)] = (stat.S_IFREG | permissions, content)

    def copy(self, source: Path, path: str) -> None:
        """Add a file of the host and, at their usual paths, the shared libraries it needs."""
        self.add(path, source.read_bytes(), stat.S_IMODE(source.stat().st_mode))
        for library in _shared_libraries(source):
            self.add(library, Path(library).read_bytes(), 0o755)

    def write(self, path: Path) -> None:
        with path.open("wb") as archive:
            for inode, (name, (mode, content)) in enumerate(self._entries.items(), start=1):
                _write_entry(archive, inode, name, mode, content)
            _write_entry(archive, 0, "TRAILER!!!", 0, b"")


def _shared_libraries(program: Path) -> list[str]:
    # ldd lists nothing for data and for static programs.
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    return re.findall(r"(?<!\S)(/\S+) \(0x", listing)


def _write_entry(archive: BinaryIO, inode: int, name: str, mode: int, content: bytes) -> None:
    encoded = name.encode() + b"\0"
    owner, links, mtime, devices, checksum = (0, 0), 1, 0, (0, 0, 0, 0), 0
    fields = (inode, mode, *owner, links, mtime, len(content), *devices, len(encoded), checksum)
    header = b"070701" + b"".join(b"%08x" % field for field in fields)
    for part in (header + encoded, content):
        archive.write(part)
        archive.write(bytes(-len(part) % 4))
