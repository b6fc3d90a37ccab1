"""On arm64: code without tables or records, fibers, large frames, and musl."""

import pytest

from checks.core import START, assert_exact
from harness.programs import BUILD, WORKLOAD_SOURCES, compile_program

MUSL = BUILD / "roots/arm64/usr"
FIBERS = ["context", "null_fiber", "ended_fiber"]
JIT_SHAPES = ["returning", "calling", "dispatched"]

SCENARIOS = {
    "derived": f"""
        record derived -F 499 -U -- sh -ec '
            for shape in nested large {" ".join(FIBERS)}; do bare $shape 0.03; done'
    """,
    **{shape: f"record {shape} -F 499 -U -- frameless {shape} 0.1" for shape in JIT_SHAPES},
    "musl": "record musl -F 999 -U -- on_musl 0.05",
}


def files(suite, folder):
    def build(name, source, *flags):
        return compile_program(folder / name, f"unwinding/{source}", "-fno-builtin",
                               "-fomit-frame-pointer", *flags, compiler=suite.machine.compiler)

    musl = MUSL / "lib/aarch64-linux-musl"
    return [
        build("bare", "bare.c", WORKLOAD_SOURCES / "unwinding/bare_frames.S",
              "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"),
        build("frameless", "frameless_jit.c"),
        build("on_musl", "libc_calls.c", "-static", "-nostdlibinc", "-nostdlib",
              f"-isystem{MUSL}/include/aarch64-linux-musl", musl / "crt1.o", musl / "libc.a",
              "-lgcc"),
    ]


class Checks:
    def test_derived_rules_skip_no_caller(self, recordings):
        assert_exact(recordings["derived"].folded.through("bare_leaf"),
                     f"{START};nested;bare_frame;second;bare_realigned;third;bare_switch;assembly",
                     f"{START};large;with_large_frame;bare_leaf")

    def test_a_fiber_is_whole_at_its_first_function(self, recordings):
        assert_exact(recordings["derived"].folded.through("leaf"), "fiber;leaf")

    @pytest.mark.parametrize("shape", JIT_SHAPES)
    def test_the_callers_of_generated_code_are_recovered(self, recordings, shape):
        generated = recordings[shape].folded.through("[unknown]")
        found = generated.where(lambda stack: "[incomplete]" not in stack)
        assert_exact(found, rf"{START};run;enter;\[unknown\]")
        assert found.total > 0.6 * generated.total

    def test_a_program_on_musl_is_whole(self, recordings):
        folded = recordings["musl"].folded.under("on_musl")
        assert folded.through("[incomplete]").total <= 0.02 * folded.total
        assert_exact(folded.through("print"), ".*main;work;print", "[^;]*clone;start;work;print")
