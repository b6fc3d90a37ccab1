"""The frames of each version of CPython: which they are, and where among the native ones."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from harness.programs import compile_program
from harness.python import GIL, PYTHONS, SCRIPTS, is_script, names_in, script_of, through_function
from harness.sandbox import status_field, wait_until
from harness.saved import report, report_folded
from harness.scripts import assert_nearly_all, attach_warm, in_order, losses
from harness.tolerance import SIGMAS

LAYOUT_OFFSET = 48  # in a struct runtime_description
LOOP = "_PyEval_EvalFrameDefault"


def on(pythons):
    return pytest.mark.parametrize("python", pythons, ids=lambda python: python.name)


on_all = on(PYTHONS)
with_ctypes = on([python for python in PYTHONS if not python.is_on_musl])


@pytest.fixture(scope="module")
def helpers(tmp_path_factory):
    library = tmp_path_factory.mktemp("helpers") / "libhelpers.so"
    return compile_program(library, SCRIPTS / "helpers.c", "-shared", "-fPIC")


@pytest.fixture
def record(python, profiler, host, module_cache, saved):
    """record(SCRIPT, ARGUMENT...) profiles a workload from the end of its warm_up()."""
    def run(script, *arguments, options=(), flags=(), **keywords):
        target = host.start_gated(*python.command, *flags, SCRIPTS / script, *arguments)
        started = attach_warm(profiler, target, "-o", saved, *options, env=module_cache, **keywords)
        target.finish()
        started.target = target
        return started.wait()
    return run


@on_all
def test_three_functions_get_their_shares_and_the_layout_is_that_of_the_headers(
        python, record, tmp_path):
    run = record("split.py", 2, rate=2999)
    shares = {python.frame(name, "split.py"): share
              for name, share in (("Cart.total", 0.5), ("tax", 0.3), ("ship", 0.2))}
    work = through_function(run.folded, "main")
    found = work.tally(lambda stack: script_of(stack)[-1])

    assert SIGMAS * (0.25 / work.total) ** 0.5 < 0.035, "too few samples to judge"
    assert [abs(found[frame] / work.total - share) <= 0.03
            for frame, share in shares.items()] == [True] * 3, found
    assert_nearly_all(work, lambda stack: names_in(stack)[:2] == ("<module>", "main")
                      and "[incomplete]" not in stack)
    assert sum(losses(run).values()) <= 0.002 * work.total
    assert run.stats["samples_sent"] < run.stats["unwound_in_user"] + 0.05 * work.total
    [description] = run.runtimes.values()
    assert description[LAYOUT_OFFSET:].startswith(python.layout_by_headers(tmp_path)[0])


@on_all
@pytest.mark.parametrize("when", ["before", "during"])
def test_sleeping_threads_have_the_functions_files_and_lines_of_their_tracebacks(
        python, when, record, profiler, host, module_cache, saved, tmp_path):
    truth = tmp_path / "tracebacks.json"
    if when == "during":
        record("parked.py", when, truth, options=["--off-cpu"])
    else:
        target = host.start(*python.command, SCRIPTS / "parked.py", when, truth)
        wait_until(lambda: status_field(target.pid, "State")[0] == "T", "it to stop")
        profiler.run("--off-cpu", "-d", 0.3, "-p", target.pid, "-o", saved, env=module_cache)
    stacks = report_folded("--by", "tid", "--lines", "--frames", "script", saved)
    tracebacks = json.loads(truth.read_text())

    assert len(tracebacks) == 4
    for tid, frames in tracebacks.items():
        own = stacks.where(lambda stack: stack[0].endswith(f"/{tid}"))
        assert (*(f"{name} ({file}:{line})" for name, file, line in frames), "[sleeping]") \
            in {stack[1:] for stack in own}, own
    assert "far (лавка/__init__.py)" in report_folded(saved).frames


@on_all
def test_recursion_300_deep_has_its_exact_frames(python, record):
    run = record("recursion.py", 300, 0.3)
    deepest = through_function(through_function(run.folded, "ping"), "burn")

    assert_nearly_all(deepest, lambda stack: names_in(stack)
                      == ("<module>", *["ping", "pong"] * 150, "burn"))
    assert not deepest.where(lambda stack: len(script_of(stack)) not in (1, 302)
                             and "[unknown]" not in stack)


@with_ctypes
def test_python_and_c_frames_are_in_their_true_order(python, record, helpers, saved):
    mixed = record("through_c.py", helpers).folded
    everything = report_folded("--frames", "all", saved)

    def frame(name):
        return f"{name} (through_c.py)"

    burn = "burn (workload.py)"
    assert_nearly_all(mixed.through(frame("key")), lambda stack: script_of(stack)[:3] == (
        frame("<module>"), frame("sorts"), frame("key"))
        and stack[stack.index(frame("key")) - 1] == frame("sorts"))
    assert_nearly_all(mixed.through(frame("called_back")), lambda stack: in_order(
        stack, frame("calls_c"), "call_back", frame("called_back"))
        and (in_order(stack, frame("called_back"), burn)
             or in_order(stack, frame("called_back"), "spin_in_c")))
    assert_nearly_all(mixed.through(frame("on_foreign_thread")), lambda stack: in_order(
        stack, "foreign_thread", "call_back", frame("on_foreign_thread"), burn))
    assert_nearly_all(mixed.through("foreign_thread").through("spin_in_c"),
                      lambda stack: not script_of(stack), fewest=20)
    assert_nearly_all(mixed.through(frame("handler")), lambda stack: in_order(
        stack, frame("interrupted"), frame("handler"), burn))
    assert_nearly_all(mixed.through(frame("without_gil")), lambda stack: in_order(
        stack, python.frame("Thread.run", "threading.py"), frame("without_gil"), "spin_in_c"))
    assert not mixed.where(lambda stack: script_of(stack) and any(
        name.startswith(LOOP) or re.match(r"python[\d.t]*\+0x", name) for name in stack))

    # Each call of the loop comes just after the frames that it runs.
    keyed = everything.through(frame("key")).through(burn)
    assert_nearly_all(keyed, lambda stack: in_order(
        stack, "Py_BytesMain", frame("sorts"), frame("key"), burn)
        and not is_script(stack[stack.index(frame("sorts")) + 1])
        and stack[stack.index(frame("sorts")) + 1].startswith((LOOP, "python")))


@on_all
def test_workers_threads_generators_and_the_running_coroutine(python, record):
    folded = record("kinds.py", options=["--children"]).folded.through("burn (workload.py)")

    def ends(function, *callers):
        assert_nearly_all(through_function(folded, function), lambda stack: names_in(stack)[
            -len(callers) - 2:] == (*callers, function, "burn"))

    ends("in_worker", "<module>", "forks")
    ends("in_thread", python.frame("Thread.run", "").partition(" ")[0])
    ends("producer", "<module>", "consumer")
    ends("running", "awaits")
    assert not through_function(folded, "suspended")


@on_all
def test_a_freed_function_never_lends_its_name(python, record):
    made = record("churn.py", 1, rate=2999).folded.where(
        lambda stack: any("(<made" in frame for frame in stack))
    numbers = set()

    for stack in made:
        own = {int(number) for frame in script_of(stack) for number in re.findall(r"\d{7}", frame)}
        assert len(own) == 1, stack
        assert ("even", "odd")[min(own) % 2] in names_in(stack), stack
        numbers |= own
    # Were names lent, a few would stand for all.
    assert len(numbers) > min(made.total, max(numbers)) / 4 > 100


@on_all
def test_a_freed_function_never_lends_its_lines(python, record, saved):
    record("twins.py", 0.5)
    folded = report_folded("--lines", "--frames", "script", saved)

    for line in 2, 40:
        work = through_function(through_function(folded, f"at_line_{line}"), "work")
        assert_nearly_all(work, lambda stack: f"work (<string>:{line})" in stack)


@on_all
@pytest.mark.parametrize("calls", [("sorts", "key"), ("throws", "delegates", "catches")],
                         ids=lambda calls: calls[0])
def test_frames_are_right_while_the_loop_is_entered_and_left(python, calls, record):
    run = record("restless.py", calls[0], rate=2999)
    seen = {names_in(stack) for stack in run.folded
            if set(names_in(stack)) & set(calls) and "[unknown]" not in stack}
    if python.minor == 8:  # It passes an exception on without a frame.
        calls = tuple(name for name in calls if name != "delegates")

    assert ("<module>", calls[0]) in seen
    assert seen <= {("<module>", *calls[:depth + 1]) for depth in range(len(calls))}
    # Up to 3.10, a generator that is thrown into does not always know its caller.
    if calls[0] == "sorts" or python.minor > 10:
        assert sum(losses(run).values()) <= 0.01 * run.folded.total


@with_ctypes
def test_a_thread_that_stays_far_down_in_c_has_its_frames(python, profiler, host, helpers):
    source = (f"import ctypes, os\ndef calls(): ctypes.CDLL('{helpers}').descend(600, 600000)\n"
              "os.write(1, b'ready\\n'); calls()")
    target = host.start_gated(*python.command, "-c", source)
    deep = profiler.record("-d", 2, "-p", target.pid).folded.through("descend")
    named = deep.where(lambda stack: in_order(stack, "calls (<string>)", "descend"))

    assert named.total > 0.5 * deep.total > 20
    assert_nearly_all(deep, lambda stack: "[truncated]" in stack, fewest=20)


@on([python for python in PYTHONS if python.has_gil])
def test_waiting_for_the_gil_is_told_from_other_waits(python, record, saved):
    record("contend.py", options=["--off-cpu"])
    asleep = report_folded(saved).through("[sleeping]")
    busy = through_function(asleep, "busy")

    assert busy.through(GIL).total > 0.9 * busy.total > 100_000
    assert all(in_order(stack, "burn (workload.py)", GIL) for stack in
               busy.through(GIL).through("burn (workload.py)"))
    for function in "sleeps", "locked":
        other = through_function(asleep, function)
        assert other.total - other.through(GIL).total > 700_000
    selves = {function["name"]: function["self"]
              for function in json.loads(report("--format", "json", saved))["functions"]}
    assert selves[GIL] >= busy.through(GIL).total and selves["sleeps (contend.py)"] > 700_000


@with_ctypes
def test_garbage_costs_the_frames_that_it_hides_and_nothing_else(
        python, record, helpers, saved, tmp_path):
    run = record("garbage.py", helpers, *python.layout_by_headers(tmp_path)[1])
    spoilt = report_folded("--frames", "native", saved).through("spoil")
    lost = Counter(losses(run))

    assert_nearly_all(spoilt, lambda stack: in_order(stack, "Py_BytesMain", "spoil", "spin_in_c")
                      and "[incomplete]" not in stack)
    assert {script_of(stack) for stack in run.folded.through("spoil").through("spin_in_c")} \
        == {(), ("<module> (garbage.py)",)}
    assert_nearly_all(through_function(run.folded.through("spin_in_c"), "<module>"),
                      lambda stack: in_order(stack, "<module> (garbage.py)", "[unknown]", "spoil"))
    assert min(lost["state_corrupt"], lost["thread_not_found"], lost["name_unreadable"]) > 100
    assert abs(sum(lost.values()) - spoilt.total) <= 0.02 * spoilt.total + 5
    assert_nearly_all(through_function(run.folded, "sound"),
                      lambda stack: names_in(stack)[:2] == ("<module>", "sound"))


@with_ctypes
def test_only_a_private_mapping_of_a_file_is_paged_in(python, record, helpers):
    """The workload itself looks at its pages."""
    assert losses(record("untouched.py", helpers))["name_unreadable"] > 100


@pytest.mark.parametrize("python, option", [
    pytest.param(python, option, id=f"{python.name}-{option}") for python in PYTHONS
    for option, since in (("perf", 12), ("perf_jit", 13)) if python.minor >= since
    and not python.is_on_musl])
def test_trampolines_do_no_harm(python, option, record, saved):
    run = record("recursion.py", 4, 0.5, flags=["-X", option], options=["-o", "-"])
    for written in f"perf-{run.target.pid}.map", f"jit-{run.target.pid}.dump":
        Path("/tmp", written).unlink(missing_ok=True)

    def functions(stack):
        return tuple(re.match(r"(?:py::)?(.*?)(?::[/<]| \()", frame)[1] for frame in stack
                     if is_script(frame) or frame.startswith("py::"))

    for choice in "mixed", "script", "all":
        work = report_folded("--frames", choice, saved).where(
            lambda stack: {"pong", "burn"} <= set(functions(stack)))
        assert_nearly_all(work, lambda stack: "[incomplete]" not in stack and functions(stack)
                          == ("<module>", "ping", "pong", "ping", "pong", "burn"))
        assert any(frame.startswith("py::") for frame in work.frames) == (option == "perf")
        assert choice == "all" or not work.through("[unknown]")
    assert "Java" not in run.stdout
