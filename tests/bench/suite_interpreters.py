"""What the frames of Ruby, PHP and Perl cost, against Python's in the same round."""

import time
from collections.abc import Iterator
from pathlib import Path

from holdings import bpf_timing
from measure import MeasurementError, scratch_folder
from programs import profile
from table import SECONDS, Figure, Row, at_most, ratios
from workloads import WORKLOADS, program

COMMANDS = {"Python": ["/usr/bin/python3", "-B"], "Ruby": ["/usr/bin/ruby"],
            "PHP": ["/usr/bin/php"], "Perl": ["/usr/bin/perl"]}
ENDINGS = {"Python": "py", "Ruby": "rb", "PHP": "php", "Perl": "pl"}
LONG = "3600"


def script(language: str, name: str) -> Path:
    return WORKLOADS / language.lower() / f"{name}.{ENDINGS[language]}"


def cost_of(words: list[str | Path], cache: Path, seconds: int) -> float:
    with program(*words) as subject, bpf_timing():
        time.sleep(1)
        recording = profile("-d", str(seconds), "-p", subject.pid_list, "-o",
                            str(cache / "out.txt"), cache=cache, from_outside=True)
    if recording.stats["script_stacks"] < 0.8 * recording.stats["samples"]:
        raise MeasurementError(f"{words[0]} had too few script frames")
    return recording.cost.cpu_seconds + recording.cost.bpf_seconds


def against_python(title: str, workloads: dict[str, list[str | Path]], runs: int) -> Iterator[Row]:
    """Each has a cache of its own, which a first round fills."""
    with scratch_folder() as scratch:
        for language in workloads:
            (scratch / language).mkdir()
        rounds = [[cost_of([*COMMANDS[language], *words], scratch / language, seconds)
                   for language, words in workloads.items()] for seconds in [2, *[10] * runs]]
    python, *_ = costs = list(zip(*rounds[1:]))
    for language, own in zip(workloads, costs):
        yield Row(f"{title} in {language}, 10 s at 99 Hz: CPU and BPF time", Figure(own, SECONDS))
        if own is not python:
            yield Row("  against Python", ratios(own, python), at_most(1.5))


def shallow(runs: int) -> Iterator[Row]:
    yield from against_python("Three functions", {
        language: [script(language, "split"), LONG] for language in COMMANDS}, runs)


def deep(runs: int) -> Iterator[Row]:
    yield from against_python("100 frames", {
        language: [script(language, "recursion"), "100", LONG] if language == "Python"
        else [script(language, "scenes"), "recursion", "100", LONG] for language in COMMANDS}, runs)


PARTS = {"shallow": shallow, "deep": deep}
