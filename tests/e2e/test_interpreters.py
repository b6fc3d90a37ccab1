"""The frames of each version of Ruby, PHP and Perl: which they are, and where among the native."""

import re
from collections import defaultdict

import pytest

from harness.interpreters import (INTERPRETERS, PERL, USUAL, WITH_JIT, is_script, names_in, on,
                                  script_of, through_function)
from harness.programs import WORKLOAD_SOURCES, compile_program
from harness.sandbox import status_field, wait_until
from harness.saved import report_folded
from harness.scripts import assert_nearly_all, attach_warm, in_order, losses
from harness.tolerance import SIGMAS


@pytest.fixture
def record(interpreter, profiler, host, module_cache, saved, tmp_path):
    """record(SCRIPT, ARGUMENT...) profiles a workload from the end of its warm_up()."""
    def run(script, *arguments, options=(), flags=(), **keywords):
        target = host.start_gated("env", f"SCRATCH={tmp_path}", *interpreter.command, *flags,
                                  interpreter.script(script), *arguments)
        started = attach_warm(profiler, target, "-o", saved, *options, env=module_cache, **keywords)
        target.finish()
        return started.wait()
    return run


def own_functions(interpreter, stack):
    """Those that the workload defines outside any class, by the names that it gives them."""
    prefix = interpreter.function("")
    return tuple(name.removeprefix(prefix) for name, frame in zip(names_in(stack), script_of(stack))
                 if re.fullmatch(prefix + r"\w+", name) and "<builtin>" not in frame)


def burning(interpreter, folded, caller):
    """In burn() itself."""
    return through_function(folded, interpreter.function(caller)).where(
        lambda stack: names_in(stack)[-1] == interpreter.function("burn"))


@on(INTERPRETERS + WITH_JIT)
def test_three_functions_get_their_shares(interpreter, record):
    run = record("split", 2, rate=2999)
    total, tax = {"ruby": ("Cart#total", "Cart.tax")}.get(interpreter.language,
                                                          ("Cart::total", "Cart::tax"))
    file = interpreter.script("split").name
    work = through_function(run.folded, interpreter.function("work"))
    found = work.tally(lambda stack: script_of(stack)[-1])

    assert SIGMAS * (0.25 / work.total) ** 0.5 < 0.035, "too few samples to judge"
    assert [abs(found[f"{name} ({file})"] / work.total - share) <= 0.03 for name, share
            in ((total, 0.5), (tax, 0.3), (interpreter.function("ship"), 0.2))] == [True] * 3, found
    assert_nearly_all(work, lambda stack: stack[1] == "_start" and "[unknown]" not in stack
                      and names_in(stack)[:2] == (interpreter.main, interpreter.function("work")))
    assert sum(losses(run).values()) <= 0.002 * work.total
    assert run.stats["samples_sent"] < run.stats["unwound_in_user"] + 0.05 * work.total
    assert run.stats["unwound_in_kernel"] > 0.8 * work.total


def as_in_backtrace(interpreter, frame):
    """Before 3.4, that of Ruby has no classes. None has a place in C code."""
    name, place = re.fullmatch(r"(.*?) \((?!\d+ levels)(.*)\)", frame).groups()
    if interpreter.language == "ruby" and interpreter.version < "3.4":
        name = re.sub(r"[\w:]+[#.]", "", name)
    return name, "" if place == "<builtin>" else place


@on(INTERPRETERS)
def test_a_stopped_program_has_the_functions_files_and_lines_of_its_own_backtrace(
        interpreter, profiler, host, module_cache, saved, tmp_path):
    truth = tmp_path / "backtraces"
    target = host.start(*interpreter.command, interpreter.script("parked"), truth)
    state = "T" if interpreter.language == "ruby" else "S"
    wait_until(lambda: truth.exists() and truth.read_text()
               and status_field(target.pid, "State")[0] == state, "it to stop")
    profiler.run("--off-cpu", "-d", 0.3, "-p", target.pid, "-o", saved, env=module_cache)
    stacks = report_folded("--by", "tid", "--lines", "--frames", "script", saved)
    backtraces = defaultdict(list)
    for tid, name, file, line in (row.split("\t") for row in truth.read_text().splitlines()):
        backtraces[tid].append((name, f"{file}:{line}" if file else ""))

    assert sum(map(len, backtraces.values())) >= 12
    for tid, frames in backtraces.items():
        [stack] = stacks.where(lambda stack: stack[0].endswith(f"/{tid}"))
        ours = [as_in_backtrace(interpreter, frame) for frame in stack[1:-1]]
        # Ruby gives a C function the place of its caller.
        assert [(name, place or theirs) for (name, place), (_, theirs) in zip(ours, frames)] \
            == frames and len(ours) == len(frames)
    if interpreter.language == "ruby":
        assert {"Shop::Cart#initialize (parked.rb)", "block in Shop::Cart#total (parked.rb)",
                "Hash#each_pair (<builtin>)", "Shop.größe (parked.rb)", "Kernel#sleep (<builtin>)"
                } <= report_folded(saved).frames


