"""Python wherever it is: in short lives, other programs, containers and a real service."""

import json
import re
import shutil
import socket
import struct
import time

import pytest

from harness.folded import Folded
from harness.programs import compile_program, output_of
from harness.python import (MULTIARCH, NEWER, OLDER, SCRIPTS, SYSTEM, names_in, script_of,
                            through_function)
from harness.roots import inside
from harness.sandbox import children_of, wait_until
from harness.saved import report, report_folded
from harness.scripts import assert_nearly_all, attach_warm, in_order, losses
from harness.sites import start_nginx

STATIC_LIBRARY = f"/usr/lib/{MULTIARCH}/libpython3.11.a"


def assert_recursion(folded):
    assert_nearly_all(through_function(folded, "pong"),
                      lambda stack: names_in(stack) == ("<module>", "ping", "pong", "burn"))


def test_processes_of_20_ms_are_named_though_all_are_gone_by_the_end(profiler, tmp_path):
    loop = f"for i in $(seq 200); do {SYSTEM.program} -BIS {SCRIPTS}/brief.py; done"

    def share_named(run):
        in_python = run.stats["script_stacks"] + sum(
            run.stats["script_frames_lost_by_cause"].values())
        assert in_python >= through_function(run.folded, "brief").total > 0.7 * 200 * 0.02 * 999
        named = run.folded.where(lambda stack: script_of(stack) and "[unknown]" not in stack)
        print(f"{named.total} of {in_python}")
        return named.total / in_python

    assert share_named(profiler.record("--", "sh", "-c", loop)) >= 0.95
    # What a warm run loses is the moment until it is ready, which a busy machine can draw out.
    assert any(share_named(profiler.record("--", "sh", "-c", loop)) >= 0.99 for _ in range(3))


@pytest.mark.parametrize("link", [
    ["-lpython3.11"],
    ["-no-pie", STATIC_LIBRARY, "-lm", "-lz", "-lexpat"],
], ids=["libpython", "static"])
def test_python_within_another_program(link, profiler, host, tmp_path):
    program = compile_program(tmp_path / "editor", SCRIPTS / "host.c", *link)
    target = host.start_gated("env", "PYTHONHOME=/usr", program, "-B", SCRIPTS / "recursion.py",
                              2, 0.3)
    run = attach_warm(profiler, target)
    target.finish()

    assert_recursion(run.wait().folded)
    assert_nearly_all(through_function(run.folded, "pong"), lambda stack: in_order(
        stack, "_start", "main", "run_plugin", "Py_BytesMain", "<module> (recursion.py)"))


@pytest.mark.parametrize("python", [OLDER, NEWER], ids=lambda python: python.name)
def test_a_renamed_python_in_a_container(python, profiler, host, tmp_path):
    root = tmp_path / "root"
    shutil.copytree(python.root, root, symlinks=True, ignore=shutil.ignore_patterns("*.a", "*.h"))
    shutil.copytree(SCRIPTS, root / "app")
    inside(root, f"/usr/bin/python{python.version}").rename(root / "usr/bin/billing")
    unshare = host.start_gated("unshare", "--pid", "--fork", "--kill-child", f"--root={root}",
                               "/usr/bin/billing", "/app/kinds.py")
    run = attach_warm(profiler, unshare, "--children")
    unshare.finish()
    folded = run.wait().folded.under("billing")

    for function in "in_worker", "in_thread", "producer":
        assert_nearly_all(through_function(folded, function),
                          lambda stack: names_in(stack)[-2:] == (function, "burn"))


def test_greenlets_each_have_their_own_frames(profiler, host):
    target = host.start_gated(*SYSTEM.command, SCRIPTS / "greenlets.py")
    run = attach_warm(profiler, target)
    target.finish()

    for function in "first", "second":
        assert_nearly_all(through_function(run.wait().folded, function),
                          lambda stack: names_in(stack) == (function, "burn"))


def test_the_slow_function_of_a_service_leads_the_summary_of_the_machine(
        isolated_profiler, namespace, tmp_path):
    def answers():
        with socket.socket(socket.AF_UNIX) as client:
            if client.connect_ex(str(tmp_path / "front")):
                return False
            client.sendall(b"GET / HTTP/1.0\r\n\r\n")
            return b'{"repeats":0}' in client.makefile("rb").read()

    start_nginx(namespace, tmp_path, f"proxy_pass http://unix:{tmp_path}/back;")
    gunicorn = namespace.start(*SYSTEM.command, "-m", "gunicorn", "--workers", 2, "--chdir",
                               SCRIPTS, "--bind", f"unix:{tmp_path}/back", "shop:app")
    wait_until(lambda: answers() and len(children_of(gunicorn.pid)) == 2, "the service")
    run = isolated_profiler.start().await_recording()
    assert all(answers() for _ in range(200))
    summary = run.stop().stdout

    print(summary)
    assert re.search(r"FUNCTION +MODULE\n *[5-9]\d\.\d% .* find_repeats \(shop\.py\) +shop\.py\n",
                     summary)
    assert "debug symbols of python" not in summary


