"""The walker at every instruction of real programs, against the callers that a tracer has seen."""

import collections

import pytest

from harness.programs import WORKLOAD_SOURCES, compile_program, symbol_range
from harness.replay import replay

SHAPES = ["unwinding/shapes.c", WORKLOAD_SOURCES / "unwinding/odd_frames.S", "-fomit-frame-pointer",
          "-fno-builtin"]
STEPS = 40_000  # A static program reaches main() in half as many.
# Never used up, so the steps alone end a recording, whatever a step costs. tests/wide has exits.
SECONDS = 3600


def verdicts(walks):
    return collections.Counter(walk.verdict for walk in walks)


def inside(walks, program, function):
    offsets = symbol_range(program, function)
    return [walk for walk in walks if walk.file == program.name and walk.offset in offsets]


def assert_nothing_is_wrong(walks):
    assert [walk for walk in walks if walk.verdict not in ("exact", "incomplete")] == []


@pytest.mark.parametrize("shape, function", [
    ("tiny_calls", "tiny_inner"), ("realigned", "leaf"), ("generated", "leaf"),
    ("computed", "leaf"), ("in_register", "leaf"), ("clock_calls", "clock_calls"),
])
def test_every_instruction_of_a_shape_has_its_true_callers(build, shape, function):
    program = build("shapes", *SHAPES, "-static-pie")
    walks = replay(program, shape, SECONDS, steps=STEPS)

    assert_nothing_is_wrong(walks)
    assert set(verdicts(inside(walks, program, function))) == {"exact"}
    assert verdicts(walks)["exact"] >= 0.995 * len(walks)


def test_code_without_rules_cuts_a_stack_but_gives_no_wrong_frame(build):
    program = build("shapes", *SHAPES, "-static-pie")
    walks = replay(program, "undescribed", SECONDS, steps=STEPS)

    assert_nothing_is_wrong(walks)
    assert set(verdicts(inside(walks, program, "leaf"))) == {"incomplete"}


def test_the_dynamic_linker_and_lazy_binding_have_their_true_callers(build):
    program = build("shapes", *SHAPES, "-Wl,-z,lazy")
    walks = replay(program, "sorted", SECONDS, steps=5 * STEPS)

    assert_nothing_is_wrong(walks)
    assert inside(walks, program, "sorted")
    assert set(verdicts(walk for walk in walks if walk.file != program.name)) == {"exact"}


@pytest.mark.long
@pytest.mark.parametrize("level", ["-O0", "-O2", "-Os"])
def test_derived_rules_give_every_instruction_of_musl_its_true_callers(tmp_path, level):
    program = compile_program(tmp_path / "calls", "unwinding/libc_calls.c", level,
                              "-fomit-frame-pointer", "-fno-asynchronous-unwind-tables", "-static",
                              "-s", compiler=["musl-gcc"])
    walks = replay(program, SECONDS, steps=STEPS // 4)

    assert len(walks) > 500
    assert set(verdicts(walks)) == {"exact"}
