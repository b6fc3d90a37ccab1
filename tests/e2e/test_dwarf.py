"""DWARF as today's toolchains pack and scatter it, and what is said when it cannot be read."""

import re
import shutil
import struct

import pytest

from harness.debug_info import (CHAIN, INLINED, SOURCES, assert_has_lines, assert_spins_in,
                                compile_inlined, record, split_off)
from harness.doctor import NO_BPF, STATUS_WITHOUT_BPF, Report
from harness.programs import output_of
from harness.sandbox import TIMEOUT

ZSTD = "--compress-debug-sections=zstd"


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.fixture
def program(tmp_path):
    return compile_inlined(tmp_path / "inlined")


def compile_split(folder, *flags, compiler="gcc", name="inlined"):
    """A program whose second unit is inlined.c, so that none of its tables starts at 0."""
    folder.mkdir(exist_ok=True)
    (folder / "first.c").write_text("static void f(int *p) { while (*p) *p++ = 1; }\n"
                                    "void one(int *p) { f(p); f(p + 9); }\n"
                                    "void two(int *p) { f(p + 5); }\n")
    output_of("env", "-C", folder, compiler, "-O2", "-g", "-gsplit-dwarf", "-ffunction-sections",
              *flags, "-c", "first.c", INLINED)
    output_of(compiler, "-o", folder / name, folder / "first.o", folder / "inlined.o")
    return folder / name


def pack(program, tool):
    objects = sorted(program.parent.glob("*.dwo"))
    output_of(tool, "-o", f"{program}.dwp", *objects)
    for file in objects:
        file.unlink()
    return program.with_suffix(".dwp")


def share(program, *options):
    shared, twin = program.with_name("shared"), shutil.copy(program, program.with_name("twin"))
    output_of("dwz", "--multifile", shared, *options, program, twin)
    return shared


def patch_section(file, name, offset, data):
    listing = output_of("readelf", "-wN", "--sections", "--wide", file)
    with file.open("r+b") as stream:
        stream.seek(int(re.search(rf" {re.escape(name)} +\w+ +\w+ (\w+)", listing)[1], 16) + offset)
        stream.write(data)


def examine(profiler, host, program):
    return Report(profiler.run("doctor", "-p", host.start(program, TIMEOUT).pid, prefix=NO_BPF,
                               status=STATUS_WITHOUT_BPF).stdout)


def warning_of(run):
    [warning] = [line for line in run.stderr.splitlines() if "debug information" in line]
    return warning


@pytest.mark.parametrize("options", ["-5", long("-5 --relative")])
def test_supplementary_file_and_all_others_may_be_in_zstd(profiler, program, tmp_path, options):
    shared = share(program, *options.split())
    assert ".debug_sup" in output_of("readelf", "--sections", "--wide", program)
    debug_file = split_off(program, tmp_path / "inlined.debug")
    for file in (shared, debug_file):
        output_of("objcopy", ZSTD, file)
    assert "ZSTD" in output_of("readelf", "-wN", "--section-details", debug_file)
    run = record(profiler, program, "--lines")

    assert_has_lines(run)
    assert "debug" not in run.stderr


def test_zstd_in_the_program_itself(profiler, program):
    output_of("objcopy", ZSTD, program)

    assert_has_lines(record(profiler, program, "--lines"))


@pytest.mark.parametrize("compiler, flags, packer", [
    long("gcc", "-gdwarf-4", None), ("gcc", "-gdwarf-5 -gz", None), ("gcc", "-gdwarf-4", "dwp"),
    ("clang", "-gdwarf-4 -fsplit-dwarf-inlining", None), ("clang", "-gdwarf-5", "llvm-dwp"),
    long("clang", "-gdwarf-5 -gsplit-dwarf=single", None)])
def test_split_dwarf(profiler, tmp_path, compiler, flags, packer):
    program = compile_split(tmp_path, *flags.split(), compiler=compiler)
    if packer:
        pack(program, packer)
    run = record(profiler, program, "--lines")

    assert_has_lines(run)
    assert "debug" not in run.stderr


