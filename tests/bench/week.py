"""A week of the files that `profile daemon` writes on a build machine with two busy CPUs.

A few real recordings of a build of Linux stand for its minutes, in turn. Each file has its own
time and its own pids. A real week would also have more distinct stacks.
"""

import gzip
import itertools
import random
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from measure import MeasurementError, measure
from programs import PROFILE
from push_server import fields, varint
from workloads import DATA, linux_build

FILES = 7 * 24 * 60
MINUTE_NS = 60 * 10**9
START_NS = 1_750_000_000 * 10**9
JITTER_NS = 2 * 10**6
HZ = 19
SAMPLES = 2 * 60 * HZ
GZIP_LEVEL = 2

RECORDINGS = 8
RECORDING_SECONDS = 5
WARM_UP_SECONDS = 15  # Until then the build makes its own tools.
# A minute has this many processes for each one of a recording.
PROCESSES_FOR_EACH = 60 // RECORDING_SECONDS
# Most processes of a build end before they are sampled.
PID_STEP = 5
PIDS = range(300, 4 << 20)

# The fields of pprof's Profile, Sample and Label.
SAMPLE, STRING, TIME, DURATION, PERIOD = 2, 6, 9, 10, 12
VALUE, LABEL = 2, 3
KEY, NUMBER = 1, 3

Message = dict[int, list[Any]]


def encode_number(number: int) -> bytes:
    low = number & 127
    return bytes([low]) if number == low else bytes([low | 128]) + encode_number(number >> 7)


def encode_pid(pid: int) -> bytes:
    """Always in four bytes, so that any pid fits in the place of another."""
    return bytes([pid & 127 | 128, pid >> 7 & 127 | 128, pid >> 14 & 127 | 128, pid >> 21])


def encode(message: Message) -> bytes:
    return b"".join(
        encode_number(number << 3) + encode_number(value) if isinstance(value, int)
        else encode_number(number << 3 | 2) + encode_number(len(value)) + value
        for number, values in message.items() for value in values
    )


def record(folder: Path) -> list[Path]:
    """The daemon sees only its own PID namespace, whose end also ends the build."""
    script = (f'"$@" >/dev/null 2>&1 & sleep {WARM_UP_SECONDS} && exec "$0" daemon --dir {folder} '
              f"-F 999 --interval {RECORDING_SECONDS}s -d {RECORDINGS * RECORDING_SECONDS}")
    with linux_build("vmlinux") as build:
        measure(["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script, PROFILE,
                 *build.words])
    return sorted(folder.iterdir())[:RECORDINGS]


def thin_out(recording: Path, chance: random.Random) -> Message:
    """Keep as many samples as a minute has, however much CPU the build got."""
    profile = fields(gzip.decompress(recording.read_bytes()))
    samples = [fields(sample) for sample in profile[SAMPLE]]
    counts = [varint(sample[VALUE][0], 0)[0] for sample in samples]
    if sum(counts) < SAMPLES:
        raise MeasurementError("the build was nearly idle")
    kept = Counter(chance.sample(range(len(samples)), SAMPLES, counts=counts))
    profile[PERIOD] = [10**9 // HZ]
    profile[SAMPLE] = [encode(samples[i] | {VALUE: [encode_number(count) + b"\0"]})
                       for i, count in sorted(kept.items())]
    # This works out the CPU times, and drops the locations and names that are no longer used.
    return fields(gzip.decompress(subprocess.check_output(
        [PROFILE, "report", "--format", "pprof"], input=encode(profile))))


class Minute:
    """A file with gaps for its pids, and without its time."""

    GAP = b"\xff\xff\xff\x7f"

    def __init__(self, profile: Message) -> None:
        keys = [profile[STRING].index(name) for name in (b"pid", b"tid")]
        numbers: dict[tuple[int, int], int] = {}
        self.gaps: list[int] = []  # The number of the task whose id goes into each.
        samples = [fields(sample) for sample in profile.pop(SAMPLE)]
        for turn, sample in enumerate(samples):
            for i, label in enumerate(map(fields, sample[LABEL])):
                if label[KEY][0] in keys:
                    task = label[NUMBER][0], turn % PROCESSES_FOR_EACH
                    self.gaps.append(numbers.setdefault(task, len(numbers)))
                    sample[LABEL][i] = encode(label | {NUMBER: [varint(self.GAP, 0)[0]]})
        self.tasks = len(numbers)
        self.pieces = encode({SAMPLE: list(map(encode, samples))}).split(self.GAP)
        self.rest = encode(profile | {TIME: [], DURATION: []})

    def write(self, folder: Path, start_ns: int, end_ns: int, pids: list[bytes]) -> None:
        seconds, milliseconds = divmod(start_ns // 10**6, 1000)
        name = time.strftime(f"profile-%Y%m%dT%H%M%S.{milliseconds:03}Z", time.gmtime(seconds))
        parts = [self.rest] * (2 * len(self.pieces))
        parts[::2] = self.pieces
        parts[1:-1:2] = [pids[task] for task in self.gaps]
        parts.append(encode({TIME: [start_ns], DURATION: [end_ns - start_ns]}))
        (folder / f"{name}.pb.gz").write_bytes(gzip.compress(b"".join(parts), GZIP_LEVEL))


def write_week(folder: Path, recordings: list[Path]) -> None:
    chance = random.Random(1)
    minutes = [Minute(thin_out(recording, chance)) for recording in recordings]
    cuts = (START_NS + i * MINUTE_NS + chance.randrange(JITTER_NS) for i in range(FILES + 1))
    pids = (encode_pid(PIDS[i % len(PIDS)]) for i in itertools.count(step=PID_STEP))
    for minute, (start, end) in zip(itertools.cycle(minutes), itertools.pairwise(cuts)):
        minute.write(folder, start, end, list(itertools.islice(pids, minute.tasks)))


def week() -> Path:
    """The folder, which is made once: 1.4 GB."""
    folder = DATA / "week"
    if not folder.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=DATA) as name:
            partial = Path(name, "week")
            partial.mkdir()
            write_week(partial, record(Path(name, "recordings")))
            partial.rename(folder)
    return folder
