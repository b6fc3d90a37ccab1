"""What a running profiler holds and has used, as seen from outside. Its workers count too."""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BPFTOOL = shutil.which("bpftool") or "/usr/sbin/bpftool"
GONE = (FileNotFoundError, ProcessLookupError)


@dataclass(frozen=True)
class Footprint:
    memory_bytes: int  # Resident, plus BPF maps.
    descriptors: int
    map_entries: int  # Of the maps that can grow: hashes, and maps of maps.


def footprint(pid: int) -> Footprint:
    resident = descriptors = entries = 0
    for member in _family(pid):
        with suppress(*GONE):
            pages = int(Path(f"/proc/{member}/statm").read_text().split()[1])
            resident += pages * os.sysconf("SC_PAGE_SIZE")
            descriptors += len(os.listdir(f"/proc/{member}/fd"))

    held = _map_ids(pid)
    maps = {found["id"]: found for found in _bpftool_map("show") if "id" in found}
    for map_id in held & maps.keys():
        if maps[map_id]["type"] in ("hash", "array_of_maps"):
            dump = _bpftool_map("dump", "id", str(map_id))
            entries += sum("key" in entry and "error" not in entry.get("value", ())
                           for entry in dump)
            held |= {entry["inner_map_id"] for entry in dump if "inner_map_id" in entry}
    in_maps = sum(maps[map_id]["bytes_memlock"] for map_id in held & maps.keys())
    return Footprint(resident + in_maps, descriptors, entries)


def cpu_seconds(pid: int) -> float:
    reaped = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
    total = sum(map(int, reaped)) / os.sysconf("SC_CLK_TCK")
    for member in _family(pid):
        with suppress(OSError):
            total += time.clock_gettime(~member << 3 | 2)  # As clock_getcpuclockid() makes it.
    return total


def _family(pid: int) -> list[int]:
    members = [pid]
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(*GONE):
            members += map(int, path.read_text().split())
    return members


def _map_ids(pid: int) -> set[int]:
    ids: set[int] = set()
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(*GONE):
            ids.update(map(int, re.findall(r"^map_id:\s*(\d+)", path.read_text(), re.M)))
    return ids


def _bpftool_map(*words: str) -> list[dict[str, Any]]:
    # An entry that goes while it is being listed makes the status 1.
    listing = subprocess.run([BPFTOOL, "--json", "map", *words], stdout=subprocess.PIPE).stdout
    found: list[dict[str, Any]] = json.loads(listing)
    return found
