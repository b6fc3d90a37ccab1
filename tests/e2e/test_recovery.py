"""The callers of generated code that keeps no frame pointer."""

import subprocess

import pytest

from harness.programs import compile_program
from harness.unwinding import NO_FRAME_POINTERS, SECONDS, START, assert_whole, matching

CODE = r"\[unknown\]"
SHAPES = {"returning": CODE, "calling": f"{CODE}(;callback)?", "dispatched": CODE}


@pytest.fixture(scope="module")
def jit(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("recovery") / "jit",
                           "unwinding/frameless_jit.c", *NO_FRAME_POINTERS)


def sort_out(run, leaves):
    """Of the samples in generated code: those with their true callers, with none, and in all."""
    generated = run.folded.through("[unknown]")
    return (matching(generated, f"{START};main;run;enter;{leaves}").total,
            matching(generated, rf"\[incomplete\];{leaves}").total, generated.total)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seconds, least", [(1, 1000), pytest.param(12, 30_000,
                                                                    marks=pytest.mark.long)])
def test_callers_are_recovered_and_no_stale_one_passes_for_them(shape, seconds, least, record, jit):
    run = record(jit, shape, seconds)
    true, none, total = sort_out(run, SHAPES[shape])
    assert true + none == total >= least
    # A quarter of the dispatched code has return addresses in its frame.
    assert true >= (0.7 if shape == "dispatched" else 0.9) * total
    # At the first and the last instruction of a function, the kernel finds the caller.
    assert 0.95 * true <= run.stats["recovered_stacks"] <= total


def test_a_frame_pointer_that_the_caller_has_left_does_not_skip_that(record, build):
    run = record(build("jit", "unwinding/frameless_jit.c"), "untouched", 1)
    true, none, total = sort_out(run, CODE)
    # A walk that is handed over for want of a table has no code to look at.
    early = matching(run.folded, f"{START};main;run;{CODE}").total
    assert true + none + early == total and true >= 0.8 * total > 0


@pytest.mark.parametrize("shape", ["far", "stale"])
def test_code_whose_return_is_beyond_4_kib_gets_no_callers(shape, record, jit):
    run = record(jit, shape, 2 * SECONDS)
    true, none, total = sort_out(run, CODE)
    briefly = run.folded.through("dispatch_deeper").through("[unknown]").total
    assert true + none + briefly == total and none >= 0.98 * total > 0


def test_the_traces_of_luajit_are_whole(record):
    script = "local s = 0 while os.clock() < 0.5 do for i = 1, 1e6 do s = (s + i) % 7 end end"
    run = record("luajit", "-e", script)
    traces = run.folded.ending("[unknown]").where(lambda stack: "[incomplete]" not in stack)
    [stack] = traces
    assert stack[-2] == "lua_pcall" and "main" in stack
    assert run.stats["recovered_stacks"] >= traces.total >= 0.9 * run.folded.total


def test_the_code_of_a_regular_expression_is_whole(record, tmp_path):
    text = tmp_path / "text"
    text.write_text("the quick brown fox jumps over the lazy dog, again and again\n" * 100_000)
    run = record("grep", "-cP", r"(\w+ )+dog, (\w+) and \2$", *[text] * 10,
                 stdout=subprocess.PIPE)
    assert run.stats["recovered_stacks"] >= 0.9 * run.folded.ending("[unknown]").total > 50
    assert_whole(run, share=0.9)
