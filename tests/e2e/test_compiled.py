"""What holds for Java and for JavaScript alike, on each version."""

import json
import re

import pytest

from harness import parca
from harness.compiled import JAVA, NODE, RUNTIMES, is_whole, on
from harness.folded import Folded
from harness.programs import BUILD
from harness.sandbox import wait_until
from harness.saved import report, report_folded
from harness.scripts import assert_nearly_all, attach_warm, in_order, losses
from harness.tolerance import SIGMAS

SHARES = {"total": 0.5, "tax": 0.3, "ship": 0.2}
TIERS = {True: [[], ["-Xint"], ["-XX:TieredStopAtLevel=1"]], False: [[], ["--no-opt"]]}


def churn_of(runtime, seconds):
    """The arguments and the flags."""
    if runtime.is_java:
        return ("Churn", BUILD / "workloads/java", seconds), ["-Xmx32m"]
    return ("Churn", seconds), ["--expose-gc"]


@pytest.mark.parametrize("runtime, flags", [
    pytest.param(runtime, flags, id=" ".join([runtime.name, *flags]))
    for runtime in RUNTIMES for flags in TIERS[runtime.is_java]])
def test_three_functions_get_their_shares(runtime, flags, record_compiled, saved):
    run = record_compiled("Split", 2.5, flags=flags, rate=2999)
    work = runtime.through(run.folded, "work")
    found = work.tally(lambda stack: next(iter(runtime.calls_from("checkOut", stack)[1:]), None))

    assert SIGMAS * (0.25 / work.total) ** 0.5 < 0.035, "too few samples to judge"
    assert [abs(found[name] / work.total - share) <= 0.03
            for name, share in SHARES.items()] == [True] * 3, found
    assert_nearly_all(work, is_whole)
    assert sum(losses(run).values()) <= 0.002 * work.total
    assert run.stats["samples_sent"] < run.stats["unwound_in_user"] + 0.25 * run.stats["samples"]
    if flags in ([], ["-XX:TieredStopAtLevel=1"]):
        assert report_folded("-a", saved).where(lambda stack: any(
            re.search(r"spin( .*)?_\[i\]$", frame) for frame in stack)).total > 0.5 * work.total


@on(RUNTIMES)
def test_recursion_400_deep_has_its_exact_frames(runtime, record_compiled):
    run = record_compiled("Recursion", 400, 1)
    deepest = runtime.through(runtime.through(run.folded, "work"), "bottom")
    expected = ("work", *["ping", "pong"] * 200, "bottom")

    assert_nearly_all(deepest, lambda stack: is_whole(stack) and runtime.calls_from("work", stack)
                      in (expected, (*expected, "spin")), fewest=300)


@on([JAVA, NODE])
def test_beyond_the_depth_limit_the_stack_is_marked(runtime, record_compiled):
    flags = ["-XX:-Inline"] if runtime.is_java else ["--no-turbo-inlining"]
    run = record_compiled("Recursion", 3000, 0.3, flags=flags, options=["--max-depth", 2048])
    deepest = runtime.through(run.folded, "bottom").where(
        lambda stack: len(runtime.names_in(stack)) > 10)

    assert_nearly_all(deepest, lambda stack: stack[1] == "[truncated]"
                      and len(runtime.names_in(stack)) == (1280 if runtime.is_java else 512))
    assert losses(run)["depth_limit"] >= deepest.total


@on(RUNTIMES)
def test_code_that_is_freed_never_lends_its_name(runtime, record_compiled):
    arguments, flags = churn_of(runtime, 2)
    run = record_compiled(*arguments, flags=flags)
    guests = run.folded.where(lambda stack: re.search(r"[Gg]uest[EO]\d", ";".join(stack)))

    assert len({frame for frame in guests.frames if "uest" in frame}) > 20
    assert not guests.where(lambda stack: any(
        caller in runtime.names_in(stack) and f"uest{letter}" in ";".join(stack)
        for caller, letter in (("even", "O"), ("odd", "E"))))
    allowed = 0.02 * run.stats["script_stacks"]
    assert sum(losses(run).values()) <= allowed + SIGMAS * allowed ** 0.5


@pytest.mark.long
@on([JAVA, NODE])
def test_memory_stays_flat_while_code_comes_and_goes(runtime, profiler, host, module_cache,
                                                     tmp_path):
    def peak_after(intervals):
        wait_until(lambda: len(list(tmp_path.glob("archive/*.pb.gz"))) >= intervals, "intervals")
        return run.peak_bytes()

    arguments, flags = churn_of(runtime, 60)
    target = host.start(*runtime.command(*arguments, flags=flags))
    run = profiler.start("daemon", "-F", 999, "-p", target.pid, "--interval", "500ms", "--dir",
                         tmp_path / "archive", env=module_cache)
    early, middle, late = peak_after(8), peak_after(20), peak_after(32)
    run.stop()

    # A file that is first met late makes one step. A leak shows in both halves.
    assert min(middle - early, late - middle) < 2 << 20
    assert sum("uest" in frame for frame in report_folded(tmp_path / "archive").frames) > 100


@on([JAVA, NODE])
def test_each_format_and_each_choice_has_the_frames(runtime, record_compiled, saved, tmp_path):
    stream = tmp_path / "stream.jsonl"
    run = record_compiled("Split", 0.7, options=["-o", "-", "--events", stream])
    name, module, language = (("shop.Split.tax", "Split.java", "java") if runtime.is_java
                              else ("tax (split.js)", "split.js", "javascript"))
    views = {choice: report_folded("--frames", choice, saved)
             for choice in ("mixed", "script", "all", "native")}
    functions = json.loads(report("--format", "json", saved))["functions"]
    [function] = [function for function in functions if function["name"] == name]
    streamed = [line for line in map(json.loads, stream.read_text().splitlines())
                if line["type"] == "sample" and any(
                    (frame["name"], frame.get("language")) == (name, language)
                    for frame in line["stack"])]

    assert views["mixed"].counts == run.folded.counts and report(saved) == run.stdout
    assert views["script"].tally(runtime.names_in) == views["all"].tally(runtime.names_in) \
        == run.folded.tally(runtime.names_in)
    assert not views["native"].where(runtime.names_in)
    assert_nearly_all(views["all"].through(name), lambda stack: "[unknown]" in stack)
    assert (function["kind"], function["language"], function["module"]) == ("jit", language, module)
    assert function["total"] == len(streamed) == run.folded.through(name).total > 100
    assert not re.search("perf-basic-prof|PreserveFramePointer", run.stdout)
    parca.assert_acceptable(saved.read_bytes())


@on([JAVA, NODE])
@pytest.mark.parametrize("options", [
    ["--unwind", "fp"], ["--wall"], ["-e", "cpu-clock", "-e", "tracepoint:syscalls:sys_enter_sync"],
], ids=" ".join)
def test_other_modes_have_the_frames(runtime, options, isolated_profiler, namespace, module_cache,
                                     tmp_path):
    namespace.run("mount", "--mkdir", "-t", "tracefs", "nodev", tmp_path / "tracefs")
    target = namespace.start_gated(*runtime.command("Recursion", 2, 0.4))
    run = attach_warm(isolated_profiler, target, *options, env=module_cache)
    target.finish()
    run.wait()
    work = runtime.through(Folded.parse((run.folder / "out.folded").read_text()), "work")

    assert_nearly_all(runtime.through(work, "bottom"), lambda stack: in_order(
        runtime.names_in(stack), "work", "ping", "pong", "bottom"))