@on(INTERPRETERS + WITH_JIT)
def test_recursion_300_deep_has_its_exact_frames(interpreter, record):
    deepest = burning(interpreter, record("scenes", "recursion", 300).folded, "ping")

    assert_nearly_all(deepest, lambda stack: own_functions(interpreter, stack)
                      == ("recursion", *["ping", "pong"] * 150, "burn"))


@on(INTERPRETERS)
def test_a_freed_function_never_lends_its_name(interpreter, record):
    folded = record("scenes", "churn").folded

    for parity, caller in enumerate(("even", "odd")):
        frames = [frame for stack in burning(interpreter, folded, caller) for frame in stack
                  if "made_" in frame]
        numbers = [set(map(int, re.findall(r"made_(\d+)", frame))) for frame in frames]
        assert len(set(frames)) > 50
        assert [found for found in numbers if len(found) != 1 or min(found) % 2 != parity] == []


@on(INTERPRETERS + WITH_JIT)
def test_frames_are_right_while_calls_begin_and_end(interpreter, record, saved):
    run = record("scenes", "calls", rate=9973)
    calls = through_function(run.folded, interpreter.function("calls"))
    possible = {("calls", *rest) for rest in (
        (), ("cpu_time",), ("left",), ("right",), ("left", "left_leaf"), ("right", "right_leaf"))}
    everything = report_folded("--frames", "all", saved)

    assert set(calls.tally(lambda stack: own_functions(interpreter, stack))) - possible == set()
    assert sum(losses(run).values()) <= 0.005 * calls.total
    assert_nearly_all(calls, lambda stack: stack[1] == "_start", fewest=1000)
    source = interpreter.script("scenes").read_text().splitlines()
    lines = {int(found[1]) for frame in report_folded("--lines", saved).frames
             if (found := re.search(r"right_leaf \(.*:(\d+)\)", frame))}
    assert lines and all("right_leaf" in "".join(source[line - 4:line]) for line in lines), lines
    # The native code that has called back lies between the two.
    leaf, caller = interpreter.functions(*(
        ("left_leaf", "left") if interpreter.language == "php" else ("right_leaf", "right")))
    assert_nearly_all(through_function(everything, leaf), lambda stack: not all(map(
        is_script, stack[stack.index(f"{caller} ({interpreter.script('scenes').name})"):
                         stack.index(f"{leaf} ({interpreter.script('scenes').name})")])), fewest=5)


@on([each for each in USUAL + WITH_JIT if each.source == "system"])
def test_script_and_c_frames_are_in_their_true_order(interpreter, record, tmp_path):
    library = compile_program(tmp_path / "libhelpers.so", WORKLOAD_SOURCES / "python/helpers.c",
                              "-shared", "-fPIC")
    folded = burning(interpreter, record("scenes", "through_c", library).folded, "called_back")
    outer, inner = (f"{name} ({interpreter.script('scenes').name})"
                    for name in interpreter.functions("through_c", "called_back"))

    def in_c(stack):
        return next(frame for frame in stack
                    if re.match(r"Util\.so|XS_List" if interpreter == PERL else "call_back", frame))

    assert_nearly_all(folded, lambda stack: in_order(stack, "_start", outer, in_c(stack), inner))


@on(INTERPRETERS, "ruby")
def test_rubys_threads_fibers_and_children(interpreter, record):
    folded = record("scenes", "kinds", options=["--children"]).folded

    for function, outer in (("in_thread", ("block in Object#kinds",)),
                            ("in_fiber", ("block (2 levels) in Object#kinds",))):
        assert_nearly_all(burning(interpreter, folded, function), lambda stack: names_in(stack)
                          == (*outer, *interpreter.functions(function, "burn"))
                          and "[incomplete]" not in stack)
    assert_nearly_all(burning(interpreter, folded, "in_child"), lambda stack: own_functions(
        interpreter, stack) == ("kinds", "in_child", "burn"))


