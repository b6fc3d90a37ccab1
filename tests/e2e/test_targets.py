"""Each target option sees its tasks and no others."""

import os
import time
from pathlib import Path

import pytest

from harness.profiler import RATE
from harness.programs import workload
from harness.tolerance import assert_samples

WORK = 0.2  # CPU seconds that each task burns.
ALL_WORK = {"work", "alpha_work", "beta_work", "main_work", "second_work"}


def assert_only_worked(folded, *functions):
    assert folded.frames & ALL_WORK == set(functions)
    for function in functions:
        assert_samples(folded.ending(function).total, WORK, RATE)


def test_whole_machine_has_old_and_new_processes(namespace, isolated_profiler, spinners):
    alpha, beta = spinners
    old = namespace.start_gated(alpha, WORK)
    run = isolated_profiler.attach()
    old.finish()
    namespace.run(beta, WORK)

    assert_only_worked(run.stop().folded, "alpha_work", "beta_work")


def test_whole_machine_leaves_out_the_profiler_and_idle(isolated_profiler):
    folded = isolated_profiler.record("-d", 0.3, rate=4999).folded

    assert folded.total == 0


def test_namespace_hides_what_is_outside(host, namespace, isolated_profiler, spinners):
    alpha, beta = spinners
    run = isolated_profiler.attach()
    host.run(alpha, WORK)
    host.run("unshare", "--pid", "--fork", alpha, WORK)
    namespace.run(beta, WORK)
    folded = run.stop().folded

    assert_only_worked(folded, "beta_work")
    assert set(folded.roots) <= {"beta", "nsenter", Path("/proc/self/comm").read_text().strip()}


def test_nested_namespace_is_seen_under_our_pids(namespace, isolated_profiler, spinners):
    run = isolated_profiler.attach("--by", "pid")
    # /proc is still that of our namespace, so it gives our pid for what calls itself 1.
    script = f'read pid rest < /proc/self/stat; echo $$ $pid; exec {spinners[0]} {WORK}'
    own_pid, our_pid = namespace.run("unshare", "--pid", "--fork", "sh", "-c", script).split()
    folded = run.stop().folded

    assert own_pid == "1" != our_pid
    assert_only_worked(folded, "alpha_work")
    assert set(folded.ending("alpha_work").roots) == {f"alpha-{our_pid}"}


def test_pid_reaches_into_a_namespace_below(profiler, namespace, spinners):
    target = namespace.start_gated(spinners[0], WORK)
    run = profiler.attach("--by", "pid", "-p", target.pid)
    target.finish()

    assert_only_worked(run.wait().folded, "alpha_work")
    assert set(run.folded.roots) == {f"alpha-{target.pid}"}


def test_pid_list_runs_until_the_last_has_exited(profiler, host, spinners):
    first, second = (host.start_gated(program, WORK) for program in spinners)
    run = profiler.attach("-p", f"{first.pid},{second.pid}")
    first.finish()
    host.run(workload("spin"), WORK)
    second.finish()

    assert_only_worked(run.wait().folded, "alpha_work", "beta_work")


def test_pid_takes_all_threads(profiler, host):
    target = host.start_gated(workload("two_threads"), WORK, WORK)
    run = profiler.attach("-p", target.pid)
    target.finish()

    assert_only_worked(run.wait().folded, "main_work", "second_work")


def second_thread_of(process):
    [tid] = {int(name) for name in os.listdir(f"/proc/{process.pid}/task")} - {process.pid}
    return tid


def test_tid_takes_one_thread_and_ends_with_it(profiler, host):
    target = host.start_gated(workload("two_threads"), 600, WORK)
    run = profiler.attach("-L", second_thread_of(target))
    target.release()

    assert_only_worked(run.wait().folded, "second_work")


def test_by_tid_gives_each_thread_a_root(profiler, host):
    target = host.start_gated(workload("two_threads"), WORK, WORK)
    pid, tid = target.pid, second_thread_of(target)
    run = profiler.attach("--by", "tid", "-p", pid)
    target.finish()
    folded = run.wait().folded

    assert set(folded.ending("main_work").roots) == {f"two_threads-{pid}/{pid}"}
    assert set(folded.ending("second_work").roots) == {f"two_threads-{pid}/{tid}"}