def test_only_the_right_dwo_counts_whatever_the_cache_has(profiler, tmp_path):
    program, dwo = compile_split(tmp_path / "build"), tmp_path / "build/inlined.dwo"
    (tmp_path / "kept").mkdir()
    dwo.rename(tmp_path / "kept/inlined.dwo")
    run = record(profiler, program)
    assert_spins_in(run, "main", "outer")
    assert f"{dwo} is missing" in warning_of(run)

    compile_split(tmp_path / "other", "-Dinner=stale")
    shutil.copy(tmp_path / "other/inlined.dwo", dwo)
    assert_spins_in(record(profiler, program, "--debug-dir", tmp_path / "kept"), *CHAIN)

    run = record(profiler, program)
    assert_spins_in(run, "main", "outer")
    assert f"{dwo} is from another build" in warning_of(run)


def test_dwo_with_the_same_id_but_other_code_is_refused(profiler, tmp_path):
    builds = [tmp_path / "old.o", tmp_path / "new.o"]
    for nops, kept in zip((1, 40), builds):
        (tmp_path / "edited.c").write_text(
            INLINED.read_text().replace("inner();", f'asm(".rept {nops}; nop; .endr"); inner();'))
        output_of("env", "-C", tmp_path, "gcc", "-O2", "-g", "-gno-column-info", "-gsplit-dwarf",
                  f"-I{SOURCES}", "-c", "edited.c")
        (tmp_path / "edited.o").rename(kept)
    assert len({re.search("DWO ID:.*", output_of("readelf", "-wN", "-wi", file))[0]
                for file in builds}) == 1
    output_of("gcc", "-o", tmp_path / "old", builds[0])
    run = record(profiler, tmp_path / "old")

    assert_spins_in(run, "main", "outer")
    assert "edited.dwo is from another build" in warning_of(run)


def test_dwo_that_gcc_spoils_with_lto_is_not_to_be_restored(profiler, tmp_path):
    output_of("env", "-C", tmp_path, "gcc", "-O2", "-g", "-flto", "-gsplit-dwarf", "-o", "inlined",
              INLINED)
    warning = warning_of(record(profiler, tmp_path / "inlined"))

    assert "both -flto and -gsplit-dwarf" in warning and "restore" not in warning


def test_dwo_is_looked_for_in_the_targets_root_alone(profiler, tmp_path):
    compile_split(tmp_path / "build")
    root = tmp_path / "root"
    inside = root / tmp_path.relative_to("/") / "build/inlined.dwo"
    inside.parent.mkdir(parents=True)
    output_of("gcc", "-static", "-o", root / "inlined", tmp_path / "build/inlined.o")
    inside.symlink_to(tmp_path / "build/inlined.dwo")
    command = ("-U", "--", "chroot", root, "/inlined", 0.2)
    folded = profiler.record(*command).folded
    assert "outer" in folded.frames and "inner" not in folded.frames

    inside.unlink()
    (tmp_path / "build/inlined.dwo").rename(inside)
    assert profiler.record(*command).folded.ending(*CHAIN).total


@pytest.mark.long
@pytest.mark.parametrize("kind", ["unpacked", "packed"])
def test_split_dwarf_of_rust(profiler, tmp_path, kind):
    program = tmp_path / "mangled"
    # Debian's rustc has the option only as an unstable one.
    output_of("env", "RUSTC_BOOTSTRAP=1", "/usr/bin/rustc", "-Zunstable-options", "-g",
              "-Copt-level=1", f"-Csplit-debuginfo={kind}", "-o", program, SOURCES / "mangled.rs")
    assert list(tmp_path.glob("*.dw[op]"))
    run = profiler.record("-U", "-a", "--", program)

    assert run.folded.through("mangled::shop::weigh_[i]").total > run.folded.total / 2
    assert "debug information" not in run.stderr


def unknown_compression(program):
    output_of("objcopy", ZSTD, program)
    patch_section(program, ".debug_info", 0, struct.pack("<I", 77))
    return r"\.debug_info in the file is compressed with neither zlib nor zstd"


