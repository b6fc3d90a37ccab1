"""Generated code gets the name that it had at the time: from jitdumps, and from before a fork."""

import os
import re

import pytest

from harness.jit import USER
from harness.profiler import RATE
from harness.programs import compile_program
from harness.sandbox import children_of
from harness.tolerance import assert_samples

SECONDS = 0.08  # Of each run.


@pytest.fixture(scope="module")
def jit(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("jit") / "jit", "generated/jit_steps.c")


@pytest.fixture
def start(namespace, jit, tmp_path):
    """start(STEPS) returns at the first gate. The maps go to a /tmp of its own."""
    def start_jit(steps, prefix=()):
        (tmp_path / "tmp").mkdir()
        words = re.sub(r"run:\d+(?= |$)", rf"\g<0>:{SECONDS}", steps).split()
        return namespace.start_gated(
            *prefix, "unshare", "--mount", "sh", "-c",
            f'cd {tmp_path} && exec 9<{jit} && mount --bind tmp /tmp && exec /proc/self/fd/9 "$@"',
            "sh", *words)
    return start_jit


@pytest.fixture
def record(profiler, start, module_cache):
    def record_steps(steps, *options, prefix=()):
        target = start(steps, prefix)
        run = profiler.attach("-aU", *options, "--children", "-p", target.pid, env=module_cache)
        target.finish()
        return run.wait()
    return record_steps


def assert_runs(run, *names):
    """Each run of the workload was given the name at its place in the list, and no other."""
    generated = run.folded.where(lambda stack: stack[-1].endswith("_[j]"))
    for name in names:
        assert_samples(generated.ending(f"{name}_[j]").total, SECONDS * names.count(name), RATE)
    strays = generated.where(lambda stack: stack[-1].removesuffix("_[j]") not in names)
    assert set(strays.leaves) <= {"[unknown]_[j]"} and strays.total < 0.05 * generated.total


def test_a_grandchild_has_the_names_of_forebears_that_have_gone(record):
    assert_runs(record("map:0:grandparent map:1:old map:2:old gate fork nap child "
                       "map:1:parent fork nap child map:2:own await run:0 run:1 run:2"),
                "grandparent", "parent", "own")


def test_what_the_parent_lists_after_the_fork_names_none_of_the_childs_code(record):
    run = record("map:0:before map:2:busy gate run:2 fork run:2:0.3 map:0:after map:1:after tell "
                 "wait child await run:0 run:1")

    assert not run.folded.through("after_[j]")
    assert_samples(run.folded.ending("before_[j]").total, SECONDS, RATE)
    assert_samples(run.folded.ending("[unknown]_[j]").total, SECONDS, RATE)


def test_memory_that_was_mapped_after_the_fork_inherits_no_name(record):
    """The parent runs first, so that what it had mapped is known before that changes."""
    assert_runs(record("map:0:before map:2:busy gate run:2 nap fork grow map:16:after tell wait "
                       "child grow await run:0 run:16"), "before", "busy", "[unknown]")


def test_a_child_that_was_soon_gone_gets_no_name_that_came_later(record):
    run = record("gate fork wait run:1:0.4 map:0:after child run:0:0.02")

    assert run.folded.ending("[unknown]_[j]") and not run.folded.through("after_[j]")


def test_a_worker_from_before_the_run_has_the_names_that_are_not_in_doubt(profiler, start,
                                                                          module_cache):
    parent = start("map:0:kept map:1:before fork map:1:after tell wait child "
                   "await gate run:0 run:1")
    [worker] = children_of(parent.pid)
    doctor = profiler.run("doctor", "-p", worker, status=None, env=module_cache)
    run = profiler.attach("-aU", "-p", worker, env=module_cache)
    parent.finish()

    assert_runs(run.wait(), "kept", "[unknown]")
    assert f"names the code that it has from pid {parent.pid}" in " ".join(doctor.stdout.split())


@pytest.mark.parametrize("clock, prefix", [("monotonic", ()), ("cycles", ()),
                                           ("monotonic", ("unshare", "-fT", "--monotonic=500"))])
