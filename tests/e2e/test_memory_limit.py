"""Under a cgroup's memory limit, a run costs names rather than the profile, and says why."""

import array
import contextlib
import os
import re
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from harness.debug_info import build_id_path
from harness.programs import PROFILE, output_of
from harness.sandbox import wait_until

MIB = 1 << 20
LIBC = Path("/lib/x86_64-linux-gnu/libc.so.6")
TABLES, NO_MEMORY, PIECE = 0, 2, 3
LOSS_IN_CLANG = "no (unwind information|names) for .*lib(clang-cpp|LLVM)"

COMPILES = {
    "clang": ("a.cc", '#include <map>\n#include <string>\nstd::map<std::string, int> m{{"", 1}};',
              ("/usr/bin/clang++", "-O2", "-c")),
    "rustc": ("a.rs", 'fn main() { println!("{:?}", std::env::vars().collect::<Vec<_>>()); }',
              ("/usr/bin/rustc", "-O", "--emit=obj")),
}


class MemoryCgroup:
    """A new cgroup with the memory controller, as near to our own as it can be."""

    def __init__(self):
        paths = dict(line.split(":", 2)[1:]
                     for line in Path("/proc/self/cgroup").read_text().splitlines())
        self.is_v1 = "memory" in paths
        kind = ("cgroup", "-O", "memory") if self.is_v1 else ("cgroup2",)
        mount = output_of("findmnt", "--noheadings", "--first-only", "-o", "TARGET", "-t", *kind)
        parent = self.home = Path(mount.strip() + paths["memory" if self.is_v1 else ""])
        while not self.is_v1 and "memory" not in (parent / "cgroup.subtree_control").read_text():
            parent = parent.parent
        self.folder = parent / f"profile-test-{os.getpid()}"
        (self.folder / "inner").mkdir(parents=True)
        self.enter = self._moving_to(self.folder / "inner")
        self.leave = self._moving_to(self.home)

    @staticmethod
    def _moving_to(folder):
        return "sh", "-c", 'echo $$ >"$0" && exec "$@"', folder / "cgroup.procs"

    def limit(self, size):
        """Limits the parent of the cgroup that `enter` leads to."""
        name, swap = ("limit_in_bytes", "swappiness") if self.is_v1 else ("max", "swap.max")
        for path in self.folder.glob(f"**/memory.{swap}"):
            path.write_text("0")
        (self.folder / f"memory.{name}").write_text(str(size))

    def kills(self):
        path = self.folder / ("inner/memory.oom_control" if self.is_v1 else "memory.events")
        return int(re.search(r"^oom_kill (\d+)", path.read_text(), re.M)[1])

    def close(self):
        wait_until(lambda: not (self.folder / "inner/cgroup.procs").read_text(), "an empty cgroup")
        (self.folder / "inner").rmdir()
        self.folder.rmdir()


@pytest.fixture
def limited():
    """Ask for it before the sandbox that fills it."""
    with contextlib.closing(MemoryCgroup()) as cgroup:
        yield cgroup


def compile_command(folder, compiler):
    name, text, command = COMPILES[compiler]
    (folder / name).write_text(text)
    return *command, folder / name, "-o", folder / "a.o"


def record_compile(profiler, cgroup, compiler):
    """The compiler runs outside the cgroup, so that all the memory in there is ours."""
    return profiler.record("--", *cgroup.leave, *compile_command(profiler.folder, compiler),
                           rate=199, prefix=cgroup.enter)


def assert_only_memory_warnings(run, mebibytes):
    for line in run.stderr.splitlines():
        assert re.match(f"profile: warning: .* memory limit of {mebibytes} MiB ", line)


@pytest.mark.parametrize("compiler", COMPILES)
def test_a_compiler_is_recorded_in_64_mib(limited, profiler, compiler):
    limited.limit(64 * MIB)
    for _ in "cold", "warm":
        run = record_compile(profiler, limited, compiler)
        assert_only_memory_warnings(run, 64)
        assert run.folded.total > 0 and limited.kills() == 0
        assert run.stderr or any(frame.startswith("llvm::") for frame in run.folded.frames)


