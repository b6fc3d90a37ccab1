"""A kernel boots once, and plays the scenarios of all the checks that a test class inherits."""

import sys
from pathlib import Path

import pytest

import guest
import kernels
from checks.recording import ENDINGS, Recording


def counting_instructions(shift):
    """QEMU's options for a clock that moves by 2**shift ns with each instruction.

    Otherwise it interrupts only between blocks of code, and so never in the middle of a prologue.
    """
    return "-icount", f"shift={shift},sleep=off"


def script(scenarios):
    """It prints when each scenario begins, which shows where the time goes, or what failed."""
    return Path(__file__).with_name("prelude.sh").read_text() + "".join(
        f"read now _ </proc/uptime; echo $now {name} | tee /dev/console\n{commands}\n"
        for name, commands in scenarios.items())


class Suite:
    """The scenarios run in the order of the bases, so those that change the machine come last."""

    kernel: str
    cpus = 2
    append = ""
    emulator = ()
    timeout = 600

    @property
    def machine(self):
        return kernels.KERNELS[self.kernel].machine

    @property
    def program(self):
        return self.machine.build / "profile"

    def workloads(self, *names):
        return [self.machine.build / "workloads" / name for name in names]

    def installed(self, *paths):
        return [self.machine.root / path for path in paths]

    @property
    def modules(self):
        """Each has SCENARIOS, and may have files() and folders(), which say what those need."""
        return [sys.modules[base.__module__] for base in type(self).__mro__
                if base.__name__ == "Checks"]

    def needs(self, kind, folder):
        return [getattr(module, kind)(self, folder) for module in self.modules
                if hasattr(module, kind)]

    @pytest.fixture(scope="class")
    def recordings(self, tmp_path_factory):
        folder = tmp_path_factory.mktemp("guest")
        scenarios = {name: commands for module in self.modules
                     for name, commands in module.SCENARIOS.items()}
        result = guest.run(
            self.kernel,
            script(scenarios),
            copy=[self.program, *(file for some in self.needs("files", folder) for file in some)],
            folders={path: source for some in self.needs("folders", folder)
                     for path, source in some.items()},
            fetch=[f"{name}.{ending}" for name in scenarios for ending in ENDINGS],
            cpus=self.cpus,
            # Emulated interrupts are slow, and the kernel would answer by lowering the rate limit.
            append=f"maxcpus=2 sysctl.kernel.perf_cpu_time_max_percent=0 {self.append}",
            emulator=self.emulator,
            timeout=self.timeout,
        )
        for name, content in result.files.items():
            (folder / name).write_bytes(content)
        print(f"{result.stdout}What the runs gave is in {folder}")
        assert result.status == 0, result.stderr
        return {name: Recording(name, result.files) for name in scenarios}