def test_a_reused_address_has_the_name_of_the_moment(record, clock, prefix):
    turns = f"load:0:even run:0:{SECONDS / 10} load:0:odd run:0:{SECONDS / 5} " * 10

    assert_runs(record(f"dump:{clock} gate run:0 {turns}", prefix=prefix),
                "[unknown]", "even", "odd", "odd")


def test_moved_code_takes_its_name_and_its_lines_along(record):
    assert_runs(record("dump:monotonic load:0:mover flush gate run:0 move:0:1 run:1 run:0 "
                       "load:0:heir run:0", "--lines"),
                "mover (mover.src:7)", "mover (mover.src:7)", "[unknown]", "heir (heir.src:7)")


def test_times_of_an_unknown_clock_name_only_what_is_not_reused(record):
    assert_runs(record("dump:realtime load:0:kept load:1:first gate run:0 run:1 load:1:second"),
                "kept", "[unknown]")


def test_a_record_that_is_cut_short_ends_the_name_before_it(record):
    assert_runs(record("dump:monotonic load:0:whole gate run:0 load:0:incomplete cut:15 run:0"),
                "whole", "[unknown]")


def test_a_dump_that_begins_late_goes_before_the_map(record):
    assert_runs(record("map:1:mapped map:0:first map:0:second gate run:1 dump:monotonic "
                       "run:1:0.32 load:0:first run:0 load:0:second run:0"),
                *["mapped"] * 5, "first", "second")


def test_a_child_has_what_its_parents_dump_held_at_the_fork(record):
    assert_runs(record("dump:monotonic load:0:before gate fork load:0:after load:1:after flush "
                       "tell wait child await run:0 run:1 load:1:own run:1"),
                "before", "[unknown]", "own")


def test_the_first_record_may_be_a_childs(record):
    assert_runs(record("dump:monotonic gate fork wait load:0:parent run:0 child "
                       "load:0:child run:0"), "parent", "child")


@pytest.mark.parametrize("pids", ["", "cache"])
def test_heirs_that_write_on_into_a_dump_have_their_own_names(record, pids):
    assert_runs(record(f"dump:monotonic {pids} load:0:old load:1:old gate fork wait child "
                       "load:0:parent fork wait child load:1:own run:0 run:1"), "parent", "own")


def test_code_that_changes_just_before_a_file_is_walked_in_the_kernel(record):
    run = record("map:0:changing window gate run:0:0.4")

    assert run.stats["unwound_in_kernel"] > 0.25 * run.stats["samples"]


def test_the_ninth_generation_is_not_asked(record):
    assert_runs(record("map:0:oldest gate fork wait child map:1:eighth " + "fork wait child " * 7 +
                       "run:0 run:1"), "[unknown]", "eighth")


def test_a_dump_of_another_user_is_refused(profiler, start, module_cache, tmp_path):
    target = start("dump:monotonic load:0:planted flush gate run:0")
    [dump] = tmp_path.glob("jit-*.dump")
    trusting = profiler.run("doctor", "-p", target.pid, status=None, env=module_cache)
    os.chown(dump, USER, USER)
    run = profiler.attach("-aU", "-p", target.pid, env=module_cache)
    target.finish()

    assert_runs(run.wait(), "[unknown]")
    assert run.stderr.count("belongs neither") == 1
    assert "is trusted, and has 1 record of code" in " ".join(trusting.stdout.split())


HOT = """function hot(x) {
    for (let i = 0; i < 1e5; i++) x = (x * 31 + i) | 0;
    return x;
}
for (let i = 0; i < 3000; i++) globalThis.sink = hot(i);
"""


@pytest.mark.long
@pytest.mark.parametrize("frames, name", [
    ("native", r"(JS|LazyCompile):.hot \S*( \(.*hot.js:[12]\))?"),
    ("mixed", r"hot \(.*hot.js:[123]\)")])
def test_node_is_named_by_its_dump_unless_its_frames_are_read(profiler, module_cache, tmp_path,
                                                              frames, name):
    (tmp_path / "hot.js").write_text(HOT)
    run = profiler.record("--frames", frames, "--lines", "--", "node", "--perf-prof",
                          "--no-turbo-inlining", "hot.js", cwd=tmp_path, env=module_cache)

    assert run.folded.where(lambda stack: re.fullmatch(name, stack[-1])).total > 50
