"""Exact stacks through code that has no unwind tables."""

import glob
import subprocess

import pytest

from harness.programs import BUILD, WORKLOAD_SOURCES, compile_program, output_of
from harness.unwinding import (NO_FRAME_POINTERS, RATE, SECONDS, START, assert_exact, assert_whole,
                               matching)

BARE = ["unwinding/bare.c", WORKLOAD_SOURCES / "unwinding/bare_frames.S"]
NESTED = "main;nested;bare_frame;second;bare_realigned;third;bare_switch;assembly;bare_leaf"
NO_TABLES = [*NO_FRAME_POINTERS, "-fno-asynchronous-unwind-tables"]


@pytest.mark.parametrize("suffix, pattern", [
    ("", "/lib/x86_64-linux-gnu/libc.so.6"),
    ("", "/usr/lib/x86_64-linux-gnu/libstdc++.so.6"),
    ("", "/usr/bin/python3"),
    pytest.param("", "/usr/lib/gcc/x86_64-linux-gnu/*/cc1", marks=pytest.mark.long),
    ("-arm64", f"{BUILD}/sysroot-arm64/lib/aarch64-linux-gnu/libc.so.6"),
    ("-arm64", f"{BUILD}/sysroot-arm64/usr/lib/aarch64-linux-gnu/libstdc++.so.6"),
    ("-arm64", f"{BUILD}/roots/arm64/usr/bin/python3.11"),
], ids=lambda value: value.rsplit("/")[-1])
def test_derived_rules_are_those_of_the_compiler(suffix, pattern):
    figures = output_of(BUILD / f"tests/oracle/compare_rules{suffix}", glob.glob(pattern)[0])
    described, with_rule, agreeing, _ = map(int, figures.split())
    assert described > 900_000
    assert with_rule >= 0.99 * described
    assert agreeing >= 0.999 * with_rule


@pytest.mark.parametrize("flags", [[], NO_FRAME_POINTERS, NO_TABLES],
                         ids=["frame_pointers", "tables", "neither"])
def test_assembly_without_tables_skips_no_caller(flags, record, build):
    run = record(build("bare", *BARE, *flags), "nested", SECONDS)
    assert_exact(run, "bare_leaf", f"{START};{NESTED}")
    assert_whole(run)


@pytest.mark.parametrize("linking", ["-static", "-pie"])
def test_a_program_on_musl_is_exact(linking, record, tmp_path):
    program = compile_program(tmp_path / "calls", "unwinding/libc_calls.c", *NO_FRAME_POINTERS,
                              linking, compiler=["musl-gcc"])
    run = record(program, 2 * SECONDS)
    # The shared library has no names for its inner functions.
    work = "(_start(;[^;]+){1,3};main|[^;]+;[^;]+);work"
    threading = "pthread_create(;[^;]+)?"
    assert_exact(run, "memcpy", f"{work};(copy|(print|sort)(;[^;]+)+|{threading});memcpy",
                 at_least=20)
    assert_exact(run, "compare", f"{work};sort(;[^;]+)+;compare", at_least=5)
    assert_exact(run, "snprintf", f"{work};print;snprintf", at_least=20)
    assert_exact(run, "handler", f"{work};signal_self;raise(;[^;]+){{2}};handler", at_least=20)
    assert_whole(run)


def test_a_files_rules_are_derived_once_a_sample_needs_them(record, build, tmp_path):
    program = build("bare", *BARE, *NO_FRAME_POINTERS, "-DFILLER=4096")
    record(program, "context", SECONDS)
    assert not list(tmp_path.rglob("*.derived"))
    run = record(program, "nested", 1.5)
    assert_exact(run, "bare_leaf", f"{START};{NESTED}")
    assert run.stats["unwound_in_kernel"] >= 0.5 * run.stats["user_stacks"]
    assert len(list(tmp_path.rglob("*.derived"))) == 1


