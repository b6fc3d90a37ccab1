"""campaign.py PROGRAM SECONDS: runs a fuzzer, and fails at its first finding in our code.

Beside PROGRAM go its log, its corpus, which the next run builds on, and each input that failed.

A fault inside a library that only the worker calls costs one file's names, so the run goes on past
it. It is listed all the same, for a bad argument of ours would look no different.
"""

import collections
import os
import re
import subprocess
import sys
import time
from pathlib import Path

# A frame of a sanitizer's report, after its number and address.
FRAME = re.compile(r"^ +#\d+ 0x[0-9a-f]+ +(.*)", re.MULTILINE)
OUR_SOURCE = re.compile(r"in (\w+) \S*?\b((?:user|include|tests)/[\w/]+\.[ch])")
# The demanglers are linked statically, and so are known by their functions.
WORKERS_LIBRARY = re.compile(r"/lib(dw|elf)[-.]|in (cplus|rust|\w+cxa)_demangle")


def fault_in_library(report):
    """The function of the worker that was in a library, if that is where the first stack ends."""
    in_library = False
    for frame in FRAME.findall(report):
        if ours := OUR_SOURCE.search(frame):
            return ours[1] if in_library and ours[2].startswith("user/worker/") else None
        in_library |= bool(WORKERS_LIBRARY.search(frame))
    return None


def fuzz(program, seconds):
    corpus = Path(f"{program}.corpus")
    corpus.mkdir(exist_ok=True)
    result = subprocess.run([program, f"-max_total_time={seconds}", "-timeout=30",
                             "-print_final_stats=1", f"-artifact_prefix={program}.", corpus,
                             f"{program}.seeds"], stdin=subprocess.DEVNULL, stderr=subprocess.PIPE,
                            text=True, errors="replace")
    with open(f"{program}.log", "a") as log:
        log.write(result.stderr)
    return result.returncode, result.stderr


def last(pattern, text):
    return (re.findall(pattern, text) or ["0"])[-1]


def main(program, seconds):
    name = Path(program).name
    end = time.monotonic() + seconds
    contained = collections.defaultdict(list)
    executions = edges = 0
    while (left := round(end - time.monotonic())) > 0:
        status, log = fuzz(program, left)
        executions += int(last(r"number_of_executed_units: (\d+)", log))
        edges = max(edges, int(last(r" cov: (\d+)", log)))
        if not status:
            break
        report = log[max(log.find("ERROR: "), 0):]
        caller = fault_in_library(report)
        # A leak is reported where it was allocated, though it may be we who failed to free it.
        if not caller or "LeakSanitizer" in report or "INITED" not in log:
            sys.exit(f"{log[-8000:]}\n{name}: failed after {executions} executions")
        kind = last(r"SUMMARY: \w+: (\S+)", report)
        contained[kind, caller].append(last(r"Test unit written to (\S+)", report))
    cpu = os.times().children_user + os.times().children_system
    print(f"{name}: {seconds} s ({cpu:.0f} of CPU), {executions} executions, {edges} edges")
    for (kind, caller), inputs in contained.items():
        print(f"  in a library, called by {caller}(): {len(inputs)} x {kind}, as with {inputs[0]}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