@pytest.mark.parametrize("options, functions", [
    ([], ["work"]),
    (["--children"], ["work", "alpha_work", "beta_work"]),
], ids=["without", "with"])
def test_children_adds_present_and_future_descendants(profiler, host, spinners, options, functions):
    alpha, beta = spinners
    # Both are grandchildren. alpha waits at the gate; beta starts when alpha has ended.
    script = f"({alpha} {WORK}; true); unset WORKLOAD_GATED; ({beta} {WORK}; true); " \
             f"exec {workload('spin')} {WORK}"
    parent = host.start_gated("sh", "-c", script)
    run = profiler.attach("-p", parent.pid, *options)
    parent.finish()

    assert_only_worked(run.wait().folded, *functions)


@pytest.mark.parametrize("glob", ["alpha", "a*a", "?l[o-q]h*"])
def test_comm_matches_old_and_new_processes(namespace, isolated_profiler, spinners, glob):
    alpha, beta = spinners
    old = namespace.start_gated(alpha, WORK / 2)
    run = isolated_profiler.attach("--comm", glob)
    old.finish()
    namespace.run(beta, 0.05, alpha, WORK / 2, beta, 0.05)
    folded = run.stop().folded

    assert_only_worked(folded, "alpha_work")
    # In the instant of its renaming, a process already matches and still has its old name.
    assert set(folded.where(lambda stack: "__set_task_comm" not in stack).roots) == {"alpha"}


def run_in_cgroup(sandbox, folder, *command):
    folder.mkdir(parents=True, exist_ok=True)
    sandbox.run("sh", "-c", 'echo 0 > "$0/cgroup.procs" && exec "$@"', folder, *command)


def test_cgroup_takes_a_folder_and_those_below(cgroup, namespace, isolated_profiler, spinners):
    alpha, beta = spinners
    (cgroup / "in").mkdir()
    run = isolated_profiler.attach("--cgroup", cgroup / "in")
    run_in_cgroup(namespace, cgroup / "in", alpha, WORK)
    run_in_cgroup(namespace, cgroup / "in/deep/below", beta, WORK)
    run_in_cgroup(namespace, cgroup / "out", workload("spin"), WORK)

    assert_only_worked(run.stop().folded, "alpha_work", "beta_work")


def test_by_cgroup_puts_the_path_before_the_comm(cgroup, namespace, isolated_profiler, spinners):
    run = isolated_profiler.attach("--by", "cgroup")
    for program in spinners:
        run_in_cgroup(namespace, cgroup / f"of-{program.name}", program, WORK)
    folded = run.stop().folded

    for name in ("alpha", "beta"):
        [(path, comm)] = {stack[:2] for stack in folded.ending(f"{name}_work")}
        assert path.startswith("/") and path.endswith(f"/{cgroup.name}/of-{name}")
        assert comm == name


def test_cpu_list_leaves_out_other_cpus(namespace, isolated_profiler, spinners):
    cpus = sorted(os.sched_getaffinity(0))
    assert len(cpus) > 1, "this test needs two CPUs"
    run = isolated_profiler.attach("-C", f"{cpus[-1]}-{cpus[-1]}")
    for cpu, program in zip((cpus[0], cpus[-1]), spinners):
        namespace.run("taskset", "-c", cpu, program, WORK)

    assert_only_worked(run.stop().folded, "beta_work")


def test_every_cpu_is_sampled(profiler):
    cpus = os.sched_getaffinity(0)
    script = "".join(f"taskset -c {cpu} {workload('renamed')} {WORK} cpu{cpu} & " for cpu in cpus)
    roots = profiler.record("--", "sh", "-c", script + "wait").folded.ending("work").roots

    for cpu in cpus:
        assert_samples(roots[f"cpu{cpu}"], WORK, RATE)


def test_command_takes_its_descendants_and_no_others(profiler, host, spinners):
    alpha, beta = spinners
    host.start(workload("spin"), 600)
    run = profiler.record("--", "sh", "-c", f"{alpha} {WORK} & ({beta} {WORK}; true); wait")

    assert_only_worked(run.folded, "alpha_work", "beta_work")


@pytest.mark.parametrize("duration", ["-d 0.4", "--duration 400ms", "0.4"])
def test_duration_ends_the_run(profiler, host, duration):
    target = host.start(workload("spin"), 600)
    started = time.monotonic()
    folded = profiler.record("-p", target.pid, *duration.split()).folded

    assert time.monotonic() - started >= 0.4
    assert 0 < folded.total <= 1.5 * 0.4 * RATE
    assert target.poll() is None


def test_time_namespace_behind_the_kernels_clock_loses_nothing(profiler):
    run = profiler.record("--", workload("split"), 0.5,
                          prefix=("unshare", "--time", "--fork", "--monotonic=-10"))
    assert run.stats["lost"] == 0
    assert run.folded.leaves["burn_50"] > run.folded.leaves["burn_20"] > 0
