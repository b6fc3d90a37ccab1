"""Measure profile against its targets and beside its peers. Status 1 if a target is missed.

A suite is a file suite_NAME.py in this folder with a dictionary PARTS. Each part is a function
that takes the number of runs and yields table rows. Parts in a dictionary LONG_PARTS run only
with --long, or when they are named.
"""

import argparse
import importlib
import os
import platform
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import table
from measure import MeasurementError
from programs import BCC_PROFILE, PERF, PROFILE

Part = Callable[[int], Iterable[table.Row]]

MODULES = {
    path.stem.removeprefix("suite_"): importlib.import_module(path.stem)
    for path in sorted(Path(__file__).parent.glob("suite_*.py"))
}
SUITES: dict[str, dict[str, Part]] = {
    suite: getattr(module, "PARTS", {}) | getattr(module, "LONG_PARTS", {})
    for suite, module in MODULES.items()
}
NAMES = [*SUITES, *(f"{suite}/{part}" for suite, parts in SUITES.items() for part in parts)]


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = model[1] if model else platform.machine()
    versions = (
        subprocess.check_output([*tool, "--version"], text=True).splitlines()[0]
        for tool in ([str(PROFILE)], PERF, BCC_PROFILE, ["bpftrace"])
    )
    return (
        f"Linux {platform.release()}; {os.cpu_count()} x {cpu}; load {os.getloadavg()[0]:.1f}\n"
        + "; ".join(versions)
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=lambda names: names.split(","), default=SUITES,
                        metavar="SUITE[/PART],...", help=f"among: {', '.join(NAMES)}")
    parser.add_argument("--runs", type=int, default=3, help="repeats of each measurement")
    parser.add_argument("--long", action="store_true", help="the long parts, not the others")
    arguments = parser.parse_args()
    for name in arguments.only:
        if name not in NAMES:
            parser.error(f"no suite or part '{name}'; choose among: {', '.join(NAMES)}")
    if arguments.runs < 1:
        parser.error("--runs must be 1 or more")
    return arguments


def is_chosen(suite: str, part: str, arguments: argparse.Namespace) -> bool:
    is_long = part in getattr(MODULES[suite], "LONG_PARTS", {})
    return (f"{suite}/{part}" in arguments.only
            or suite in arguments.only and is_long == arguments.long)


def run_suite(suite: str, parts: list[str], runs: int) -> bool:
    """Print a suite's table. A part that fails does not keep the others from running."""
    print(f"\n{suite}", flush=True)
    rows: list[table.Row] = []
    failed = False
    for part in parts:
        try:
            rows += SUITES[suite][part](runs)
        except MeasurementError as error:
            print(f"bench: {suite}/{part}: {error}", file=sys.stderr)
            failed = True
    print(table.render(rows), flush=True)
    return not failed and not any(row.missed for row in rows)


def main() -> int:
    arguments = parse_arguments()
    # A shell's background job ignores SIGINT, and so would the tracers, which it has to end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    print(describe_machine())
    print(f"Costs are medians of {arguments.runs}, with the least and the greatest in brackets.")
    all_met = True
    for suite, parts in SUITES.items():
        if chosen := [part for part in parts if is_chosen(suite, part, arguments)]:
            all_met &= run_suite(suite, chosen, arguments.runs)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
