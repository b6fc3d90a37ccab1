"""The workload with inlined functions, and ways to part a program from its debug information."""

import re

from harness.programs import FRAME_POINTERS, WORKLOAD_SOURCES, output_of
from harness.tolerance import assert_samples

RATE = 2999
SECONDS = 0.06
SOURCES = WORKLOAD_SOURCES / "debug_info"
INLINED = SOURCES / "inlined.c"
CHAIN = ("main", "outer", "middle", "inner")


def compile_inlined(output, *flags, compiler="gcc"):
    output_of(compiler, *FRAME_POINTERS, "-g", *flags, "-o", output, INLINED)
    return output


def build_id(program):
    return re.search(r"Build ID: (\w+)", output_of("readelf", "-wN", "--notes", program))[1]


def build_id_path(folder, program):
    text = build_id(program)
    return folder / ".build-id" / text[:2] / f"{text[2:]}.debug"


def split_off(program, debug_file, link=False):
    """Moves the symbols and the debug information of `program` to `debug_file`."""
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    output_of("objcopy", "--only-keep-debug", program, debug_file)
    output_of("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug_file}"] * link, program)
    return debug_file


def record(profiler, program, *options, **more):
    """A short run, with user frames only, of a program that takes SECONDS."""
    return profiler.record("-U", *options, "--", program, SECONDS, rate=RATE, **more)


def assert_spins_in(run, *frames):
    assert_samples(run.folded.ending(*frames).total, SECONDS, RATE)


def assert_nameless(run, program):
    assert not run.folded.frames & set(CHAIN)
    in_program = run.folded.where(lambda stack: stack[-1].startswith(f"{program.name}+0x"))
    assert_samples(in_program.total, SECONDS, RATE)


def line_of(source, text):
    [number] = [n for n, line in enumerate(source.read_text().splitlines(), 1) if text in line]
    return number


def without_folders(folded):
    return folded.tally(lambda stack: tuple(re.sub(r" \(.*/", " (", frame) for frame in stack))


def assert_has_lines(run):
    expected = tuple(f"{name} (inlined.c:{line_of(INLINED, f'/* in {name} */')})" for name in CHAIN)
    hottest = without_folders(run.folded).most_common(1)[0][0]
    assert hottest[-len(CHAIN):] == expected
