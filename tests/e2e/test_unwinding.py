"""Whole and exact stacks, of code that keeps no frame pointers."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness.programs import WORKLOAD_SOURCES, compile_program, output_of, symbol_range, workload
from harness.sandbox import status_field, wait_until
from harness.tolerance import assert_samples
from harness.unwinding import (ANY_CALLS, LIBC, NO_FRAME_POINTERS, RATE, SECONDS, START,
                               THREAD_START, assert_exact, assert_whole, matching)

SHAPES = ["unwinding/shapes.c", WORKLOAD_SOURCES / "unwinding/odd_frames.S", *NO_FRAME_POINTERS]


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("unwinding") / "shapes", *SHAPES)


@pytest.fixture
def recursion(build):
    return build("recursion", "recursion.c", *NO_FRAME_POINTERS)


def stop_in_read(process):
    process.send_signal(signal.SIGCONT)
    wait_until(lambda: status_field(process.pid, "State")[0] != "T", "it to go on")
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: status_field(process.pid, "State")[0] == "T", "it to stop")
    return Path(f"/proc/{process.pid}/syscall").read_text().startswith("0 ")


def frames_by_eu_stack(host, pid, program):
    """Root first: None in a library, else the function's name, or its addresses if it has none."""
    extents = [range(int(start, 16), int(end, 16)) for start, end in re.findall(
        r" pc=(\w+)\.\.(\w+)", output_of("readelf", "-wN", "--debug-dump=frames", program))]
    is_relocated = "DYN" in output_of("readelf", "--file-header", program)
    listing = host.run("eu-stack", "--module", "--build-id", "-n", 0, "-p", pid)
    frames = []
    for name, module, base, offset in re.findall(r"^#\d+ +\w+ (\S*) *- (\S+)\n.*@(\w+)\+(\w+)",
                                                 listing, re.M):
        address = int(offset, 16) + (0 if is_relocated else int(base, 16))
        if Path(module).name != program.name:
            frames.append(None)
        else:
            frames.append(name or next(extent for extent in extents if address in extent))
    return frames[::-1]


def is_same_stack(stack, expected):
    """A library's frame may stand for several, since its inlined functions may be known."""
    if not stack or not expected:
        return not stack and not expected
    if expected[0] is None:
        return any(is_same_stack(stack[count:], expected[1:]) for count in (1, 2))
    address = re.search(r"\+(0x\w+)$", stack[0])
    same = (stack[0] == expected[0] if isinstance(expected[0], str)
            else address and int(address[1], 16) in expected[0])
    return same and is_same_stack(stack[1:], expected[1:])


@pytest.mark.parametrize("command", [
    ["/usr/bin/dd", "if=/dev/zero", "of=/dev/null", "bs=16M"],
    ["/usr/bin/perl", "-e", "open Z, '/dev/zero'; @a = sort { sysread Z, $_, 1<<24 while 1 } 1, 2"],
    ["/usr/bin/python3", "-c", "z, b = open('/dev/zero', 'rb'), bytearray(1 << 24)\n"
                               "sorted([0], key=lambda _: all(iter(lambda: z.readinto(b), 0)))"],
], ids=lambda command: Path(command[0]).name)
def test_a_debian_program_has_the_stack_that_eu_stack_finds(command, host, profiler):
    """Each spends nearly all its time in one read()."""
    process = host.start(*command)
    wait_until(lambda: int(Path(f"/proc/{process.pid}/io").read_text().split()[1]) > 1 << 26,
               "it to read")
    run = profiler.record("-U", "--frames", "native", "-p", process.pid, "-d", 0.3, rate=RATE)
    wait_until(lambda: stop_in_read(process), "it to stop in read()")
    expected = frames_by_eu_stack(host, process.pid, Path(command[0]).resolve())
    same = run.folded.where(lambda stack: is_same_stack(stack[1:], expected))
    assert same.total >= 0.95 * run.folded.total > 0, expected


def test_deep_recursion_is_exact_from_the_first_sample(record, recursion):
    run = record(recursion, 400, SECONDS)
    assert_exact(run, "bottom", START + ";main(;descend){400};bottom")
    assert_samples(run.folded.through("bottom").total, SECONDS, RATE)


@pytest.mark.parametrize("options, depth", [([], 512), (["--max-depth", 20], 20)])
def test_a_deeper_stack_keeps_its_leaf_and_is_marked(options, depth, record, recursion):
    run = record(recursion, 600, SECONDS, options=options)
    stacks = run.folded.ending("bottom")
    assert set(stacks) == {("recursion", "[truncated]", *["descend"] * (depth - 1), "bottom")}
    assert run.stats["incomplete_by_cause"]["depth_limit"] >= stacks.total


