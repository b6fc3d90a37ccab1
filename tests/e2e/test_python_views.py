"""Python's frames in every format and command, and what --frames makes of them."""

import contextlib
import gzip
import json
import re
import signal
from types import SimpleNamespace

import pytest

from bench.browser import chromium
from harness import parca
from harness.diff import diff_json
from harness.folded import Folded
from harness.profiler import Profiler
from harness.programs import compile_program
from harness.python import SCRIPTS, SYSTEM, is_script, names_in, script_of, through_function
from harness.sandbox import Sandbox, wait_until
from harness.saved import go_stacks, refusal, report, report_folded
from harness.scripts import assert_nearly_all, attach_warm, in_order
from harness.viewer import Viewer

LOOP = "_PyEval_EvalFrameDefault"
KEY = "key (through_c.py)"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    helpers = compile_program(folder / "libhelpers.so", SCRIPTS / "helpers.c", "-shared", "-fPIC")
    saved, stream = folder / "saved.pb.gz", folder / "stream.jsonl"
    with contextlib.closing(Sandbox()) as sandbox:
        target = sandbox.start_gated(*SYSTEM.command, SCRIPTS / "through_c.py", helpers)
        run = attach_warm(Profiler(sandbox, folder), target, "-o", saved, "-o", "-",
                          "--events", stream)
        target.finish()
        yield SimpleNamespace(run=run.wait(), saved=saved, stream=stream)


def test_a_saved_profile_reads_as_the_run_did(recorded):
    assert report_folded(recorded.saved).counts == recorded.run.folded.counts
    assert report(recorded.saved) == recorded.run.stdout
    assert recorded.run.stats["script_stacks"] == recorded.run.folded.where(script_of).total


def test_each_choice_of_frames_shows_its_part_of_all(recorded):
    views = {choice: report_folded("--frames", choice, recorded.saved)
             for choice in ("mixed", "script", "all", "native")}

    def without(stack):
        return tuple(frame for frame in stack if not is_script(frame))

    assert views["all"].through(KEY).through(LOOP).total == views["all"].through(KEY).total > 100
    assert views["native"].counts == views["all"].tally(without)
    assert views["script"].counts == views["all"].tally(
        lambda stack: (stack[0], *script_of(stack)) if script_of(stack) else stack)
    assert views["mixed"].tally(script_of) == views["all"].tally(script_of)
    assert views["mixed"].where(lambda stack: not script_of(stack)).counts \
        == views["all"].where(lambda stack: not script_of(stack)).counts


def test_an_unknown_choice_is_refused(recorded):
    assert "'python' is unknown; choose mixed, script, all or native" \
        in refusal("--frames", "python", recorded.saved, status=2)


def test_lines_annotations_and_patterns(recorded):
    source = (SCRIPTS / "through_c.py").read_text().splitlines()
    line = source.index("    burn(0.1)") + 1

    assert f"key ({SCRIPTS}/through_c.py:{line})_[j]" in report_folded(
        "--lines", "-a", recorded.saved).frames
    assert KEY in report_folded("--no-demangle", recorded.saved).frames
    assert report_folded("--focus", r"^key \(", recorded.saved).counts \
        == recorded.run.folded.through(KEY).counts


def test_json_tells_the_language_and_gives_a_function_the_work_of_its_interpreter(recorded):
    def functions(*options):
        document = json.loads(report("--format", "json", *options, recorded.saved))
        return {function["name"]: function for function in document["functions"]}, document

    mixed, document = functions()
    burn = mixed["burn (workload.py)"]

    assert (burn["kind"], burn["language"], burn["module"]) == ("jit", "python", "workload.py")
    assert "language" not in mixed["spin_in_c"] and mixed["spin_in_c"]["self"] > 300
    assert burn["self"] >= burn["total"] - document["parts"]["kernel"]
    assert functions("--frames", "all")[0]["burn (workload.py)"]["self"] == 0
    assert {frame["file"] for frame in document["frames"] if frame["name"] == KEY} \
        == {str(SCRIPTS / "through_c.py")}


def test_the_stream_has_the_same_stacks(recorded):
    samples = [line for line in map(json.loads, recorded.stream.read_text().splitlines())
               if line["type"] == "sample"]
    keyed = [sample["stack"] for sample in samples
             if any(frame["name"] == KEY for frame in sample["stack"])]

    assert sorted(tuple(frame["name"] for frame in stack) for stack in keyed) == sorted(
        stack[1:] for stack, count in recorded.run.folded.through(KEY).counts.items()
        for _ in range(count))
    assert {(frame["kind"], frame["language"], frame["module"]) for stack in keyed
            for frame in stack if frame["name"] == KEY} \
        == {("jit", "python", str(SCRIPTS / "through_c.py"))}


