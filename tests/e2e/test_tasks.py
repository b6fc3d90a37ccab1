"""A sample keeps the names of its instant, and tasks that end leave nothing behind."""

import os
import signal

import pytest

from harness.folded import Folded
from harness.profiler import RATE
from harness.programs import symbol_range, workload
from harness.sandbox import wait_until
from harness.tolerance import assert_samples

PERF_EVENT = "anon_inode:[perf_event]"


def test_each_side_of_an_exec_has_its_own_names(profiler, spinners):
    alpha, beta = spinners
    assert symbol_range(alpha, "alpha_work") == symbol_range(beta, "beta_work")
    folded = profiler.record("--", alpha, 0.3, beta, 0.3).folded

    for name in ("alpha", "beta"):
        work = folded.ending("main", f"{name}_work")
        assert set(work.roots) == {name}
        assert_samples(work.total, 0.3, RATE)


def test_renamed_thread_is_counted_under_each_name(profiler):
    folded = profiler.record("--", workload("renamed"), 0.3, "before", "after").folded

    roots = folded.ending("work").roots
    assert set(roots) == {"before", "after"}
    assert_samples(roots["before"], 0.3, RATE)
    assert_samples(roots["after"], 0.3, RATE)


def test_library_loaded_in_the_place_of_another_has_its_own_names(profiler, build):
    old, new = (build(f"lib{name}.so", "spin.c", "-shared", "-fPIC", f"-DWORK={name}_work")
                for name in ("old", "new"))
    folded = profiler.record("--", workload("plugins"), 0.3, old, "old_work", new,
                             "new_work").folded

    assert_samples(folded.ending("call_plugin", "old_work").total, 0.3, RATE)
    assert_samples(folded.ending("call_plugin", "new_work").total, 0.3, RATE)


def test_process_that_starts_while_the_profiler_loads_is_named(namespace, isolated_profiler):
    run = isolated_profiler.start("-f", "-F", RATE)
    wait_until(lambda: len(run.buffer_sizes()) == os.sysconf("SC_NPROCESSORS_ONLN"), "the buffers")
    run.process.send_signal(signal.SIGSTOP)
    process = namespace.start_gated(workload("spin"), 0.2)
    run.process.send_signal(signal.SIGCONT)
    run.await_recording()
    process.finish()
    assert_samples(Folded.parse(run.stop().stdout).ending("main", "work").total, 0.2, RATE)


def test_reused_pid_is_another_process(namespace, isolated_profiler, spinners):
    run = isolated_profiler.attach("--by", "pid")
    for program in spinners:
        namespace.run(workload("as_pid"), 500, program, 0.2)
    folded = run.stop().folded

    for name in ("alpha", "beta"):
        work = folded.ending(f"{name}_work")
        assert set(work.roots) == {f"{name}-500"}
        assert_samples(work.total, 0.2, RATE)


def test_reused_pid_is_not_a_target(namespace, isolated_profiler, spinners):
    alpha, beta = spinners
    keeper, target = namespace.start_gated(alpha, 0), namespace.start_gated(alpha, 0.2)
    pid = target.inner_pid
    run = isolated_profiler.attach("-p", f"{keeper.inner_pid},{pid}")
    target.finish()
    namespace.run(workload("as_pid"), pid, beta, 0.2)
    keeper.finish()

    assert set(run.wait().folded.roots) == {"alpha"}


def test_forked_child_inherits_the_mappings(profiler, build, tmp_path):
    source = tmp_path / "forker.c"
    source.write_text("""
        #include "workload.h"
        #include <sys/wait.h>
        static NOINLINE void in_child(void) { BURN(0.2); }
        int main(void) { if (fork()) wait(NULL); else in_child(); }
    """)
    folded = profiler.record("--", build("forker", source)).folded

    assert_samples(folded.under("forker").ending("main", "in_child").total, 0.2, RATE)


def test_thread_that_outlives_the_main_thread_is_still_named(profiler, host):
    target = host.start_gated(workload("two_threads"), 0, 0.3)
    run = profiler.attach("-p", target.pid)
    target.finish()

    assert_samples(run.wait().folded.ending("second_work").total, 0.3, RATE)