def impossible_size(program):
    output_of("objcopy", ZSTD, program)
    patch_section(program, ".debug_abbrev", 8, struct.pack("<Q", 1 << 50))
    return r"\.debug_abbrev in the file does not decompress"


def damaged_entries(program):
    patch_section(program, ".debug_info", 12, b"\x7f" * 8)
    return "a unit of its DWARF is damaged"


def damaged_lines(program):
    patch_section(program, ".debug_line", 4, b"\x7f")
    return "a line table of its DWARF is damaged"


def truncated_debug_file(program):
    debug_file = split_off(program, program.with_suffix(".debug"))
    debug_file.write_bytes(debug_file.read_bytes()[:-2000])
    return "its debug file is truncated"


def missing_supplement(program):
    share(program, "-5").unlink()
    return r"its shared debug file \S+/shared is missing"


def stale_package(program):
    other = compile_split(program.parent / "other", "-gdwarf-4", "-Dinner=stale")
    pack(compile_split(program.parent, "-gdwarf-4"), "dwp")
    pack(other, "dwp").rename(f"{program}.dwp")
    return r"inlined\.dwp lacks a unit"


@pytest.mark.parametrize("spoil", [
    unknown_compression, damaged_lines, missing_supplement,
    *map(long, (impossible_size, damaged_entries, truncated_debug_file, stale_package))])
def test_what_cannot_be_read_is_reported_with_its_cause(profiler, host, program, spoil):
    cause = spoil(program)
    run = record(profiler, program)
    assert re.search(cause, warning_of(run))
    assert "stale" not in run.folded.frames

    # This finds the tables in the cache.
    report = examine(profiler, host, program)
    report.expect("debug info", f"limit cannot read that of inlined: .*{cause}")
    assert not [line for line in report.lines if "with -g" in line and "inlined;" in line]


@pytest.mark.long
def test_doctor_notices_one_missing_dwo_among_more_than_32(profiler, host, tmp_path):
    sources = [tmp_path / f"unit{number:02}.c" for number in range(40)]
    for source in sources:
        source.write_text(f"int {source.stem}(int x) {{ return x + 1; }}")
    output_of("env", "-C", tmp_path, "gcc", "-g", "-gsplit-dwarf", "-c", *sources, INLINED)
    output_of("gcc", "-o", tmp_path / "many", *sorted(tmp_path.glob("*.o")))
    (tmp_path / "unit02.dwo").unlink()

    examine(profiler, host, tmp_path / "many").expect("debug info", r".*unit02\.dwo is missing")


def test_advice_on_unnamed_frames_gives_the_cause(profiler, program):
    cause = truncated_debug_file(program)

    assert re.search(f"unnamed .*{cause}", profiler.run("-U", "--", program, 0.2).stdout)


@pytest.mark.parametrize("flags", ["", long("-flto"), long("-gsplit-dwarf -fdebug-types-section")])
def test_inlined_namesakes_stay_apart(profiler, tmp_path, flags):
    """The expected names are those of the symbols that the functions get if not inlined."""
    source, program = SOURCES / "namesakes.cc", tmp_path / "namesakes"
    output_of("g++", "-c", "-w", "-Dalways_inline=noinline", "-o", tmp_path / "calls.o", source)
    steps = {name for name in output_of("nm", "-Cj", tmp_path / "calls.o").splitlines()
             if "::step(" in name}
    assert len(steps) == 8
    lambdas = {f"run(int)::{{lambda#{number}}}" for number in (1, 2)}
    output_of("g++", "-O2", "-g", *flags.split(), "-o", program, source)
    frames = profiler.record("-U", "--", program, 0.1, rate=4999).folded.frames

    assert steps <= frames
    assert {f"{name}::operator()" for name in lambdas} <= frames
    assert {f"apply<{name}>({name})" for name in lambdas} <= frames
    first = "run(int)::{lambda#1}"
    assert {name for name in frames if name.startswith("choose")} == {
        f"choose<left, Crate, {first}, '<', true>({first})",
        f"choose<right, Crate, {first}, ',', false>({first})"}