def test_other_readers_of_pprof_take_it(recorded):
    parca.assert_acceptable(recorded.saved.read_bytes())
    assert sum(count for stack, count in go_stacks(recorded.saved, "-sample_index=0").items()
               if in_order(stack, "sorts (through_c.py)", LOOP, KEY)) \
        == recorded.run.folded.through(KEY).total


def test_diff_compares_functions(recorded, tmp_path):
    report("--ignore", "^key ", "-o", tmp_path / "less.pb.gz", recorded.saved)
    comparison = diff_json(tmp_path / "less.pb.gz", recorded.saved)
    [key] = [function for function in comparison["functions"] if function["name"] == KEY]

    assert (key["language"], key["before"]["total"], key["after"]["total"]) \
        == ("python", 0, recorded.run.folded.through(KEY).total)


def test_the_viewer_colours_script_frames_and_offers_the_choices(recorded, tmp_path):
    page = tmp_path / "graph.html"
    report("-o", page, recorded.saved)
    with chromium() as driver:
        viewer = Viewer(driver).open(page.as_uri())
        assert viewer.choices("#frames") == ["Mixed frames", "Script frames", "All frames",
                                             "Native frames"]
        name, own, *_ = viewer.table()[0]
        expected = re.search(r"(\S+%) +\S+% +burn \(workload.py\)", report(recorded.saved))[1]
        assert (name, own) == ("burn (workload.py)", expected)

        viewer.choose("#frames", 1)
        assert viewer.name_at(2, 0.2) == "<module> (through_c.py)"
        assert viewer.colour_at(2, 0.2) == viewer.hover(2, 0.2)["Kind"] == "Script"

        viewer.choose("#frames", 3)
        assert LOOP in viewer.functions() and "Script" not in viewer.legend()
        assert driver.current_url.endswith("frames=native") and driver.get_log("browser") == []
    assert "script</text>" in report("--format", "svg", recorded.saved)


def test_a_native_recording_reads_no_state(profiler, tmp_path):
    run = profiler.record("--frames", "native", "-o", tmp_path / "saved.pb.gz", "--",
                          *SYSTEM.command, SCRIPTS / "split.py", 0.5)

    assert run.folded.through(LOOP).total > 300
    assert b"split.py)" not in gzip.decompress((tmp_path / "saved.pb.gz").read_bytes())
    assert not run.stats["script_stacks"] + sum(run.stats["script_frames_lost_by_cause"].values())
    assert not list(tmp_path.glob("cache/profile/*.runtime"))


@pytest.mark.parametrize("options", [["--unwind", "fp"], ["--wall"], ["-e", "cpu-clock", "-e",
                                                                      "page-faults"]], ids=" ".join)
def test_other_modes_have_the_frames(options, profiler, host):
    target = host.start_gated(*SYSTEM.command, SCRIPTS / "recursion.py", 2, 0.3)
    run = attach_warm(profiler, target, *options)
    target.finish()
    run.wait()
    folded = Folded.parse((run.folder / "out.folded").read_text())

    assert_nearly_all(through_function(folded, "pong"),
                      lambda stack: names_in(stack)[:3] == ("<module>", "ping", "pong"))


def test_each_interval_of_the_daemon_has_the_names(profiler, host, tmp_path):
    target = host.start(*SYSTEM.command, SCRIPTS / "recursion.py", 2, 60)
    run = profiler.start("daemon", "-F", 499, "-p", target.pid, "--interval", "500ms",
                         "--dir", tmp_path / "archive")

    def named():
        return [path for path in (tmp_path / "archive").rglob("*.pb.gz")
                if through_function(report_folded(path), "pong").total]

    wait_until(lambda: len(named()) >= 3, "three intervals with Python's frames")
    run.stop(signal.SIGTERM)
    assert not report_folded(tmp_path / "archive").through("[unknown]")


def test_top_lists_the_function(profiler, host):
    target = host.start(*SYSTEM.command, SCRIPTS / "recursion.py", 2, 60)
    run = profiler.start("top", "-F", 499, "-p", target.pid, "--interval", "500ms", "--top", 1)

    wait_until(lambda: re.search(r"burn \(workload.py\) +workload.py", run.stdout), "the function")
    run.stop()
