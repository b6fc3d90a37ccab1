"""A file system or a worker that stops answering costs some names, and the run goes on."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness.jit import SECONDS, entry
from harness.profiler import RATE
from harness.programs import workload
from harness.roots import place, split_debug_file
from harness.sandbox import TIMEOUT, children_of, status_field, wait_until
from harness.tolerance import assert_samples

SPIN = workload("spin")


class Remote:
    """What is put in `files` appears at a mount point in the namespace."""

    def __init__(self, namespace, folder):
        self.namespace = namespace
        self.files, self.path = folder / "files", folder / "remote"
        self.files.mkdir()
        self.server = None

    def mount(self, path=None):
        self.path = path or self.path
        self.path.mkdir(exist_ok=True)
        self.server = self.namespace.start_gated(workload("stalling_fs"), self.files, self.path)
        self.server.release()
        return self.path

    def ignore(self, name="profile"):
        """From now on, tasks whose name starts so get no answer, and cannot be killed."""
        (self.files / ".stall").write_text(name)


@pytest.fixture
def remote(namespace, tmp_path):
    remote = Remote(namespace, tmp_path)
    yield remote
    if remote.server:
        remote.server.kill()  # This aborts the connection, and frees whoever waits.


def assert_only_warning_names(run, path):
    [warning] = run.stderr.splitlines()
    assert str(path) in warning and "does not answer" in warning
    assert run.stats["lost"] == 0


def assert_local_program_is_whole(run):
    local = run.folded.under("spin").ending("main", "work")
    assert_samples(local.through("_start").total, SECONDS, RATE)


def stripped_app(build, debug_folder):
    program = build("app", "spin.c", "-g3", "-static")
    split_debug_file(program, debug_folder / "app.debug")
    return program


def record_jit(namespace, profiler, remote, static_jit, root):
    """A JIT in a root whose /tmp is remote, and then a local program."""
    place(static_jit, root / "jit")
    remote.mount(root / "tmp")
    jit = namespace.start_gated("chroot", root, "/jit", SECONDS, 1)
    name = f"perf-{jit.inner_pid}.map"
    (remote.files / name).write_text(entry(0, "generated"))
    run = profiler.attach()
    jit.release()
    jit.await_gate()
    namespace.run(SPIN, SECONDS)
    return run.stop()


def test_remote_program_and_debug_file_give_names(isolated_profiler, remote, build):
    place(stripped_app(build, remote.files), remote.files / "app")
    run = isolated_profiler.record("--lines", "--", remote.mount() / "app", SECONDS)

    in_work = run.folded.where(lambda stack: stack[-1].startswith("work (")
                               and "spin.c:" in stack[-1])
    assert_samples(in_work.total, SECONDS, RATE)
    assert not run.stderr


def test_remote_perf_map_gives_names(namespace, isolated_profiler, remote, static_jit, tmp_path):
    run = record_jit(namespace, isolated_profiler, remote, static_jit, tmp_path / "root")

    assert_samples(run.folded.ending("main", "generated").total, SECONDS, RATE)


def test_stopped_server_does_not_outlast_ctrl_c(namespace, isolated_profiler, remote):
    place(SPIN, remote.files / "app")
    target = namespace.start(remote.mount() / "app", 600)
    wait_until(lambda: int(Path(f"/proc/{target.pid}/stat").read_text().split()[13]) > 5,
               "the program to reach its loop")
    remote.server.send_signal(signal.SIGSTOP)
    run = isolated_profiler.attach()
    namespace.run(SPIN, SECONDS)

    assert_only_warning_names(run.stop(), remote.path / "app")
    assert_local_program_is_whole(run)
    assert any(leaf.startswith("app+0x") for leaf in run.folded.leaves)


def test_stalled_libraries_cost_one_warning_and_hold_no_pipe(isolated_profiler, remote, build):
    library = build("libwork.so", "spin.c", "-shared", "-fPIC")
    paths = [remote.path / place(library, remote.files / f"lib{i}.so").name for i in range(3)]
    remote.mount()
    remote.ignore()
    plugins = " ".join(f"{path} work" for path in paths)
    run = isolated_profiler.attach(
        "--", "sh", "-c", f"{workload('plugins')} {SECONDS} {plugins}; {SPIN} {SECONDS}",
        stdout=subprocess.PIPE)
    run.process.communicate(timeout=TIMEOUT)

    assert_only_warning_names(run.wait(), paths[0])
    assert_local_program_is_whole(run)
    assert_samples(run.folded.under("plugins").total, 3 * SECONDS, RATE)


@pytest.mark.parametrize("ignored, named", [("profile", ".build-id"),
                                            ("profile-worker", "app.debug")],
                         ids=["when-sought", "when-parsed"])
def test_stalled_debug_file_costs_only_its_names(isolated_profiler, remote, build, ignored, named):
    program = stripped_app(build, remote.files)
    remote.mount()
    remote.ignore(ignored)
    run = isolated_profiler.record("--debug-dir", remote.path, "--", program, SECONDS, SPIN,
                                   SECONDS)

    assert_only_warning_names(run, remote.path / named)
    assert_local_program_is_whole(run)
    assert_samples(run.folded.under("app").total, SECONDS, RATE)


def test_stalled_perf_map_costs_only_its_names(namespace, isolated_profiler, remote, static_jit,
                                               tmp_path):
    remote.ignore()
    run = record_jit(namespace, isolated_profiler, remote, static_jit, tmp_path / "root")

    assert_only_warning_names(run, "/tmp/perf-")
    assert_local_program_is_whole(run)
    assert_samples(run.folded.ending("main", "[unknown]").total, SECONDS, RATE)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=lambda number: number.name)
def test_lost_workers_cost_at_most_a_file(profiler, host, spinners, number):
    alpha, beta = spinners
    target = host.start_gated(alpha, SECONDS, beta, SECONDS, SPIN, SECONDS)
    run = profiler.attach("--no-cache", "-U", "--no-inline", "-p", target.pid)
    target.release()
    target.await_gate()

    def workers():
        found = [pid for pid in children_of(run.process.pid)
                 if status_field(pid, "Name") == ["profile-worker"]]
        return len(found) == 2 and found

    lost = wait_until(workers, "both workers")
    for pid in lost:
        os.kill(pid, number)
    target.finish()

    assert_samples(run.wait().folded.under("spin").ending("work").total, SECONDS, RATE)
    assert_samples(run.folded.total, 3 * SECONDS, RATE)
    assert len(run.stderr.splitlines()) <= 1
    assert not any(Path(f"/proc/{pid}").exists() for pid in lost)