@pytest.mark.parametrize("section, is_doubted", [(".text", True), (".text.cold", False)])
def test_a_large_part_with_one_rule_is_doubted_unless_bolt_split_it_off(section, is_doubted, record,
                                                                        build, tmp_path):
    (tmp_path / "part.s").write_text(f"""
        .section .note.GNU-stack, ""
        .section {section}, "ax"
        .globl main
        main: .cfi_startproc
        .cfi_def_cfa_offset 16
        push %rax; mov $1 << 28, %eax
        1: dec %eax; jnz 1b
        pop %rcx; ret
        .skip 8192, 0x90
        .cfi_endproc
    """)
    run = record(build("part", tmp_path / "part.s", "-Wl,--unique=.text.cold"))
    assert_exact(run, "main", f"{START};main", at_least=10)
    assert bool(list(tmp_path.rglob("*.derived"))) == is_doubted


@pytest.mark.parametrize("seconds", [0.02, 1], ids=["in_userspace", "in_the_kernel"])
def test_a_derived_step_to_where_nothing_has_called_is_refused(seconds, record, build):
    run = record(build("bare", *BARE, *NO_TABLES), "uncalled", seconds)
    assert_exact(run, "leaf", r"\[incomplete\];leaf", at_least=seconds * RATE / 3)
    refused = run.stats["incomplete_by_cause"]["bad_return_address"]
    assert refused >= run.folded.through("leaf").total


def test_more_than_32_mib_of_code_without_tables_gets_no_rules(record, build):
    program = build("bare", *BARE, *NO_FRAME_POINTERS, f"-DFILLER={32 << 20}")
    assert_exact(record(program, "nested", SECONDS), "bare_leaf", r"\[incomplete\];bare_leaf")


def test_rules_come_from_the_debug_file_where_none_can_be_derived(record, build, host, tmp_path):
    """This CFI is right, but the frame is made by a loop."""
    source = tmp_path / "looped.S"
    source.write_text("""
        .cfi_sections .debug_frame
        .globl bare_frame; .type bare_frame, @function
        bare_frame: .cfi_startproc
            mov $3, %ecx
        1:  push %rsp; loop 1b; .cfi_def_cfa_offset 32
            call *%rdi
            add $24, %rsp; .cfi_def_cfa_offset 8
            ret; .cfi_endproc; .size bare_frame, . - bare_frame
        .section .note.GNU-stack, "", @progbits
    """)
    program = build("bare", BARE[0], source, BARE[1], *NO_FRAME_POINTERS, "-Wl,-z,muldefs")
    debug_file = tmp_path / "elsewhere"
    host.run("objcopy", "--only-keep-debug", program, debug_file)
    host.run("objcopy", "--strip-debug", program)
    assert_exact(record(program, "nested", SECONDS), "bare_leaf",
                 r"\[incomplete\];" + NESTED.removeprefix("main;nested;"))
    host.run("objcopy", f"--add-gnu-debuglink={debug_file}", program)
    assert_exact(record(program, "nested", SECONDS), "bare_leaf", f"{START};{NESTED}")


def test_the_assembly_of_zstd_is_whole(record, host, tmp_path):
    packed = tmp_path / "packed.zst"
    host.run("zstd", "-q", "-1", "/usr/bin/python3.11", "-o", packed)
    run = record("zstd", "-qt", *[packed] * 20)
    assert run.stats["user_stacks"] > 100
    assert_whole(run)


def test_the_subroutines_of_luajits_interpreter_have_their_callers(record):
    """One rule covers all of it, and is wrong in those, such as that for %."""
    script = "local s = 0 while os.clock() < 0.3 do for i = 1, 1e5 do s = (s + i) % 7.5 end end"
    run = record("luajit", "-joff", "-e", script, stdout=subprocess.DEVNULL)
    assert matching(run.folded, f"{START};main;.+").total >= 0.95 * run.folded.total
    assert_whole(run)