def test_max_depth_can_be_raised(record, recursion):
    run = record(recursion, 600, SECONDS, options=["--max-depth", 700])
    assert_exact(run, "bottom", START + ";main(;descend){600};bottom")


@pytest.mark.parametrize("shape, pattern", [
    ("realigned", START + ";main;realigned;with_alloca;leaf"),
    ("signalled", START + rf";main;signalled;trap;({LIBC}|__restore_rt);handler;leaf"),
    ("threaded", THREAD_START + ";thread_main;leaf"),
    ("forked", START + ";main;forked;leaf"),
    ("generated", START + ";main;generated;[^;]+;leaf"),
], ids=lambda value: value if value.isalpha() else "")
def test_the_stack_is_exact(shape, pattern, record, shapes):
    run = record(shapes, shape, SECONDS)
    assert_exact(run, "leaf", pattern)
    assert_whole(run)


@pytest.mark.parametrize("shape, calls", [("computed", "computed_cfa"),
                                          ("in_register", "cfa_in_register;spoil_register")])
def test_userspace_applies_a_rule_that_no_row_can_hold(shape, calls, record, shapes):
    run = record(shapes, shape, SECONDS)
    assert_exact(run, "leaf", f"{START};main;{shape};{calls};leaf")
    assert run.stats["unwound_in_user"] >= run.folded.through("leaf").total


def test_a_sample_in_the_kernel_has_its_user_stack(profiler, build):
    program = build("user_kernel", "user_kernel.c", *NO_FRAME_POINTERS)
    run = profiler.record("--annotations", "--", program, 2 * SECONDS, rate=RATE)
    assert_exact(run, "in_kernel", START + ";main;in_kernel")
    assert run.folded.through("in_kernel").through("vfs_read_[k]").total >= SECONDS * RATE / 2
    assert_whole(run)


@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_prologues_and_epilogues_keep_their_callers(flag, record, build):
    run = record(build("shapes", *SHAPES, flag), "tiny_calls", SECONDS)
    assert_exact(run, "tiny_outer", START + ";main;tiny_calls;tiny_outer", at_least=50)
    assert_exact(run, "tiny_inner", START + ";main;tiny_calls;tiny_outer;tiny_inner", at_least=50)
    assert_whole(run)


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
@pytest.mark.parametrize("binding", ["once", "each_time"])
def test_plt_stubs_and_lazy_binding_keep_their_callers(linker, binding, record, build):
    program = build("shapes", *SHAPES, f"-fuse-ld={linker}", "-Wl,-z,lazy")
    lazy = binding == "each_time"
    run = record("env", *["LD_BIND_NOT=1"] * lazy, program, "library_calls", 2 * SECONDS)
    assert_exact(run, "main", START + ";main")
    callee = r"(ld-linux|_dl_runtime_resolve).*" if lazy else r"(labs.plt|shapes\+0x\w+)"
    assert matching(run.folded, f"{START};main;library_calls;{callee}").total >= 10
    assert run.folded.through("main").total - run.folded.through("library_calls").total <= 3
    assert_whole(run, share=0.995)


def test_the_vdso_keeps_its_callers(record, shapes):
    run = record(shapes, "clock_calls", SECONDS)
    below_libc = matching(run.folded, START + ";main;clock_calls;[^;]*clock_gettime;.+")
    assert below_libc.total >= run.folded.total / 2
    assert_whole(run)


def test_vfork_keeps_its_callers(record, shapes):
    run = record(shapes, "vforked", SECONDS)
    assert matching(run.folded, START + r";main;vforked;\w*vfork").total >= 50
    assert_whole(run)


@pytest.mark.parametrize("flags", [["-g1", "-fno-asynchronous-unwind-tables"],
                                   ["-Wl,--no-eh-frame-hdr"]], ids=["debug_frame", "no_header"])
def test_rules_are_found_in_other_places(flags, record, build):
    program = build("recursion", "recursion.c", *NO_FRAME_POINTERS, *flags)
    assert_exact(record(program, 5, SECONDS), "bottom", START + ";main(;descend){5};bottom")


def test_rules_are_found_without_section_headers(record, recursion):
    functions = [symbol_range(recursion, name) for name in ("_start", "main", "descend", "bottom")]
    with open(recursion, "r+b") as file:
        os.pwrite(file.fileno(), bytes(8), 0x28)  # e_shoff
        os.pwrite(file.fileno(), bytes(4), 0x3c)  # e_shnum and e_shstrndx
    run = record(recursion, 5, SECONDS)
    start, main, descend, bottom = functions
    expected = [start, None, None, main, *[descend] * 5, bottom]
    same = run.folded.where(lambda stack: is_same_stack(stack[1:], expected))
    assert same.total >= 0.9 * run.folded.total
    assert_whole(run)


