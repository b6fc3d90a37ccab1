"""Fixtures of the end-to-end tests, which run the real program against the real kernel."""

import os
from pathlib import Path

import pytest

from harness.profiler import Profiler
from harness.programs import compile_program, output_of
from harness.scripts import attach_warm
from harness.tolerance import STEAL_IN_TEST
from harness.unwinding import RATE


def pytest_runtest_setup():
    STEAL_IN_TEST.restart()


@pytest.fixture(scope="session", autouse=True)
def root():
    assert os.geteuid() == 0, "these tests load BPF programs; run them with sudo"


@pytest.fixture
def isolated_profiler(namespace, tmp_path):
    """The profiler in `namespace`, where it may watch the whole machine."""
    return Profiler(namespace, tmp_path)


@pytest.fixture
def build(tmp_path):
    """build(NAME, SOURCE, FLAG...) compiles a program for this test and returns its path."""
    return lambda name, source, *flags: compile_program(tmp_path / name, source, *flags)


@pytest.fixture(scope="session")
def spinners(tmp_path_factory):
    """Two programs, alpha and beta, that have alpha_work() and beta_work() at one address."""
    folder = tmp_path_factory.mktemp("spinners")
    return [compile_program(folder / name, "spin.c", f"-DWORK={name}_work", "-no-pie")
            for name in ("alpha", "beta")]


@pytest.fixture
def cgroup():
    """A new cgroup v2 folder below our own. Ask for it before the sandbox that fills it."""
    mount = output_of("findmnt", "--noheadings", "--first-only", "-t", "cgroup2", "-o", "TARGET")
    own = Path("/proc/self/cgroup").read_text().split("0::/")[-1]
    folder = Path(mount.strip(), own.strip(), f"profile-test-{os.getpid()}")
    folder.mkdir()
    yield folder
    for path, _, _ in os.walk(folder, topdown=False):
        os.rmdir(path)


@pytest.fixture(scope="session")
def static_spin(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("static") / "spin", "spin.c", "-static")


@pytest.fixture(scope="session")
def static_jit(tmp_path_factory):
    """jit.c, built to run in an empty root."""
    return compile_program(tmp_path_factory.mktemp("jit") / "jit", "jit.c", "-static")


@pytest.fixture(scope="module")
def module_cache(tmp_path_factory):
    """An environment, for the tests of a file that all need the tables of the same large files."""
    return {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "saved.pb.gz"


@pytest.fixture
def record(profiler):
    """record(PROGRAM, ARG...) gives the run of a command, with user frames only."""
    return lambda *command, options=(), rate=RATE, **more: profiler.record(
        "-U", *options, "--", *command, rate=rate, **more)


@pytest.fixture
def record_compiled(runtime, profiler, host, module_cache, saved):
    """record_compiled(WORKLOAD, ARGUMENT...) profiles one from the end of its warm-up."""
    def run(workload, *arguments, options=(), flags=(), **keywords):
        target = host.start_gated(*runtime.command(workload, *arguments, flags=flags))
        started = attach_warm(profiler, target, "-o", saved, *options, env=module_cache, **keywords)
        target.finish()
        return started.wait()
    return run
