"""Addresses get the names that the files, the vDSO and the kernel give them."""

import re
import shutil
import string
from pathlib import Path

import pytest

from harness.profiler import RATE
from harness.programs import compile_program, output_of, symbol_range, workload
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


def doubling(levels, first):
    """P<P<int, int>, P<int, int>> and so on. The name's part number `first` is P."""
    def part(number):
        return "S_" if not number else f"S{(string.digits + string.ascii_uppercase)[number - 1]}_"

    return ("1PI" + (part(first) + "I") * (levels - 1) + "iiE"
            + "".join(part(first + level) + "E" for level in range(1, levels)))


MANGLED = {
    # As libiberty spells it. LLVM has no blank between the brackets, and writes 'lambda'.
    "_ZZ4mainENKUlvE_clI1AIiEEEDav": "auto main::{lambda()#1}::operator()<A<int> >() const",
    "_ZN4shopW4cart5totalEi": "shop::total@cart(int)",
    # From clang 18 on.
    "_Z5totalITk5smalliEvT_": "void total<int>(int)",
    "_Z5totalIlEvT_Q5smallIS0_E": "void total<long>(long) requires small<long>",
    "_Z5totalIiTnN7only_ifIXgtstT_Li1EEiE4typeELi0EEvS1_": "void total<int, 0>(int)",
    "_Z5total" + "i" * 2000: f"total({', '.join(['int'] * 2000)})",
    # No demangler knows a type "D9", as none knows what the next compiler will add.
    "_ZN4shop5totalED9": "shop::total",
    "_ZNK4shop4CartIiE7addItemID9EEvv": "shop::Cart<...>::addItem<...>",
    "_ZZN4shop5totalID9EEvvENKUlvE_clEv": "shop::total<...>::...",
    # Each would take gigabytes: for libiberty, and for LLVM.
    f"_ZN4shop4CartI{doubling(30, 2)}E5totalEv": "shop::Cart<...>::total",
    f"_Z5totalITk5small{doubling(30, 1)}Evv": "total<...>",
    # A string as a constant argument, in Rust.
    "_RINvCs7bVAqS5l9UX_4shop5totalKRe6869_EB2_": "shop::total::<...>",
    # Not a name of C++: glibc's cosine of two numbers.
    "_ZGVbN2v_cos": "_ZGVbN2v_cos",
}


def test_names_are_readable_however_new_or_large(profiler, tmp_path):
    source = tmp_path / "names.c"
    source.write_text(
        '#include "workload.h"\n'
        + "".join(f'void f{i}(void) __asm__("{name}");\n'
                  f"NOINLINE void f{i}(void) {{ BURN(0.03); }}\n" for i, name in enumerate(MANGLED))
        + f"int main(void) {{ {''.join(f'f{i}();' for i in range(len(MANGLED)))} }}\n")
    folded = profiler.record("-U", "--", compile_program(tmp_path / "names", source)).folded

    called = {stack[stack.index("main") + 1] for stack in folded.through("main")
              if stack[-1] != "main"}
    assert set(MANGLED.values()) - called == set()


def test_file_is_parsed_once_however_many_map_it(profiler, build):
    program = build("alone", "spin.c", "-static")
    run = profiler.record("--", program, *[0.02, program] * 20, 0.02)

    assert_samples(run.folded.ending("work").total, 21 * 0.02, RATE)
    # The program, the vDSO, the kernel, and the profiler and its libc until the first exec.
    assert 1 <= run.stats["files_parsed"] <= 5