def test_code_without_rules_or_frame_pointers_is_marked_and_blamed(record, shapes):
    run = record(shapes, "undescribed", SECONDS, options=["-v"])
    assert_exact(run, "leaf", r"\[incomplete\];without_rules;leaf")
    samples = run.folded.through("without_rules").total
    assert run.stats["incomplete_by_cause"]["no_unwind_info"] >= samples
    worst = run.stats["incomplete_by_file"][0]
    assert (worst["file"], worst["cause"]) == (str(shapes), "no_unwind_info")
    assert worst["samples"] >= samples
    assert f"walks ended in {shapes}: no unwind information" in run.stderr


def test_a_library_does_not_get_the_rules_of_the_last_one_at_its_address(record, build):
    arguments = []
    for name, size in [("small", 256), ("large", 1024)]:
        arguments += [build(f"{name}.so", "unwinding/framed_plugin.c", *NO_FRAME_POINTERS,
                            "-shared", "-fPIC", f"-DWORK={name}", f"-DFRAME_SIZE={size}"), name]
    run = record(build("plugins", "plugins.c", *NO_FRAME_POINTERS), SECONDS / 2, *arguments * 3)
    for name in ("small", "large"):
        assert_exact(run, name, f"{START};main;call_plugin;{name}")
        # The two take turns, so a host that withholds ticks does so from both.
        assert run.folded.through(name).total > run.folded.total / 3
    assert_whole(run)


def test_short_processes_are_whole_from_their_first_sample(record, shapes):
    run = record("sh", "-c", f"for i in $(seq 25); do {shapes} leaf 0.02; done")
    assert_exact(run, "leaf", START + ";main;leaf")
    # On a busy host, a guest's fresh processes get as few as half of their ticks at this rate.
    assert_samples(run.folded.through("leaf").total, 25 * 0.02, RATE, slack=0.3)
    assert_whole(run, share=0.98)


def test_a_goroutine_is_whole_with_and_without_symbols(record, host, tmp_path):
    program, stripped = tmp_path / "nested", tmp_path / "stripped"
    host.run("env", f"GOCACHE={tmp_path / 'go'}", "go", "build", "-o", program,
             WORKLOAD_SOURCES / "unwinding/nested.go")
    host.run("strip", "-o", stripped, program)
    names = ["runtime.goexit.abi0", "main.main.func1", "main.outer", "main.inner"]
    extents = [symbol_range(program, name) for name in names]
    named = r"runtime\.goexit[^;]*;" + re.escape(";".join(names[1:]))

    run = record(program)
    assert_exact(run, "main.inner", named, at_least=run.folded.total / 2)
    assert_whole(run)
    # Until the table is there, a sample copies the goroutine's stack, but not the heap above it.
    assert 0 < run.stats["unwound_in_user"]
    assert run.stats["buffer_bytes"] < 32 * 1024 * run.stats["samples_sent"]

    run = record(stripped)
    by_address = run.folded.where(lambda stack: is_same_stack(stack[1:5], extents))
    assert by_address.total + matching(run.folded, named + ANY_CALLS).total >= run.folded.total / 2
    assert_whole(run)


@pytest.mark.parametrize("algorithm", [["sha512"], ["-evp", "aes-128-gcm"], ["-evp", "aes-128-xts"],
                                       ["rsa2048"]], ids=lambda words: words[-1])
def test_the_assembly_of_openssl_is_whole(algorithm, record):
    run = record("openssl", "speed", "-elapsed", "-seconds", 1, "-bytes", 4096, *algorithm,
                 stdout=subprocess.DEVNULL)
    entered = matching(run.folded, rf"(_start|openssl\+0x\w+);_*libc_start\w+{ANY_CALLS}")
    # Its start takes the same CPU time however little a busy machine leaves for the rest.
    loading = matching(run.folded, rf"(_start|_dl_start_user);_dl_\w+{ANY_CALLS}")
    assert entered.total >= 0.98 * (run.stats["user_stacks"] - loading.total) > loading.total
    assert_whole(run)


def test_a_steady_program_is_unwound_in_the_kernel(record, recursion):
    run = record(recursion, 30, 3)
    assert run.stats["unwound_in_kernel"] >= 0.95 * run.stats["user_stacks"]
    assert_whole(run)


def test_unwind_fp_follows_frame_pointers_and_nothing_else(record, recursion):
    options = ["--unwind", "fp"]
    run = record(workload("recursion"), 5, SECONDS, options=options)
    [stack] = run.folded.ending("bottom")
    assert stack[-7:] == ("main", *["descend"] * 5, "bottom")
    run = record(recursion, 5, SECONDS, options=options)
    assert set(run.folded.ending("bottom")) == {("recursion", "[incomplete]", "bottom")}
