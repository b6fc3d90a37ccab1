"""Text that has moved to anonymous memory is still its file's, and other code there is not."""

import re

import pytest

from harness.profiler import RATE
from harness.programs import compile_program
from harness.tolerance import assert_samples

SECONDS = 0.1
SOURCE = "generated/moves_text.c"


def build_both(folder, *flags):
    flags = ("-g", "-fomit-frame-pointer", *flags)
    return (compile_program(folder / "moves", SOURCE, *flags),
            compile_program(folder / "libmoves.so", SOURCE, "-DLIBRARY", "-shared", "-fPIC",
                            *flags))


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return build_both(tmp_path_factory.mktemp("moves"))


def whole_work(folded):
    return folded.through("_start").ending("main", "run", "work", "inner")


def attach(profiler, host, cache, command, *options):
    target = host.start_gated(*command)
    run = profiler.attach(*options, "--children", "-p", target.pid, env=cache)
    target.finish()
    return run.wait()


@pytest.mark.parametrize("whose, steps", [("program", "remap gate run"),
                                          ("program", "gate overmap fork run"),
                                          ("library", "gate run remap run")])
def test_moved_text_is_named_and_whole(profiler, host, module_cache, programs, whose, steps):
    run = attach(profiler, host, module_cache, (*programs, whose, SECONDS, *steps.split()))

    assert_samples(whole_work(run.folded).total, SECONDS * steps.count("run"), RATE)


def test_the_kernel_walks_through_it(profiler, host, module_cache, programs):
    run = attach(profiler, host, module_cache,
                 (*programs, "library", SECONDS, "overmap", "gate", *["fork", "run"] * 7))

    assert_samples(whole_work(run.folded).total, 7 * SECONDS, RATE)
    assert run.stats["unwound_in_kernel"] > 0.25 * run.stats["samples"]


@pytest.mark.parametrize("whose, linking", [
    ("program", "-Wl,-z,noseparate-code,-z,max-page-size=0x200000"), ("library", "-fuse-ld=gold")])
def test_other_layouts_give_the_right_lines(profiler, host, module_cache, tmp_path, whose, linking):
    programs = build_both(tmp_path, linking)
    run = attach(profiler, host, module_cache,
                 (*programs, whose, SECONDS, "remap", "gate", "run"), "--lines")

    assert_samples(run.folded.where(lambda stack: re.match(r"inner \(.*moves_text.c:\d+", stack[-1])
                                    and "_start" in stack).total, SECONDS, RATE)


@pytest.mark.parametrize("steps", ["gate overmap run replace run",
                                   "gate remap run dlclose replace run"])
def test_other_code_in_its_place_has_no_name(profiler, host, module_cache, programs, steps):
    run = attach(profiler, host, module_cache, (*programs, "library", SECONDS, *steps.split()))

    assert_samples(whole_work(run.folded).total, SECONDS, RATE)
    assert_samples(run.folded.ending("[unknown]").total, SECONDS, RATE)


def test_a_process_that_keeps_replacing_text_is_not_searched_each_time(profiler, host, module_cache,
                                                                       programs):
    steps = ["gate", "dlclose"] + ["replace", "run"] * 400
    run = attach(profiler, host, module_cache, (*programs, "library", SECONDS / 100, *steps))

    assert not run.folded.through("work")
    assert run.stats["unwound_in_kernel"] > 0.25 * run.stats["samples"]


def test_a_thread_that_slept_in_moved_text_before_the_run_is_whole(profiler, host, module_cache,
                                                                   programs):
    target = host.start_gated(*programs, "program", 0, "remap", "sleep")
    run = profiler.run("--off-cpu", "-f", "-U", "-d", "0.1", "-p", target.pid, env=module_cache)

    assert re.search(r"^moves;_start;.*;main;work;inner;", run.stdout, re.M)
