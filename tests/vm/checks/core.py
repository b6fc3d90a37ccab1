"""Counting, tasks, unwinding, waits and probes, as on the host.

A guest takes no samples while the host has its CPU, yet its clocks run on. So these tests ask what
the stacks are, and hardly ever how many there are.
"""

import json
import re
import shlex
from collections import Counter

import pytest

from harness import verifier
from harness.programs import WORKLOAD_SOURCES, compile_program
from harness.tolerance import assert_share

SPLIT_RATE, SPLIT_SECONDS = 499, 2
DEPTH = 200
SHORT_LIVED = 8
CALLS = 300
NAP = 1
SLEEPERS = 3
WATCHED = 0.5
WIDEST = shlex.join(verifier.widest_run("/sys/fs/cgroup"))

# Patterns for stacks without their comm. The guest has no debug file for libc.
LIBC = r"libc\.so\.6\+0x\w+"
TRAMPOLINE = rf"({LIBC}|__kernel_rt_sigreturn)"
START = rf"_start;__libc_start_main;{LIBC};main"

SCENARIOS = {
    "split": f"record split -F {SPLIT_RATE} -- split {SPLIT_SECONDS}",
    "tasks": f"""
        record tasks -F 199 -U --by pid --events tasks.events -- sh -ec '
            alpha 0.1 /work/beta 0.1
            renamed 0.1 before after
            for i in $(seq {SHORT_LIVED}); do spin 0.03; done
            shapes forked 0.1
            exit'
    """,
    # The libraries change places many times between two visits of the profiler to the kernel.
    "unwinding": f"""
        record unwinding -F 299 -U -- sh -ec '
            recursion {DEPTH} 0.2
            for shape in signalled sorted threaded; do shapes $shape 0.15; done
            plugins 0.04 {"./small.so small ./large.so large " * 10}'
    """,
    "wall": f"record wall --wall -F 199 -- waits nap {NAP / 2}",
    "asleep": f"""
        mkfifo /tmp/gate /tmp/ready
        beside sh -c 'WORKLOAD_GATED=1 exec waits idle {SLEEPERS} <>/tmp/gate >/tmp/ready'
        read line </tmp/ready
        sleep 1
        record asleep --off-cpu -d {WATCHED} -p $! -o asleep.json
        stop
    """,
    "wakers": "record wakers --off-cpu --wakers --timeline -o wakers.json -- held_lock 1.5 2",
    "probes": f"""
        record probes -e uprobe:triggers:probed {WIDEST} \
            --metric uprobe:triggers:probed \
            -- sh -ec 'triggers call {CALLS}; triggers thread {CALLS}'
    """,
}


def files(suite, folder):
    def build(name, *arguments):
        return compile_program(folder / name, *arguments, "-fomit-frame-pointer", "-fno-builtin",
                               compiler=suite.machine.compiler)

    return [
        *suite.workloads("split", "spin", "renamed", "triggers", "waits", "held_lock"),
        *(build(name, "spin.c", f"-DWORK={name}_work", "-no-pie") for name in ("alpha", "beta")),
        *(build(f"{name}.so", "unwinding/framed_plugin.c", "-shared", "-fPIC", f"-DWORK={name}",
                f"-DFRAME_SIZE={size}") for name, size in [("small", 256), ("large", 1024)]),
        build("plugins", "plugins.c"),
        build("recursion", "recursion.c"),
        build("shapes", "unwinding/shapes.c", WORKLOAD_SOURCES / "unwinding/odd_frames.S"),
    ]


def assert_exact(folded, *patterns):
    """Each stack is one of `patterns`, whatever it has called from there, and each is found."""
    found = folded.tally(lambda stack: next(
        (pattern for pattern in patterns if re.fullmatch(f"{pattern}(;.*)?", ";".join(stack[1:]))),
        stack))
    assert set(found) == set(patterns)


def names_and_pids(folded):
    return {tuple(root.rsplit("-", 1)) for root in folded.roots}


def events_of(recording, kind):
    events = map(json.loads, recording.text("events").splitlines())
    return [event for event in events if event["type"] == kind]


def seconds(folded):
    return folded.total / 1e6


