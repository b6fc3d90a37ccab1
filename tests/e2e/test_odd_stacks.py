"""Large frames, fibers, switches of stacks, and 32-bit code."""

import pytest

from harness.programs import WORKLOAD_SOURCES, compile_program
from harness.unwinding import (NO_FRAME_POINTERS, RATE, SECONDS, START, THREAD_START, assert_exact,
                               assert_whole, matching)

BARE = ["unwinding/bare.c", WORKLOAD_SOURCES / "unwinding/bare_frames.S", *NO_FRAME_POINTERS]
LARGE = f"{START};main;large;with_large_frame;bare_leaf"
LARGEST_FRAME = 8 << 20


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("odd") / "bare", *BARE)


def with_large_stack(*command):
    return ["prlimit", f"--stack={4 * LARGEST_FRAME}", *command]


@pytest.mark.parametrize("size", [270_000, 1 << 20, LARGEST_FRAME - 4096])
def test_a_large_frame_is_exact_from_the_first_sample(size, record, build):
    program = build("bare", *BARE, f"-DLARGE_FRAME={size}")
    run = record(*with_large_stack(program, "large", 3 * SECONDS), rate=499)
    assert_exact(run, "bare_leaf", LARGE, at_least=100)


def test_a_frame_too_large_for_a_row_is_left_to_userspace(record, build):
    program = build("bare", *BARE, f"-DLARGE_FRAME={LARGEST_FRAME + 4096}")
    run = record(*with_large_stack(program, "large", 3 * SECONDS), rate=499)
    assert run.folded.through("bare_leaf").total > 100
    assert run.stats["unwound_in_user"] >= run.folded.through("bare_leaf").total
    assert not run.folded.through("bare_leaf").where(lambda stack: "with_large_frame" not in stack)


@pytest.mark.parametrize("tables", ["-fasynchronous-unwind-tables",
                                    "-fno-asynchronous-unwind-tables"])
def test_a_frame_that_is_being_probed_has_its_callers(tables, record, build):
    program = build("bare", *BARE, "-fstack-clash-protection", tables)
    run = record(program, "probed", 3 * SECONDS, rate=499)
    assert_exact(run, "with_large_frame", f"{START};main;probed;with_large_frame", at_least=100)


@pytest.mark.parametrize("shape", ["context", "null_fiber", "ended_fiber"])
def test_a_fiber_is_whole_at_its_first_function(shape, record, bare):
    run = record(bare, shape, SECONDS)
    assert_exact(run, "leaf", "fiber;leaf")


def test_a_switch_of_stacks_that_is_marked_as_a_signal_frame_is_followed(record, bare):
    run = record(bare, "switched", 1)
    whole = matching(run.folded, f"{THREAD_START};switching;on_other_stack;leaf.*")
    # Until the kernel has the tables, only the stack that the thread runs on is copied.
    early = matching(run.folded, r"\[incomplete\];(([^;]+;)?switching;)?on_other_stack;leaf.*")
    assert whole.total + early.total == run.folded.through("leaf").total
    assert early.total <= run.stats["unwound_in_user"] and whole.total > RATE / 4


def test_a_32_bit_program_is_walked_by_its_tables(record, build):
    run = record(build("recursion", "recursion.c", *NO_FRAME_POINTERS, "-m32"), 5, SECONDS)
    assert_exact(run, "bottom", START + ";main(;descend){5};bottom")
    assert_whole(run)


def test_32_bit_threads_system_calls_and_signals_have_their_callers(record, build):
    run = record(build("calls", "unwinding/libc_calls.c", *NO_FRAME_POINTERS, "-m32"), SECONDS)
    work = f"({START};main|{THREAD_START});work"
    assert_exact(run, "sort", f"{work};sort", at_least=10)
    assert_exact(run, "handler", f"{work};signal_self;raise(;[^;]+)+;handler", at_least=5)


def test_growing_a_stack_belongs_to_its_goroutine(record, host, tmp_path):
    program = tmp_path / "growing"
    host.run("env", f"GOCACHE={tmp_path / 'go'}", "go", "build", "-o", program,
             WORKLOAD_SOURCES / "unwinding/growing.go")
    run = record(program)
    growing = run.folded.through("runtime.copystack").through("runtime.newstack")
    known = matching(growing, r"runtime\.goexit[^;]*;.*main\.grow(;main\.deep)+;"
                              r"runtime\.morestack[^;]*;.*")
    # Userspace has no copy of the goroutine.
    assert known.total >= 0.95 * growing.total - run.stats["unwound_in_user"]
    assert known.total > 50
    assert not matching(growing, r"runtime\.morestack.*")


def test_no_sample_in_exec_has_the_registers_of_the_program_before(profiler):
    run = profiler.record("--", "sh", "-c", "for i in $(seq 1000); do /bin/true; done", rate=9999)
    in_exec = run.folded.through("load_elf_binary")
    assert in_exec.total > 50
    assert not in_exec.through("[incomplete]").where(lambda stack: stack[2].startswith("entry_"))
