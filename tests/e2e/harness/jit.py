"""The workload jit.c in a root of its own, and perf maps for it."""

from harness.roots import place

SECONDS = 0.1  # Of each round.
USER = 12345


def entry(function, name, functions=1):
    """The line of a perf map that names the code of one round, or of several."""
    return f"{0x10000000 + function * 0x100:x} {functions * 0x100:x} {name}\n"


class Jit:
    """A process of USER that waits before its first round."""

    def __init__(self, sandbox, program, root, rounds=1):
        place(program, root / "jit")
        (root / "tmp").mkdir()
        self.root = root
        self.process = sandbox.start_gated("chroot", f"--userspec={USER}:{USER}", root, "/jit",
                                           SECONDS, rounds)
        self.pid = self.process.pid
        self.map = root / f"tmp/perf-{self.process.inner_pid}.map"

    def play_round(self):
        self.process.release()
        self.process.await_gate()

    def append(self, text):
        with self.map.open("a") as file:
            file.write(text)
