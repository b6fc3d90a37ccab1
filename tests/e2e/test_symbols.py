"""Addresses get the names that the files, the vDSO and the kernel give them."""

import re
import shutil
from pathlib import Path

import pytest

from harness.profiler import RATE
from harness.programs import output_of, symbol_range, workload
from harness.tolerance import assert_samples, assert_share


@pytest.mark.parametrize("flags", [
    "-fPIE -pie",
    "-fno-pie -no-pie",
    "-static",
    "-fPIE -static-pie",
    "-fPIE -pie -Wl,-z,noseparate-code",
    "-fPIE -pie -Wl,--section-start=.text=0x345000",  # Addresses differ from file offsets.
    "-Wl,--build-id=none",
    "-rdynamic -s",  # Only .dynsym is left.
])
def test_program_is_named_however_it_is_linked(profiler, build, flags):
    folded = profiler.record("--", build("linked", "spin.c", *flags.split()), 0.15).folded

    assert_samples(folded.under("linked").ending("main", "work").total, 0.15, RATE)


def test_stripped_shared_library_of_a_running_process_is_named(profiler, host, build, tmp_path):
    library = build("libwork.so", "spin.c", "-shared", "-fPIC", "-s")
    source = tmp_path / "caller.c"
    source.write_text("""
        #include "workload.h"
        void work(double seconds);
        int main(void) { gate(); work(0.2); }
    """)
    target = host.start_gated(build("caller", source, library))
    run = profiler.attach("-p", target.pid)
    target.finish()

    assert_samples(run.wait().folded.ending("main", "work").total, 0.2, RATE)


def test_code_without_a_symbol_does_not_take_its_neighbours_name(profiler, tmp_path):
    program = tmp_path / "gap"
    output_of("objcopy", "--strip-debug", "--strip-symbol=burn_30", workload("split"), program)
    gap = symbol_range(workload("split"), "burn_30")
    folded = profiler.record("--", program, 0.6).folded

    def is_in_gap(stack):
        match = re.fullmatch(r"gap\+0x([0-9a-f]+)", stack[-1])
        return match and int(match[1], 16) in gap

    assert_share(folded.where(is_in_gap).total, folded.total, 0.3)
    assert_share(folded.leaves["burn_50"], folded.total, 0.5)
    assert_share(folded.leaves["burn_20"], folded.total, 0.2)


def test_deleted_program_is_named(profiler, host, tmp_path):
    program = Path(shutil.copy(workload("spin"), tmp_path))
    target = host.start_gated(program, 0.2)
    program.unlink()
    run = profiler.attach("-p", target.pid)
    target.finish()

    assert_samples(run.wait().folded.ending("main", "work").total, 0.2, RATE)


def test_vdso_is_named(profiler):
    folded = profiler.record("--", workload("vdso_calls"), 0.4).folded

    # libc's wrapper has the same name as one of the vDSO's two aliases.
    leaves = folded.leaves
    assert leaves["__vdso_clock_getres"] + leaves["clock_getres"] > 0.5 * folded.total
    unnamed = folded.where(lambda stack: re.match(r"(\[vdso\]|linux-vdso).*\+0x", stack[-1]))
    assert unnamed.total < 0.02 * folded.total
    assert leaves["[unknown]"] == 0


def test_kernel_frames_have_the_names_of_kallsyms(profiler):
    folded = profiler.record("-a", "--", workload("user_kernel"), 0.4).folded
    known = {line.split()[2] for line in Path("/proc/kallsyms").read_text().splitlines()}

    reading = folded.through("read_zero_[k]").through("vfs_read_[k]")
    assert_share(reading.total, folded.total, 0.5)
    assert {frame[:-4] for frame in reading.frames if frame.endswith("_[k]")} <= known
    assert all(stack.index("vfs_read_[k]") < stack.index("read_zero_[k]") for stack in reading)


def test_file_is_parsed_once_however_many_map_it(profiler, build):
    program = build("alone", "spin.c", "-static")
    run = profiler.record("--", program, *[0.02, program] * 20, 0.02)

    assert_samples(run.folded.ending("work").total, 21 * 0.02, RATE)
    # The program, the vDSO, the kernel, and the profiler and its libc until the first exec.
    assert 1 <= run.stats["files_parsed"] <= 5
