from checks import arm64_frames, core, cycles
from checks.suite import Suite


class TestArm64(core.Checks, arm64_frames.Checks, cycles.Checks, Suite):
    kernel = "6.1-arm64"
