#!/usr/bin/python3
"""Run a shell script as root in a throwaway QEMU guest, on one of Debian's kernels.

The guest has busybox, no disk and no network, and needs no KVM. The script starts in /work,
which is on its PATH and holds the copied files. For example:

    make emulator
    tests/vm/guest.py 6.1 'profile -d 1' --copy build/profile
"""

import argparse
import re
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import kernels
from initramfs import Initramfs

QEMU = kernels.BUILD / "qemu"
DEFAULT_CPUS = 2
DEFAULT_MEMORY = 1024  # MiB, beside what the files take.
DEFAULT_TIMEOUT = 120
BOOT_ALLOWANCE = 120  # Seconds, on top of the script's own, before QEMU is given up on.

# Emulated time is too uneven for the kernel's checks of its clocks. The rest saves boot time.
KERNEL_ARGUMENTS = "quiet panic=-1 tsc=reliable no_timer_check mitigations=off cryptomgr.notests"


class GuestError(Exception):
    """The guest stopped, or had to be stopped, before it sent its results."""


@dataclass(frozen=True)
class Result:
    status: int  # 137 if the script ran out of time.
    stdout: str
    stderr: str
    files: dict[str, bytes]  # Those of the asked-for files that existed.


def run(
    kernel: str,
    script: str,
    *,
    copy: Sequence[Path] = (),
    folders: Mapping[str, Path] = {},
    fetch: Sequence[str] = (),
    cpus: int = DEFAULT_CPUS,
    append: str = "",
    emulator: Sequence[str] = (),
    timeout: int = DEFAULT_TIMEOUT,
) -> Result:
    """Boot `kernel`, and run `script` to its end.

    `folders` are copied whole, by their paths in the guest. `append` adds to the kernel's command
    line, and `emulator` to QEMU's.
    """
    machine = kernels.KERNELS[kernel].machine
    root = Initramfs(machine)
    for path, source in folders.items():
        root.copy_folder(source, path)
    root.copy(machine.root / "bin/busybox", "/bin/busybox")
    root.copy(Path(__file__).with_name("init"), "/init")
    root.add("/script", script.encode())
    root.add("/timeout", str(timeout).encode())
    root.add("/fetch", "".join(f"{path}\n" for path in fetch).encode())
    for source in copy:
        root.copy(source, f"/work/{source.name}")

    with tempfile.TemporaryDirectory(prefix="profile-guest-") as name:
        scratch = Path(name)
        root.write(scratch / "initramfs")
        (scratch / "console").touch()
        memory = DEFAULT_MEMORY + 2 * ((scratch / "initramfs").stat().st_size >> 20)
        command = [*_qemu_command(kernel, append), "-smp", str(cpus), "-m", str(memory), *emulator]
        try:
            _emulate(command, scratch, timeout)
            return _read_result(scratch / "result", fetch)
        except (GuestError, tarfile.TarError, KeyError) as error:
            console = (scratch / "console").read_text(errors="replace")
            raise GuestError(f"no result from the guest: {error}\n{console}") from error


def _emulate(command: list[str], scratch: Path, timeout: int) -> None:
    with subprocess.Popen(command, cwd=scratch, text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as qemu:
        try:
            qemu.wait(BOOT_ALLOWANCE + timeout)
        except subprocess.TimeoutExpired:
            raise GuestError(f"it hangs\n{_quit_with_addresses(qemu)}") from None
        finally:
            qemu.kill()
    if qemu.returncode:
        raise GuestError(f"QEMU ended with status {qemu.returncode}")


def _quit_with_addresses(qemu: subprocess.Popen[str]) -> str:
    """Asks QEMU's monitor where each CPU stands."""
    try:
        registers = qemu.communicate("info registers -a\nquit\n", timeout=10)[0]
    except subprocess.TimeoutExpired:
        return "and so does QEMU"
    return "\n".join(re.findall(r"^(?:[ER]IP| PC)=.*", registers, re.M))


def _qemu_command(kernel: str, append: str) -> list[str]:
    machine = kernels.KERNELS[kernel].machine
    return [
        # It is another suite's, and so is its C library.
        f"{QEMU}/lib64/ld-linux-x86-64.so.2", "--library-path", f"{QEMU}/lib/x86_64-linux-gnu",
        f"{QEMU}/usr/bin/qemu-system-{machine.name}", *machine.emulator,
        "-L", f"{QEMU}/usr/share/qemu", "-L", f"{QEMU}/usr/share/seabios",
        "-nodefaults", "-no-user-config", "-no-reboot", "-accel", "tcg",
        "-display", "none", "-nic", "none", "-monitor", "stdio",
        "-serial", "file:console", "-serial", "file:result",
        "-kernel", str(kernels.image(kernel)), "-initrd", "initramfs",
        "-append",
        f"console={machine.port}0 RESULTS=/dev/{machine.port}1 {KERNEL_ARGUMENTS} {append}",
    ]


def _read_result(path: Path, fetch: Sequence[str]) -> Result:
    with tarfile.open(path) as archive:
        sent = {
            member.name.removeprefix("./"): content.read()
            for member in archive
            if (content := archive.extractfile(member))
        }
    numbered = {name: f"files/{number}" for number, name in enumerate(fetch)}
    return Result(
        status=int(sent["status"]),
        stdout=sent["stdout"].decode(errors="replace"),
        stderr=sent["stderr"].decode(errors="replace"),
        files={name: sent[member] for name, member in numbered.items() if member in sent},
    )


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kernel", choices=kernels.KERNELS)
    parser.add_argument("script", help="commands for busybox's sh")
    parser.add_argument("--copy", nargs="+", action="extend", default=[], type=Path,
                        metavar="FILE", help="put these in /work, with their shared libraries")
    parser.add_argument("--fetch", nargs="+", action="extend", default=[],
                        metavar="FILE", help="bring these back to the current folder")
    parser.add_argument("--cpus", type=int, default=DEFAULT_CPUS)
    parser.add_argument("--append", default="", help="more of the kernel's command line")
    parser.add_argument("--timeout", type=int, default=DEFAULT_TIMEOUT, metavar="SECONDS")
    return parser.parse_args()


def main() -> int:
    try:
        result = run(**vars(_parse_arguments()))
        for name, content in result.files.items():
            Path(Path(name).name).write_bytes(content)
    except (GuestError, kernels.KernelError, OSError) as error:
        sys.exit(f"guest.py: {error}")
    sys.stdout.write(result.stdout)
    sys.stderr.write(result.stderr)
    return result.status


if __name__ == "__main__":
    sys.exit(main())
