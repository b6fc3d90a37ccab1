"""The frames that are hard to walk on arm64, built with signed return addresses and no records."""

import pytest

from checks.core import START, TRAMPOLINE, assert_exact
from harness.programs import WORKLOAD_SOURCES, compile_program

TO_LEAF = {
    "realigned": "realigned;with_alloca;leaf",
    "signalled": f"signalled;trap;{TRAMPOLINE};handler;leaf",
    "computed": "computed;computed_cfa;leaf",
    "in_register": "in_register;cfa_in_register;spoil_register;leaf",
}
SHAPES = [*TO_LEAF, "tiny_calls", "library_calls", "clock_calls", "vforked", "undescribed"]

SCENARIOS = {
    "signed": f"""
        record signed -F 4999 -U -- sh -ec '
            for shape in {" ".join(SHAPES)}; do signed $shape 0.04; done'
    """,
    "generated": "record generated -F 499 -U -- framed generated 0.05",
    "by_records": "record by_records -F 499 -U --unwind fp -- framed realigned 0.05",
    # These come at each function's first instruction, and within the dynamic linker's binding.
    "faults": "record faults -e page-faults -U -- sh -ec 'signed threaded 0; signed forked 0'",
}


def files(suite, folder):
    def build(name, *flags):
        return compile_program(
            folder / name, "unwinding/shapes.c", WORKLOAD_SOURCES / "unwinding/odd_frames.S",
            "-fno-builtin", "-mbranch-protection=pac-ret+leaf", *flags,
            compiler=suite.machine.compiler)

    return [build("signed", "-fomit-frame-pointer"), build("framed")]


class Checks:
    def test_each_shape_is_exact(self, recordings):
        folded = recordings["signed"].folded.through("leaf")
        assert_exact(folded.where(lambda stack: "without_rules" not in stack),
                     *(f"{START};{calls}" for calls in TO_LEAF.values()))

    def test_prologues_and_epilogues_keep_their_callers(self, recordings):
        folded = recordings["signed"].folded
        assert_exact(folded.through("tiny_outer"), f"{START};tiny_calls;tiny_outer")
        assert_exact(folded.through("tiny_inner"), f"{START};tiny_calls;tiny_outer;tiny_inner")

    @pytest.mark.parametrize("leaf, callers", [
        ("labs@plt", "library_calls"),
        ("labs", "library_calls"),
        ("__kernel_clock_gettime", ".+;clock_gettime"),
        ("vfork", "vforked"),
    ])
    def test_a_leaf_without_a_frame_has_its_caller(self, recordings, leaf, callers):
        folded = recordings["signed"].folded.under("signed").through(leaf)
        assert_exact(folded.where(lambda stack: "without_rules" not in stack),
                     f"{START};{callers};{leaf}")

    def test_only_code_without_rules_or_a_record_is_incomplete(self, recordings):
        folded = recordings["signed"].folded.under("signed")
        assert_exact(folded.through("without_rules"), r"\[incomplete\];without_rules")
        # In the midst of an exec there may be no frame at all.
        assert folded.where(lambda stack: "[incomplete]" in stack[:-1]).total \
            == folded.through("without_rules").total

    def test_a_record_leads_from_generated_code_back_to_the_tables(self, recordings):
        assert_exact(recordings["generated"].folded.through("leaf"),
                     f"{START};generated;[^;]+;leaf")

    def test_records_alone_lead_to_the_entry_point(self, recordings):
        assert_exact(recordings["by_records"].folded.ending("leaf"),
                     f"{START};realigned;with_alloca;leaf")

    def test_no_frame_is_made_up_as_a_program_starts(self, recordings):
        folded = recordings["faults"].folded.under("signed")
        assert folded.through("_start").total > 5
        assert not folded.where(lambda stack: "_start" in stack[2:] or "[incomplete]" in stack
                                or any(a == b for a, b in zip(stack[1:], stack[2:])))
