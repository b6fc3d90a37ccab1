from checks import arm64_frames, core, cycles, derived, instructions
from checks.suite import Suite, counting_instructions


class TestCore(core.Checks, cycles.Checks, Suite):
    kernel = "6.1-arm64"


class TestEveryInstruction(arm64_frames.Checks, derived.Checks, instructions.Checks, Suite):
    kernel, emulator = "6.1-arm64", counting_instructions(0)
