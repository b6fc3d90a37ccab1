"""Programs that we did not write, on arm64.

Emulated, the loader is some twenty times slower to give the kernel its tables. So those are cached,
and a run is long.
"""

import os
import subprocess

import pytest

from harness.programs import BUILD, ROOT, WORKLOAD_SOURCES

SOURCES = ROOT / "tests/bench/sources"
SECONDS = 20
TRIXIE = "/trixie/usr/lib/aarch64-linux-gnu"
NEW_GO = BUILD / "roots/trixie-go/usr/lib/go-1.24/bin/go"
COMMANDS = {
    "python3": "env PYTHONHOME=/python python3.11 -S words.py",
    "perl": "env PERL5LIB=/perl perl words.pl",
    "xz": "/work/xz -c",
    "go": "words",
    "old_go": "old_words",
    # Its C library signs return addresses.
    "trixie": f"{TRIXIE}/ld-linux-aarch64.so.1 --library-path {TRIXIE} "
              "/trixie/usr/bin/perl -I/perl words.pl",
}

SCENARIOS = {name: f"""
    beside sh -c 'exec {command} </dev/urandom'
    profile -d 1 -p $! -o /dev/null --format stacks
    record {name} -F 299 -d {SECONDS} -p $!
    stop
""" for name, command in COMMANDS.items()} | {
    "by_records": f"""
        beside {COMMANDS["python3"]}
        record by_records -U --unwind fp -d 5 -p $!
        stop
    """,
    "called_back": """
        beside called_back
        record called_back -U -F 999 -d 10 -p $!
        stop
    """,
}


def files(suite, folder):
    def build(name, source, go="go"):
        subprocess.run([go, "build", "-o", folder / name, source], check=True,
                       env=os.environ | {"GOARCH": "arm64", "GOCACHE": str(BUILD / "go"),
                                         "CGO_ENABLED": "1",
                                         "CC": " ".join((*suite.machine.compiler, "-w"))})
        return folder / name

    return [build("words", SOURCES / "words.go", NEW_GO), build("old_words", SOURCES / "words.go"),
            build("called_back", WORKLOAD_SOURCES / "unwinding/called_back.go"),
            SOURCES / "words.py", SOURCES / "words.pl",
            *suite.installed("usr/bin/python3.11", "usr/bin/perl", "usr/bin/xz")]


def folders(suite, _folder):
    root = suite.machine.root
    return {"/python/lib/python3.11": root / "usr/lib/python3.11",
            "/perl": root / "usr/lib/aarch64-linux-gnu/perl-base",
            "/trixie": BUILD / "roots/arm64-trixie"}


class Checks:
    @pytest.mark.parametrize("name", COMMANDS)
    def test_a_program_is_whole_and_unwound_in_the_kernel(self, recordings, name):
        stats = recordings[name].stats
        print(name, *(stats[key] for key in ("user_stacks", "whole_stacks", "unwound_in_kernel")))
        assert stats["whole_stacks"] >= 0.99 * stats["user_stacks"] > 200
        assert stats["unwound_in_kernel"] >= 0.95 * stats["user_stacks"]

    @pytest.mark.parametrize("name", ["go", "old_go"])
    def test_work_on_the_schedulers_stack_has_its_goroutine(self, recordings, name):
        marking = recordings[name].folded.through("runtime.gcBgMarkWorker.func2")
        assert {stack[stack.index("runtime.systemstack") - 1] for stack in marking} \
            - {"[incomplete]"} == {"runtime.gcBgMarkWorker"}

    def test_python_frames_keep_their_places_among_frame_records(self, recordings):
        module = recordings["by_records"].folded.through("<module> (words.py)")
        placed = module.where(lambda stack: "PyEval_EvalCode;<module>" in ";".join(stack))
        # The rest are in leaves without a frame, whose caller is the loop.
        assert placed.total > 0.9 * module.total

    def test_a_call_from_c_into_go_has_its_caller_or_none(self, recordings):
        folded = recordings["called_back"].folded
        assert {caller for stack in folded for caller, frame in zip(stack, stack[1:])
                if frame == "crosscall2"} - {"[incomplete]"} == {"leaf"}