def test_descriptors_and_buffers_do_not_grow_with_threads(profiler, host):
    def resources(threads):
        target = host.start_gated(workload("many_threads"), threads, 0.2)
        run = profiler.attach("-p", target.pid)
        descriptors, buffers = run.descriptors(), run.buffer_sizes()
        target.finish()
        assert_samples(run.wait().folded.ending("main", "busy").total, 0.2, RATE)
        return descriptors, buffers

    few_descriptors, few_buffers = resources(1)
    descriptors, buffers = resources(10_000)

    assert buffers == few_buffers
    assert len(buffers) == os.cpu_count()
    assert descriptors.count(PERF_EVENT) == few_descriptors.count(PERF_EVENT)
    assert len(descriptors) <= len(few_descriptors) + 4  # Some are open only for a moment.


@pytest.mark.long
def test_tasks_that_come_and_go_leave_nothing_behind(namespace, isolated_profiler):
    def memory_after(forks, threads):
        target = namespace.start_gated(workload("churn"), forks, threads)
        run = isolated_profiler.attach("-p", target.inner_pid, "--children", "-U",
                                       "--no-inline", rate=99)
        target.release()
        target.await_gate()
        # At most the namespace's first process, the workload and the profiler's own tasks.
        # A process leaves the map when the kernel frees it, a grace period after its exit.
        assert run.map_entries("processes") < 10_000
        wait_until(lambda: run.map_entries("processes") <= 8, "the dead processes to be freed")
        assert run.map_entries("threads") <= 8
        peak = run.peak_bytes()
        target.finish()
        assert run.wait().folded.roots["churn"] > 0
        assert (run.stats["tracked_processes"], run.stats["tracked_threads"]) == (0, 0)
        return peak + run.stats["bpf_map_bytes"]

    memory_after(200, 1_000)  # It fills the cache, which takes memory too.
    assert memory_after(20_000, 100_000) - memory_after(2_000, 10_000) <= 4_000_000


def test_a_process_whose_end_the_kernel_missed_is_forgotten(namespace, isolated_profiler):
    target = namespace.start_gated(workload("churn"), 16, 0)
    run = isolated_profiler.attach("-p", target.inner_pid, "--children")
    target.release()
    target.await_gate()
    wait_until(lambda: run.map_entries("processes") == 1, "the children to be freed")
    living = run.read_map("processes")

    # An entry begins with its pid, and no process has one this high.
    gone = (1 << 30).to_bytes(4, "little")
    run.write_map("processes", gone, gone + next(iter(living.values()))[len(gone):])

    wait_until(lambda: gone not in run.read_map("processes"), "the entry to be removed")
    assert run.read_map("processes") == living
    target.finish()
    run.wait()


def test_state_is_repaired_after_lost_records(namespace, isolated_profiler, spinners):
    alpha, beta = spinners
    pinned = ("taskset", "-c", min(os.sched_getaffinity(0)))
    rate = 4999
    keeper = namespace.start_gated(workload("spin"), 0)
    leaving = [namespace.start_gated(*pinned, workload("spin"), 0) for _ in range(10)]
    changing = namespace.start_gated(*pinned, alpha, 0, beta, 0.5)
    targets = ",".join(str(process.inner_pid) for process in (keeper, changing, *leaving))
    flood = namespace.start_gated("sh", "-c", 'echo ready; read count; unset WORKLOAD_GATED; '
                                  '"$1" "$count" && "$2" 0.3', "sh", workload("remap"),
                                  workload("many_stacks"))
    os.sched_setaffinity(flood.pid, pinned[-1:])
    run = isolated_profiler.attach("-p", f"{targets},{flood.inner_pid}", "--children", rate=rate)

    # With the buffer full, the profiler hears of neither the exits nor the exec.
    run.process.send_signal(signal.SIGSTOP)
    flood.stdin.write(b"%d\n" % (max(run.buffer_sizes()) // 64))
    flood.finish()
    for process in leaving:
        process.finish()
    changing.release()
    changing.await_gate()
    run.process.send_signal(signal.SIGCONT)
    run.await_recording()
    changing.finish()
    folded = run.stop().folded

    assert run.stats["lost"] > 0
    assert folded.total == run.stats["samples"] >= (0.3 + 0.5) * rate / 2
    assert_samples(folded.under("beta").ending("main", "beta_work").total, 0.5, rate, slack=0.25)
    assert "alpha_work" not in folded.under("beta").frames
    assert run.stats["tracked_processes"] <= 1
    assert run.stats["tracked_threads"] <= 1