def test_what_memory_cost_is_named_and_comes_back_with_more(limited, profiler):
    limited.limit(32 * MIB)
    run = record_compile(profiler, limited, "clang")
    assert_only_memory_warnings(run, 32)
    assert re.search(LOSS_IN_CLANG, run.stderr)
    assert limited.kills() == 0

    limited.limit(256 * MIB)
    run = record_compile(profiler, limited, "clang")
    assert run.stderr == ""
    assert run.folded.through("cc1_main(llvm::ArrayRef<char const*>, char const*, void*)").total


def test_a_limit_that_no_recording_fits_in_is_refused(limited, profiler):
    limited.limit(12 * MIB)
    run = profiler.run("--", "true", prefix=limited.enter, status=1)
    assert f"32 MiB of memory, and the limit of the cgroup {limited.folder} is 12 MiB" in run.stderr


def test_a_worker_dies_first_and_memory_is_blamed(limited, profiler):
    """A limit that is lowered behind the profiler's back leaves the matter to the kernel."""
    limited.limit(256 * MIB)
    run = profiler.attach("-U", "--", *limited.leave, "sh", "-c", 'read go; exec "$@"', "sh",
                          *compile_command(profiler.folder, "clang"),
                          rate=199, prefix=limited.enter, stdin=subprocess.PIPE)
    limited.limit(24 * MIB)
    run.process.stdin.close()
    assert run.wait().folded.total > 0 and limited.kills() > 0
    assert_only_memory_warnings(run, 256)
    assert re.search(LOSS_IN_CLANG, run.stderr)


def test_a_command_that_the_limit_killed_is_explained(limited, profiler):
    limited.limit(64 * MIB)
    run = profiler.record("--", "dd", "if=/dev/zero", "of=/dev/null", "bs=128M", "count=1",
                          prefix=limited.enter, status=128 + signal.SIGKILL)
    assert_only_memory_warnings(run, 64)
    assert re.search(r"the kernel killed \d+ process(es)? for lack of memory", run.stderr)
    assert run.folded.total > 0


def ask_worker(request_type, files, arguments, room):
    """Speaks user/tables/request.h to a new worker. None means that it lacked memory."""
    ours, theirs = socket.socketpair()
    with theirs:
        worker = subprocess.Popen(["profile-worker"], executable=PROFILE, stdin=theirs,
                                  stderr=subprocess.DEVNULL)
    with worker, ours, ours.makefile("rb") as replies:
        header = struct.pack("4IQ", request_type, 1, (1 << len(files)) - 1, len(arguments), room)
        socket.send_fds(ours, [header + array.array("Q", arguments).tobytes()],
                        [file.fileno() for file in files])
        answer, outcome = b"", PIECE
        while outcome == PIECE:
            size, outcome, _ = struct.unpack("3Q", replies.read(24))
            answer += replies.read(size)
        assert outcome in (TABLES, NO_MEMORY), answer[-size:]
        return answer if outcome == TABLES else None


@pytest.mark.parametrize("request_type, arguments", [(0, []), (2, []), (3, [12]), (4, [])],
                         ids=["unwind", "symbols", "units", "inflated"])
def test_a_worker_gives_the_whole_answer_or_none(request_type, arguments):
    """libdw goes on without a compressed section that it has no memory for, or crashes."""
    with open(LIBC, "rb") as main, open(build_id_path(Path("/usr/lib/debug"), LIBC), "rb") as debug:
        def ask(room):
            return ask_worker(request_type, [main, debug], arguments, room)

        whole, room = ask(1024 * MIB), 64 * 1024
        assert whole and ask(0) is None
        while (answer := ask(room)) is None:
            room += room // (64 if room > 4 * MIB else 4)
        assert answer == whole
