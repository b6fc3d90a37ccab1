"""The whole program, its children included, under ASan and UBSan, and under ThreadSanitizer.

A report ends the process. A worker has no stderr, so its end shows as a warning or a missing name.
"""

import json
import signal

import pytest

from harness.daemon import PPROF, Daemon
from harness.folded import Folded
from harness.jit import Jit, entry
from harness.profiler import Profiler
from harness.programs import BUILD, workload
from harness.python import SCRIPTS, SYSTEM
from harness.sandbox import wait_until
from harness.scripts import attach_warm

OPTIONS = {"ASAN_OPTIONS": "detect_stack_use_after_return=1", "TSAN_OPTIONS": "halt_on_error=1"}


class SanitizedProfiler(Profiler):
    def __init__(self, sandbox, folder, build):
        super().__init__(sandbox, folder, BUILD / build / "profile")

    def _start(self, folder, arguments, prefix=(), env=None, **streams):
        # A kernel may spread mappings further than these sanitizers allow for.
        return super()._start(folder, arguments, ("setarch", "-R", *prefix), OPTIONS | (env or {}),
                              **streams)


@pytest.fixture(params=["sanitized", pytest.param("race-checked", marks=pytest.mark.long)])
def checked(request, namespace, tmp_path):
    return SanitizedProfiler(namespace, tmp_path, request.param)


def assert_clean(run):
    assert "Sanitizer" not in run.stderr and "warning" not in run.stderr, run.stderr


def test_a_compile_is_recorded_cold_and_warm_and_read_back(checked, tmp_path):
    source, saved = tmp_path / "words.cc", tmp_path / "saved.pb.gz"
    source.write_text("#include <map>\n#include <string>\nstd::map<std::string, int> words;\n")
    command = ("--", "sh", "-c", f"g++ -S -o /dev/null {source}; {workload('split')} 0.2")
    cold = checked.record("--lines", "-o", saved, *command)
    warm = checked.record("-o", tmp_path / "graph.html", "-o", tmp_path / "graph.svg", *command)
    summary = checked.run("report", saved)
    difference = checked.run("diff", saved, saved)

    for run in (cold, warm, summary, difference):
        assert_clean(run)
    assert cold.stats["files_parsed"] and cold.stats["unwound_in_user"] and warm.stats["cache_hits"]
    assert any(frame.startswith("burn_50 (") for frame in cold.folded.frames)
    assert "burn_50" in warm.folded.frames and "burn_50" in summary.stdout


def test_waits_and_generated_code_are_streamed(checked, namespace, static_jit, tmp_path):
    jit, stream = Jit(namespace, static_jit, tmp_path / "root"), tmp_path / "stream.jsonl"
    jit.append(entry(0, "compiled"))
    run = checked.attach("--wall", "--events", stream, "-p", jit.process.inner_pid)
    jit.play_round()
    wait_until(lambda: b'"name":"compiled"' in stream.read_bytes(), "a sample in the stream")
    jit.process.finish()

    assert_clean(run.wait())
    assert json.loads(stream.read_text().splitlines()[-1])["type"] in ("exit", "sample")
    assert run.stats["whole_census_stacks"] == 1


def test_python_is_read_in_the_kernel_and_while_it_sleeps(checked, namespace, tmp_path):
    target = namespace.start_gated(*SYSTEM.command, SCRIPTS / "kinds.py")
    sleeper = namespace.start(*SYSTEM.command, SCRIPTS / "parked.py", "before", tmp_path / "json")
    wait_until((tmp_path / "json").exists, "its threads to sleep")
    run = attach_warm(checked, target, "--wall", "--children", "-p", sleeper.inner_pid,
                      "-o", tmp_path / "graph.html", "--events", tmp_path / "stream.jsonl")
    target.finish()

    assert_clean(run.stop())
    assert {"producer (kinds.py)", "größe (parked.py)"} \
        <= Folded.parse((run.folder / "out.folded").read_text()).frames


def test_the_daemon_saves_and_serves_while_processes_come_and_go(checked, namespace, tmp_path):
    archive = tmp_path / "archive"
    daemon = Daemon(checked, "--interval", 1, "--dir", archive, rate=499)
    namespace.start("sh", "-c", f"while :; do {workload('split')} 0.05; done")
    status, profile = daemon.get(f"{PPROF}?seconds=1")
    assert status == 200 and profile
    assert daemon.metrics()
    wait_until(lambda: len(list(archive.rglob("*.pb.gz"))) >= 2, "two intervals")
    report = checked.run("report", "-f", archive)

    assert_clean(daemon.run.stop(signal.SIGTERM))
    assert_clean(report)
    assert "burn_50" in Folded.parse(report.stdout).frames