@on(INTERPRETERS, "ruby")
def test_a_method_of_rubys_has_its_own_class_or_none(interpreter, record):
    found = burning(interpreter, record("scenes", "classes").folded, "classes").tally(
        lambda stack: names_in(stack)[-2])

    assert set(found) - {"copied"} | {"Copy#copied"} \
        == {"anonymous", "Copy#copied", "Original#copied"}
    assert found["Original#copied"] < 0.5 * found.total()


@on(INTERPRETERS, "perl")
def test_perls_xs_subs_sort_blocks_evals_and_threads(interpreter, record):
    folded = record("scenes", "kinds").folded
    in_xs = through_function(folded, "main::in_xs").where(
        lambda stack: any(re.match(r"Util\.so|XS_List", frame) for frame in stack))

    assert_nearly_all(in_xs, lambda stack: names_in(stack)[-2:]
                      == ("main::in_xs", "List::Util::uniq"), fewest=20)
    for function, inner in ("in_sort", ()), ("in_eval", ("(eval)", "(eval)")):
        assert_nearly_all(burning(interpreter, folded, function), lambda stack: names_in(stack)
                          == ("<main>", "main::kinds", f"main::{function}", *inner, "main::burn"))
    if interpreter.source != "plain":
        assert_nearly_all(burning(interpreter, folded, "in_thread"), lambda stack: names_in(stack)
                          == ("(eval)", "main::in_thread", "main::burn"))


@on(INTERPRETERS, "perl")
def test_what_an_earlier_call_has_left_behind_is_no_frame_of_perls(interpreter, record):
    folded = record("scenes", "leftovers", rate=9973).folded

    for function, inner in (("with_eval", {"(eval)", "List::Util::sum"}), ("with_block", set()),
                            ("with_sub", {"main::left_leaf"}), ("with_own_arguments", set())):
        own = through_function(folded, f"main::{function}")
        assert own.total > 100
        assert {name for stack in own for name in names_in(stack)[3:]} <= inner


@on(INTERPRETERS, "php")
def test_an_exception_has_the_line_that_it_passes(interpreter, record, saved):
    record("scenes", "exceptions")
    source = interpreter.script("scenes").read_text().splitlines()
    lines = report_folded("--lines", "--frames", "script", saved).tally(
        lambda stack: (found := re.fullmatch(r"(?:throws|passes) .*:(\d+)\)", stack[-1]))
        and source[int(found[1]) - 1].split()[0])
    del lines[None]

    assert lines["function"] <= 0.02 * lines.total() and lines["throws();"] > 5


@on(INTERPRETERS, "php")
@pytest.mark.parametrize("depth", [63, 64])
def test_phps_generators_show_those_that_delegate_to_them_up_to_a_limit(interpreter, depth, record):
    folded = burning(interpreter, record("scenes", "generators", depth).folded, "delegates")

    assert_nearly_all(folded, lambda stack: "[truncated]" in stack if depth > 63
                      else names_in(stack) == ("{main}", "generators", "iterator_to_array",
                                               *["delegates"] * (depth + 1), "burn"))


@on(USUAL)
def test_names_and_paths_beyond_their_limits_are_cut(interpreter, record, saved):
    record("scenes", "long_names")
    [frame] = {frame for frame in report_folded("--lines", saved).frames
               if "nnn" in frame and ":" in frame.rpartition("/")[2]}
    name, path = re.fullmatch(r"(.*) \((.*):\d+\)", frame).groups()

    assert name == interpreter.function("n" * 512 + "...")
    assert re.fullmatch(r"\.\.\.[d/]+/long\.\w+", path) and len(path) == 3 + 512


@on(USUAL)
def test_beyond_the_depth_limit_the_outer_frames_are_counted_and_marked(interpreter, record):
    run = record("scenes", "recursion", 900)
    deep = burning(interpreter, run.folded, "pong")

    assert_nearly_all(deep, lambda stack: len(script_of(stack)) == 512
                      and in_order(stack, "_start", "[truncated]", script_of(stack)[0]))
    assert losses(run)["depth_limit"] >= deep.total


@on(WITH_JIT, "php")
def test_a_name_from_a_perf_map_takes_the_place_of_ours(interpreter, record):
    run = record("split", 0.3, flags=["-dopcache.jit_debug=16"])
    compiled = run.folded.where(lambda stack: "$Cart::total$" in stack[-1])

    assert_nearly_all(compiled, lambda stack: names_in(stack) == ("{main}", "work"))