def test_a_version_that_is_too_new_has_native_frames_and_one_line(profiler, host, tmp_path):
    image = SYSTEM.program.read_bytes()
    number = struct.pack("<Q", int(output_of(SYSTEM.program, "-c",
                                             "import sys; print(sys.hexversion)")))
    at = re.search(r"(\w+) +8 OBJECT .* Py_Version\n",
                   output_of("readelf", "--dyn-syms", "-W", SYSTEM.program))
    offset = int(at[1], 16) - 0x400000  # It is no PIE, and starts there.
    assert image[offset:offset + 8] == number
    program = tmp_path / "python3.99"
    program.write_bytes(image[:offset] + struct.pack("<Q", 0x036301f0) + image[offset + 8:])
    program.chmod(0o755)
    run = profiler.record("-o", "-", "--", "env", "PYTHONHOME=/usr", program, "-B",
                          SCRIPTS / "split.py", 1)
    complaint = "the frames of Python 3.99.1 are not read, as it is newer than this release knows"

    assert [line for line in run.stderr.splitlines() if "Python" in line] \
        == [f"profile: warning: {program}: {complaint}; update profile"]
    assert not run.folded.where(script_of) and not run.stats["script_stacks"]
    assert losses(run)["unknown_version"] > 0.8 * run.folded.through(
        "_PyEval_EvalFrameDefault").total > 500
    assert complaint in " ".join(run.stdout.split())
    target = host.start_gated("env", "PYTHONHOME=/usr", program, "-B", SCRIPTS / "split.py", 1)
    findings = profiler.run("doctor", "-p", target.pid, status=None).stdout
    assert re.search(f"limit +runtime +{complaint}", findings)


def test_a_thread_that_falls_asleep_before_its_interpreter_is_known_has_its_frames(profiler, host):
    source = ("import os, time\ndef nap(): time.sleep(1)\nos.write(1, b'ready\\n')\n"
              "while not os.path.exists(os.environ['GO']): pass\nnap()")
    go = profiler.folder / "go"
    target = host.start_gated("env", f"GO={go}", *SYSTEM.command, "-c", source)
    run = profiler.start("--off-cpu", "-f", "-p", target.pid).await_recording()
    go.touch()

    assert sum(int(line.split()[-1]) for line in run.wait().stdout.splitlines()
               if "<module> (<string>);nap (<string>)" in line) > 900_000


@pytest.mark.parametrize("when", ["before", "during"])
def test_waits_in_code_without_unwind_information_have_their_frames(when, profiler, host, tmp_path):
    library = compile_program(tmp_path / "libbare.so", SCRIPTS / "bare.S", "-shared", "-nostdlib")
    source = (f"import ctypes, os\nwait = ctypes.CDLL('{library}').bare_read\n"
              "def naps():\n    while wait(): os.write(1, b'ready\\n')\n"
              "os.write(1, b'ready\\n'); naps()")
    target = host.start_gated(*SYSTEM.command, "-c", source)
    run = profiler.start("--off-cpu", "-f", "-p", target.pid).await_recording()
    for _ in range(4 if when == "during" else 0):
        time.sleep(0.2)
        target.release()
        target.await_gate()
    time.sleep(0.3)
    waits = Folded.parse(run.stop().stdout).through("bare_read")
    named = waits.where(lambda stack: in_order(stack, "[incomplete]", "naps (<string>)"))

    assert named.total > 0.8 * waits.total > 200_000


def test_beyond_the_depth_limit_the_outer_frames_are_counted_and_marked(profiler, host):
    target = host.start_gated(*SYSTEM.command, SCRIPTS / "recursion.py", 900, 0.3)
    run = attach_warm(profiler, target, "-o", "-")
    target.finish()
    deep = through_function(through_function(run.wait().folded, "pong"), "burn")

    assert_nearly_all(deep, lambda stack: len(script_of(stack)) == 512
                      and in_order(stack, "_start", "[truncated]", "pong (recursion.py)"))
    assert losses(run)["depth_limit"] >= deep.total
    assert "incomplete (raise --max-depth above 512)" in " ".join(run.stdout.split())


@pytest.mark.parametrize("python", [SYSTEM, OLDER], ids=lambda python: python.name)
def test_names_paths_and_lines_beyond_their_limits_are_cut(python, profiler, host, tmp_path):
    target = host.start_gated(*python.command, SCRIPTS / "outsized.py")
    run = attach_warm(profiler, target, "-o", tmp_path / "saved.pb.gz")
    target.finish()
    run.wait()
    name, path = ("long" * 200)[:512] + "...", "..." + ("/deep" * 200 + "/end.py")[-512:]

    assert {frame for frame in report_folded("--lines", tmp_path / "saved.pb.gz").through(
        f"burn ({SCRIPTS}/workload.py:20)").frames if frame.startswith("long")} \
        == {f"{name} ({path}:2)", f"{name} (end.py)"}


@pytest.mark.long
def test_memory_stays_flat_while_functions_come_and_go(profiler, host, tmp_path):
    target = host.start_gated(*SYSTEM.command, SCRIPTS / "namesakes.py", 3, 5)
    run = attach_warm(profiler, target, "-o", tmp_path / "saved.pb.gz", rate=499)
    target.await_gate()
    early = run.peak_bytes()
    target.release()
    target.await_gate()
    late = run.peak_bytes()
    target.finish()
    run.wait()
    functions = json.loads(report("--format", "json", tmp_path / "saved.pb.gz"))["functions"]

    # The lines alone of the functions that were sent meanwhile take three times this.
    assert late - early < 3 << 20 < run.stats["buffer_bytes"] / 5
    assert functions[0]["name"] == "work (<made>)" and not losses(run).get("name_not_sent")
