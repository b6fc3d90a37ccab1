"""Saved profiles: `profile report`, Go's pprof, and protocol buffers made by hand."""

import re
import subprocess
from collections import Counter

from harness.folded import Folded
from harness.programs import PROFILE
from harness.sandbox import ENVIRONMENT, TIMEOUT

GO = "/usr/bin/go"
GO_ENVIRONMENT = {name: value for name, value in ENVIRONMENT.items() if name != "GOROOT"}


def run_report(*arguments, status=0, prefix=(), input=b"", **options):
    """The finished process. Its status must be `status`, unless that is None."""
    options.setdefault("stdout", subprocess.PIPE)
    result = subprocess.run([*map(str, (*prefix, PROFILE, "report", *arguments))], input=input,
                            stderr=subprocess.PIPE, env=ENVIRONMENT, timeout=TIMEOUT, **options)
    assert status in (None, result.returncode), result.stderr
    return result


def report(*arguments, **options):
    return run_report(*arguments, **options).stdout.decode()


def report_folded(*arguments, **options):
    return Folded.parse(report("-f", *arguments, **options))


def refusal(*arguments, status=1, **options):
    """The one line that a failing report prints."""
    result = run_report(*arguments, status=status, **options)
    assert not result.stdout
    [line] = result.stderr.decode().splitlines()
    return line


def go_pprof(*arguments):
    result = subprocess.run([GO, "tool", "pprof", *map(str, arguments)], capture_output=True,
                            text=True, env=GO_ENVIRONMENT | {"TZ": "UTC"}, timeout=TIMEOUT)
    assert result.returncode == 0, result.stderr
    return result.stdout


def go_stacks(path, *options):
    """Values by stack according to `go tool pprof -traces`: no comm, and the leaf last."""
    stacks = Counter()
    for trace in re.split(r"-+\+-+\n", go_pprof("-traces", *options, path))[1:-1]:
        lines = [line for line in trace.splitlines() if not re.match(r" *\w+:  ", line)]
        value, lines[0] = lines[0].split(maxsplit=1)
        frames = (line.strip().removesuffix(" (inline)") for line in reversed(lines))
        stacks[tuple(frames)] += int(value.removesuffix("us"))
    return +stacks


def without_roots(folded):
    return folded.tally(lambda stack: stack[1:] or stack)


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def made_pprof(depth=1, value=7, types=1, unit=b"bytes", comment=b"none"):
    """Another tool's file: one sample of `depth` frames, all in work()."""
    strings = [b"", b"space", unit, b"work", comment]
    return b"".join([
        field(1, field(1, 1) + field(2, 2)) * types,
        field(2, field(1, b"\1" * depth) + field(2, value) * types),
        field(4, field(1, 1) + field(4, field(1, 1))),
        field(5, field(1, 1) + field(2, 3)),
        field(13, 4),
        *(field(6, text) for text in strings),
    ])
