"""Names: whether they are right, what they cost, and what the cache saves."""

import hashlib
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import agreement
from agreement import LIBC, our_names, random_addresses
from measure import measure, scratch_folder
from programs import profile
from table import COUNT, MEGABYTES, MILLISECONDS, Figure, Row, Unit, at_least, at_most
from workloads import DATA, SOURCES

FINE_PERCENT = Unit("%", 0.01, 2)
FUNCTIONS = 100_000
UNITS = 100
COPIES = 200
RUN_SECONDS = 3


def agreeing(_runs: int) -> Iterator[Row]:
    for title, file in agreement.SUBJECTS.items():
        with scratch_folder() as cache:
            share = agreement.share_agreeing(agreement.disagreements(file, cache))
        yield Row(f"{title}: addresses named as by llvm-symbolizer", Figure([share], FINE_PERCENT),
                  at_least(agreement.REQUIRED_SHARE))


def libc(runs: int) -> Iterator[Row]:
    """Both sides work serially, so CPU time is their time, less the machine's other load."""
    addresses = random_addresses(LIBC)
    peer, cold, warm = [], [], []
    for _ in range(runs):
        peer.append(_llvm_cost(addresses))
        with scratch_folder() as cache:
            cold.append(our_names(LIBC, addresses, cache)[1])
            warm.append(our_names(LIBC, addresses, cache)[1])

    def cpu(costs: list[dict[str, int]]) -> Figure:
        return Figure((cost["cpu_ns"] / 1e9 for cost in costs), MILLISECONDS)

    def memory(costs: list[dict[str, int]]) -> Figure:
        return Figure((cost["peak_rss_bytes"] for cost in costs), MEGABYTES)

    yield Row(f"{len(addresses):,} addresses in libc, cold: CPU", cpu(cold),
              at_most(cpu(peer).median), f"llvm-symbolizer {cpu(peer)}")
    yield Row("  memory", memory(cold), at_most(memory(peer).median / 2),
              f"llvm-symbolizer {memory(peer)}")
    yield Row("  warm: CPU", cpu(warm), at_most(cpu(peer).median / 10))
    yield Row("  warm: memory", memory(warm))


def repeated(_runs: int) -> Iterator[Row]:
    addresses = random_addresses(LIBC)
    with scratch_folder() as cache, scratch_folder() as empty_cache:
        _, first = our_names(LIBC, addresses[:len(addresses) // 2], cache)
        _, second = our_names(LIBC, addresses, cache)
        _, third = our_names(LIBC, addresses, cache)
        _, uncached = our_names(LIBC, addresses, empty_cache)
    yield Row("Half of the libc set, then all: units parsed",
              Figure([second["units_parsed"]], COUNT),
              at_most(uncached["units_parsed"] - first["units_parsed"]))
    yield Row("  all again: files parsed", Figure([third["files_parsed"]], COUNT), at_most(0))
    yield Row("  all again: cache hits", Figure([third["cache_hits"]], COUNT), at_least(1))


def crowd(runs: int) -> Iterator[Row]:
    program = _crowd_program()
    cold, warm = [], []
    for _ in range(runs):
        with scratch_folder() as cache:
            cold.append(_record_crowd(program, cache))
            warm.append(_record_crowd(program, cache))

    def count(recordings: list[tuple[float, dict[str, int]]], key: str) -> Figure:
        return Figure((stats[key] for _, stats in recordings), COUNT)

    units = count(cold, "units_parsed")
    yield Row(f"{COPIES} copies of {FUNCTIONS:,} functions, cold: wait for output",
              Figure((wait for wait, _ in cold), MILLISECONDS), at_most(1))
    yield Row("  files parsed (it and the vDSO)", count(cold, "files_parsed"), at_most(2))
    yield Row("  units parsed (main's too)", units, at_most(UNITS + 1))
    yield Row("  warm: wait for output", Figure((wait for wait, _ in warm), MILLISECONDS),
              at_most(0.2))
    yield Row("  warm: files parsed", count(warm, "files_parsed"))
    yield Row("  warm: units parsed", count(warm, "units_parsed"),
              at_most(UNITS + 1 - units.median))
    yield Row("  warm: cache hits", count(warm, "cache_hits"), at_least(1))


def _llvm_cost(addresses: Sequence[int]) -> dict[str, int]:
    """Not by measure(), which has no input and counts CPU time in ticks of 10 ms."""
    def children_cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = children_cpu()
    timed = subprocess.run(
        ["/usr/bin/time", "--format", "%M", *agreement.LLVM_SYMBOLIZER, str(LIBC)],
        input=agreement.as_input(addresses), env=agreement.OFFLINE, text=True, check=True,
        stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return {"cpu_ns": round((children_cpu() - before) * 1e9),
            "peak_rss_bytes": int(timed.stderr.split()[-1]) * 1024}


def _record_crowd(program: Path, cache: Path) -> tuple[float, dict[str, int]]:
    """The seconds from the end of the program to that of profile, and the run's own figures."""
    with scratch_folder() as scratch:
        end_file = scratch / "end"
        recording = profile("-F", "999", "--lines", "-o", str(scratch / "stacks.folded"), "--",
                            str(program), str(COPIES), str(RUN_SECONDS), str(end_file), cache=cache)
        return time.time() - end_file.stat().st_mtime, recording.stats


def _crowd_sources() -> list[str]:
    names = [f"function_{number}" for number in range(FUNCTIONS)]
    units = ["void spin(void);\n" + "".join(f"void {name}(void) {{ spin(); }}\n"
                                            for name in names[unit::UNITS])
             for unit in range(UNITS)]
    table = (f"void {'(void), '.join(names)}(void);\n"
             f"void (*const functions[])(void) = {{ {', '.join(names)} }};\n"
             f"const long function_count = {FUNCTIONS};\n")
    return [(SOURCES / "crowd.c").read_text(), table, *units]


def _crowd_program() -> Path:
    """Built once for each text. It is static, so that no library adds to what is parsed."""
    sources = _crowd_sources()
    program = DATA / f"crowd-{hashlib.sha256(''.join(sources).encode()).hexdigest()[:8]}"
    if program.exists():
        return program
    DATA.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DATA) as partial:
        def compile_unit(number: int, text: str) -> Path:
            source = Path(partial, f"unit_{number}.c")
            source.write_text(text)
            measure(["gcc", "-O0", "-g", "-c", "-o", source.with_suffix(".o"), source])
            return source.with_suffix(".o")

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(compile_unit, range(len(sources)), sources))
        measure(["gcc", "-static", "-o", Path(partial, "crowd"), *objects])
        Path(partial, "crowd").rename(program)
    return program


PARTS = {"agreement": agreeing, "libc": libc, "repeated": repeated, "crowd": crowd}
