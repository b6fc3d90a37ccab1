"""`profile report` on large files: fast, and no worse than linear at ten times the size."""

import random
from collections.abc import Iterator
from pathlib import Path

from measure import Cost, measure, scratch_folder
from programs import PROFILE
from table import MEGABYTES, SECONDS, Figure, Row, Unit, at_most
from week import FILES, week

STACKS = 300_000
SMALL_FILES = 10_000
FUNCTIONS = 20_000
# A stack is one of the trunks and one of the branches, so its last 14 frames are new tree nodes.
TRUNKS, TRUNK_FRAMES = 2_000, 6
BRANCHES, BRANCH_FRAMES = 20_000, 14

OUTPUTS = ("pprof", "summary", "folded", "json", "svg", "html")
# Each reader and each writer is measured once at ten times the size.
SCALED = (("folded", "pprof"), ("pprof", "summary"), ("pprof", "folded"))
SCALE = 10
# Tables that outgrow the CPU's caches cost a little more for each entry.
LINEAR = at_most(1.25 * SCALE)
CPU_GROWTH = {("pprof", "folded"): at_most(1.2 * SCALE)}
TIMES = Unit(" x", 1, 1)
KILOBYTES = Unit(" KB", 1e3, 0)


def write_stacks(path: Path, count: int) -> None:
    """Write `count` distinct stacks, in no order."""
    chance = random.Random(1)
    names = [f"func_{i:05}" for i in range(FUNCTIONS)]
    trunks = [";".join(chance.choices(names, k=TRUNK_FRAMES)) for _ in range(TRUNKS)]
    branches = [";".join(chance.choices(names, k=BRANCH_FRAMES)) for _ in range(BRANCHES)]
    with path.open("w") as file:
        file.writelines(f"app;{trunks[i % TRUNKS]};{branches[i // TRUNKS]} {1 + i % 97}\n"
                        for i in chance.sample(range(TRUNKS * BRANCHES), count))


def report(folder: Path, source: str, output: str) -> Cost:
    """The pprof file made from the folded one is kept as input; all else is thrown away."""
    keep = ["-o", str(folder / "pprof")] if (source, output) == ("folded", "pprof") else []
    return measure([PROFILE, "report", folder / source, "--format", output, *keep])


def large_files(runs: int) -> Iterator[Row]:
    with scratch_folder() as folder:
        write_stacks(folder / "folded", STACKS)
        costs = {(source, output): [report(folder, source, output) for _ in range(runs)]
                 for source in ("folded", "pprof") for output in OUTPUTS}
        write_stacks(folder / "folded", SCALE * STACKS)
        scaled = {pair: report(folder, *pair) for pair in SCALED}

    for (source, output), small in costs.items():
        cpu = Figure((cost.cpu_seconds for cost in small), SECONDS)
        memory = Figure((cost.peak_rss_bytes for cost in small), MEGABYTES)
        yield Row(f"{STACKS:,} stacks, {source} to {output}: time",
                  Figure((cost.wall_seconds for cost in small), SECONDS), at_most(2))
        yield Row("  CPU", cpu)
        yield Row("  memory", memory)
        if large := scaled.get((source, output)):
            yield Row(f"  CPU for {SCALE} times as many",
                      Figure([large.cpu_seconds / cpu.median], TIMES),
                      CPU_GROWTH.get((source, output), LINEAR))
            yield Row(f"  memory for {SCALE} times as many",
                      Figure([large.peak_rss_bytes / memory.median], TIMES), LINEAR)


def many_files(runs: int) -> Iterator[Row]:
    """What a file costs must not grow with what was merged before it."""
    with scratch_folder() as folder:
        write_stacks(folder / "large", STACKS)
        (folder / "small").write_text("app;func_00001 1\n")
        files = [folder / "large", *[folder / "small"] * SMALL_FILES]
        costs = [measure([PROFILE, "report", *files]) for _ in range(runs)]

    yield Row(f"{STACKS:,} stacks merged with {SMALL_FILES:,} small files: time",
              Figure((cost.wall_seconds for cost in costs), SECONDS), at_most(2))


def week_of_files(runs: int) -> Iterator[Row]:
    """The targets are the summary's. The other formats are measured once."""
    folder = week()
    yield Row(f"A week of a build machine, in {FILES:,} files: size of each",
              Figure((path.stat().st_size for path in folder.iterdir()), KILOBYTES))
    for output in ("summary", "folded", "html"):
        is_judged = output == "summary"
        costs = [measure([PROFILE, "report", folder, "--format", output])
                 for _ in range(runs if is_judged else 1)]
        yield Row(f"  to {output}: time", Figure((cost.wall_seconds for cost in costs), SECONDS),
                  at_most(25) if is_judged else None)
        yield Row("    CPU", Figure((cost.cpu_seconds for cost in costs), SECONDS))
        yield Row("    peak RSS", Figure((cost.peak_rss_bytes for cost in costs), MEGABYTES),
                  at_most(256e6) if is_judged else None)


PARTS = {"large": large_files, "many": many_files, "week": week_of_files}
