"""All the checks together. A kernel boots once, and plays every scenario."""

import lzma
import shutil
from pathlib import Path

import pytest

import guest
import kernels
from checks import core, harm, machine, memory_limit, python, restrictions
from checks.recording import ENDINGS, Recording
from harness.programs import PROFILE, workload

# In order: the last ones change the machine for good.
SCENARIOS = (core.SCENARIOS | python.SCENARIOS | machine.SCENARIOS | memory_limit.SCENARIOS
             | harm.SCENARIOS | restrictions.SCENARIOS)


def unpack_module(kernel, name, folder):
    packaged = kernels.module(kernel, name)
    content = packaged.read_bytes()
    module = folder / f"{name}.ko"
    module.write_bytes(lzma.decompress(content) if packaged.suffix == ".xz" else content)
    return module


def script():
    """It prints when each scenario begins, which shows where the time goes, or what failed."""
    return Path(__file__).with_name("prelude.sh").read_text() + "".join(
        f"read now _ </proc/uptime; echo $now {name} | tee /dev/console\n{commands}\n"
        for name, commands in SCENARIOS.items())


class Suite(core.Checks, python.Checks, machine.Checks, memory_limit.Checks, harm.Checks,
            restrictions.Checks):
    kernel: str

    @pytest.fixture(scope="class")
    def recordings(self, tmp_path_factory):
        folder = tmp_path_factory.mktemp("guest")
        result = guest.run(
            self.kernel,
            script(),
            copy=[PROFILE, Path(shutil.which("setpriv")), *core.build_programs(folder),
                  *map(workload, ("split", "spin", "renamed", "triggers", "waits", "low_memory")),
                  *python.FILES,
                  memory_limit.build_bloated(folder), unpack_module(self.kernel, "dummy", folder)],
            fetch=[f"{name}.{ending}" for name in SCENARIOS for ending in ENDINGS],
            cpus=machine.POSSIBLE_CPUS,
            # Emulated interrupts are slow, and the kernel would answer by lowering the rate limit.
            append="maxcpus=2 sysctl.kernel.perf_cpu_time_max_percent=0",
            timeout=900,
        )
        print(result.stdout)
        assert result.status == 0, result.stderr
        return {name: Recording(name, result.files) for name in SCENARIOS}
