"""Measure profile against its targets and beside its peers. Status 1 if a target is missed.

A suite is a file suite_NAME.py in this folder with a function `rows(runs)` that yields table rows.
"""

import argparse
import importlib
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import table
from measure import MeasurementError
from programs import PROFILE

SUITES = sorted(
    path.stem.removeprefix("suite_") for path in Path(__file__).parent.glob("suite_*.py")
)


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = model[1] if model else platform.machine()
    versions = (
        subprocess.check_output([tool, "--version"], text=True).splitlines()[0]
        for tool in (str(PROFILE), "perf", "bpftrace")
    )
    return (
        f"Linux {platform.release()}; {os.cpu_count()} x {cpu}; load {os.getloadavg()[0]:.1f}\n"
        + "; ".join(versions)
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=lambda names: names.split(","), default=SUITES,
                        metavar="SUITE,...", help=f"among: {', '.join(SUITES)}")
    parser.add_argument("--runs", type=int, default=3, help="repeats of each measurement")
    arguments = parser.parse_args()
    for name in arguments.only:
        if name not in SUITES:
            parser.error(f"no suite '{name}'; choose among: {', '.join(SUITES)}")
    if arguments.runs < 1:
        parser.error("--runs must be 1 or more")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    print(describe_machine())
    print(f"Medians of {arguments.runs}, with the least and the greatest in brackets.")
    all_met = True
    for name in arguments.only:
        print(f"\n{name}", flush=True)
        try:
            rows = list(importlib.import_module(f"suite_{name}").rows(arguments.runs))
        except MeasurementError as error:
            print(f"bench: {error}", file=sys.stderr)
            all_met = False
        else:
            print(table.render(rows))
            all_met &= not any(row.missed for row in rows)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