class Checks:
    @pytest.mark.parametrize("share", [50, 30, 20])
    def test_functions_get_their_shares(self, recordings, share):
        main = recordings["split"].folded.through("main")
        # The ticks that the host took need not be spread evenly.
        missed = max(0, 1 - main.total / (SPLIT_RATE * SPLIT_SECONDS))
        assert_share(main.through(f"burn_{share}").total, main.total, share / 100, missed / 4)

    def test_a_command_is_counted_under_its_name(self, recordings):
        folded = recordings["split"].folded
        assert set(folded.through("main").roots) == {"split"}
        assert folded.total / 2 < folded.through("main").total < 1.2 * SPLIT_RATE * SPLIT_SECONDS

    @pytest.mark.parametrize("name", ["split", "tasks", "unwinding"])
    def test_every_sample_of_a_command_is_reported(self, recordings, name):
        run = recordings[name]
        run.assert_no_warning()
        assert (run.folded.total, run.stats["lost"]) == (run.stats["samples"], 0)

    def test_each_side_of_an_exec_has_its_own_names(self, recordings):
        folded = recordings["tasks"].folded
        [(name, pid)] = names_and_pids(folded.through("alpha_work"))
        assert name == "alpha"
        assert names_and_pids(folded.through("beta_work")) == {("beta", pid)}

    def test_a_forked_child_inherits_the_mappings(self, recordings):
        run = recordings["tasks"]
        [parent] = [event["pid"] for event in events_of(run, "exec") if event["comm"] == "shapes"]
        [child] = [event["pid"] for event in events_of(run, "fork")
                   if event["parent_pid"] == parent]
        assert names_and_pids(run.folded.through("leaf")) == {("shapes", str(child))}
        assert_exact(run.folded.through("leaf"), f"{START};forked;leaf")

    def test_a_renamed_thread_is_counted_under_each_name(self, recordings):
        samples = events_of(recordings["tasks"], "sample")
        assert {sample["comm"] for sample in samples
                if ["work_under_each_name", "work"] == [frame["name"]
                                                        for frame in sample["stack"][-2:]]
                } == {"before", "after"}

    def test_short_lived_processes_are_whole_and_named(self, recordings):
        work = recordings["tasks"].folded.where(lambda stack: stack[0].startswith("spin-"))
        assert_exact(work.through("work"), f"{START};work")
        assert SHORT_LIVED / 2 <= len(work.through("work").roots) <= SHORT_LIVED

    def test_tasks_that_end_leave_nothing_behind(self, recordings):
        stats = recordings["tasks"].stats
        assert (stats["tracked_processes"], stats["tracked_threads"]) == (0, 0)

    def test_the_stream_has_every_change_of_a_task(self, recordings):
        run = recordings["tasks"]
        execs = Counter(event["path"] for event in events_of(run, "exec"))
        assert (execs["/work/alpha"], execs["/work/beta"]) == (1, 1)
        assert execs["/work/spin"] == SHORT_LIVED
        renames = [event["comm"] for event in events_of(run, "comm")]
        assert [name for name in renames if name in ("before", "after")] == ["before", "after"]
        forked, ended = ({event["tid"] for event in events_of(run, kind)}
                         for kind in ("fork", "exit"))
        assert ended - forked == {events_of(run, "exec")[0]["pid"]} and forked < ended

    def test_the_stream_adds_up_to_the_profile(self, recordings):
        run = recordings["tasks"]
        streamed = Counter(sample["pid"] for sample in events_of(run, "sample"))
        assert streamed == run.folded.tally(lambda stack: int(stack[0].rsplit("-", 1)[1]))
        assert run.stats["events_lost"] == 0

    def test_deep_recursion_is_exact(self, recordings):
        assert_exact(recordings["unwinding"].folded.through("bottom"),
                     f"{START}(;descend){{{DEPTH}}};bottom")

    def test_stacks_lead_through_a_signal_stack_and_libc(self, recordings):
        assert_exact(recordings["unwinding"].folded.through("leaf"),
                     f"{START};signalled;trap;{TRAMPOLINE};handler;leaf",
                     f"{START};sorted;qsort_r(;{LIBC})+;compare;leaf",
                     f"{LIBC};{LIBC};thread_main;leaf")

    def test_a_library_does_not_get_the_rules_of_the_last_one_at_its_address(self, recordings):
        called = recordings["unwinding"].folded.where(lambda stack: {"small", "large"} & {*stack})
        assert_exact(called, f"{START};call_plugin;small", f"{START};call_plugin;large")

    def test_the_kernel_unwinds_once_it_has_the_tables(self, recordings):
        assert recordings["unwinding"].stats["unwound_in_kernel"] > 0

    def test_wall_time_has_the_work_and_the_sleep(self, recordings):
        run = recordings["wall"]
        measured = dict(map(str.split, run.text("out").splitlines()))
        asleep = run.folded.through("nap").ending("__schedule", "[sleeping]")
        assert_exact(asleep, f"{START};nap;usleep;.*;do_nanosleep")
        assert seconds(asleep) == pytest.approx(float(measured["nap"]), abs=NAP / 3)
        assert run.folded.ending("main", "work").total > 0

    def test_waits_from_before_the_run_count_for_just_the_run(self, recordings):
        run = recordings["asleep"]
        main, idlers = run.folded.through("main"), run.folded.through("idler")
        assert_exact(run.folded.ending("[sleeping]"), f"{START};.*;gate;read;.*pipe_read",
                     f"{LIBC};{LIBC};idler;pause;.*sys_(pause|ppoll)")
        duration = json.loads(run.text("json"))["run"]["duration_ns"] / 1e9
        assert WATCHED <= seconds(main) < duration + 1
        assert seconds(idlers) == pytest.approx(SLEEPERS * seconds(main), rel=0.001)

    def test_a_lock_s_holder_is_named_and_a_timer_is_no_task(self, recordings):
        run = recordings["wakers"]
        causes = json.loads(run.text("json"))["waits"]["causes"]
        assert [cause["waker"] for cause in causes if cause["function"] == "handle_request"][0] \
            == "refresh_cache"
        naps = [stack[stack.index("[sleeping]") + 1:] for stack in run.folded.through("usleep")
                if "[sleeping]" in stack[:-1]]
        assert {waker[0] for waker in naps} == {"[woken by timer]"}
        assert not {"play", "do_idle"} & {frame for waker in naps for frame in waker}

    def test_a_uprobe_counts_every_call_in_every_thread(self, recordings):
        folded = recordings["probes"].folded
        assert folded.ending("main", "call", "probed").total == CALLS
        assert folded.ending("call_there", "call", "probed").total == CALLS
        assert folded.total == 2 * CALLS

    def test_every_program_stays_within_the_verifiers_budget(self, recordings):
        run = recordings["probes"]
        verifier.assert_within_budget(run.text("err"), run.stats)
