"""The perf engine as root, on a kernel that is too old for BPF. It sees every task of a machine."""

import re

import pytest

from checks import core, python
from checks.core import LIBC, START, assert_exact, names_and_pids
from checks.python import ENCODINGS
from harness.folded import is_named
from harness.tolerance import SIGMAS

RATE, SECONDS = 999, 7
SHORT_LIVED, THREADS = 200, 300
FAULTS = 2000
REFUSED = {"off_cpu": "--off-cpu", "wall": "--wall", "uprobe": "-e uprobe:spin:work",
           "tracepoint": "-e tracepoint:syscalls:sys_enter_sync", "stream": "--events /dev/null",
           "script": "--frames script"}
PYTHON = """
import time
def key(item): return sum(range(item % 500))
end = time.thread_time() + 3
while time.thread_time() < end: "".join(map(str, sorted(range(999), key=key))).encode()
"""

SCENARIOS = {
    "shares": f"record shares -F {RATE} -U -- split {SECONDS}",
    "short_lived": f"""
        record short_lived -U --by pid -- sh -c 'for i in $(seq {SHORT_LIVED}); do spin 0.02; done'
    """,
    "python3": f"""
        mkdir -p /tmp/python/lib/python3.11/encodings
        cp {" ".join(ENCODINGS)} /tmp/python/lib/python3.11/encodings
        PYTHONHOME=/tmp/python PYTHONUTF8=1 record python3 -F 299 -- python3.11 -S -c '{PYTHON}'
    """,
    "execs": """
        record execs -F 299 -U --by pid -o execs.json -- sh -ec '
            alpha 0.1 /work/beta 0.1
            renamed 0.1 before after
            shapes forked 0.1
            shapes threaded 0.1
            recursion 200 0.2
            exit'
    """,
    # Each finds the two at work, and is to see just what it names.
    "machine": """
        echo +pids >/sys/fs/cgroup/cgroup.subtree_control
        mkdir /sys/fs/cgroup/shop
        beside taskset -c 0 alpha 600
        alpha=$!
        beside taskset -c 1 sh -c 'echo $$ >/sys/fs/cgroup/shop/cgroup.procs; beta 600; exit'
        record machine -d 1 --by cgroup
    """,
    "by_pid": "record by_pid -d 0.5 -p $alpha",
    "by_tid": "record by_tid -d 0.5 -L $alpha",
    "by_family": "record by_family -d 0.5 -p $! --children",
    "by_comm": "record by_comm -d 0.5 --comm 'al*'",
    "by_cgroup": "record by_cgroup -d 0.5 --cgroup shop",
    "by_cpu": "record by_cpu -d 0.5 -C 1; kill $(pidof beta); stop",
    "idle": "record idle -d 0.5 -I",
    "ending": """
        beside spin 2
        record ending -p $!
        stop
    """,
    "many_threads": f"""
        mkfifo /tmp/gate /tmp/ready
        beside sh -c 'WORKLOAD_GATED=1 exec waits idle {THREADS} <>/tmp/gate >/tmp/ready'
        read line </tmp/ready
        launcher='limited -n {THREADS // 2}' record many_threads -d 0.2 -p $!
        stop
    """,
    "faults": f"record faults -e page-faults -c 10 -U -- triggers touch {FAULTS}",
    # The profiler stands still from before the buffers are full until after the last sample.
    "losses": """
        record losses -F 999 -U -- sh -c 'kill -STOP $PPID; spin 1; kill -CONT $PPID'
    """,
    "daemon": """
        start_daemon daemon
        split 0.5 >/dev/null
        stop_daemon daemon
    """,
    "examined": "profile doctor >examined.out",
    **{name: f"record {name} {option} -- touch /tmp/started" for name, option in REFUSED.items()},
    "insisting": "record insisting --engine bpf -- touch /tmp/started; test ! -e /tmp/started",
}


def files(suite, folder):
    return [*core.files(suite, folder), *python.files(suite, folder)]


class Checks:
    def test_one_line_says_why_it_is_in_use(self, recordings):
        recordings["shares"].assert_only_notice("Linux 5.10 is older than 6.1")

    @pytest.mark.parametrize("share", [50, 30, 20])
    def test_functions_get_their_shares_within_3_points(self, recordings, share):
        main = recordings["shares"].folded.through("main")
        print(main.through(f"burn_{share}").total, "of", main.total)
        margin = max(0.03, SIGMAS * (0.25 / main.total) ** 0.5)
        assert main.through(f"burn_{share}").total / main.total \
            == pytest.approx(share / 100, abs=margin)

    def test_short_lived_processes_are_named(self, recordings):
        folded = recordings["short_lived"].folded.where(lambda stack: stack[0].startswith("spin-"))
        placed = folded.where(lambda stack: "[unknown]" not in stack and not any(
            frame.startswith("spin+") for frame in stack))
        work = folded.through("work")
        print(placed.total, "of", folded.total, "in", len(folded.roots), "processes")
        assert placed.total >= 0.99 * folded.total
        assert_exact(work, f"{START};work")
        assert len(work.roots) > SHORT_LIVED / 2

    def test_python3_is_whole(self, recordings):
        run = recordings["python3"]
        print(run.stats["whole_stacks"], "of", run.stats["user_stacks"])
        assert run.stats["whole_stacks"] >= 0.99 * run.stats["user_stacks"] > 300
        assert run.folded.through("_PyEval_EvalFrameDefault").total > run.folded.total / 2

    def test_a_sample_in_the_kernel_has_both_stacks(self, recordings):
        in_kernel = recordings["python3"].folded.through("do_syscall_64").through("_start")
        assert in_kernel.where(lambda stack: is_named(stack[-1])).total == in_kernel.total > 0

    def test_tasks_are_followed_through_exec_fork_and_renaming(self, recordings):
        run = recordings["execs"]
        [(name, pid)] = names_and_pids(run.folded.through("alpha_work"))
        assert name == "alpha"
        assert names_and_pids(run.folded.through("beta_work")) == {("beta", pid)}
        assert_exact(run.folded.through("leaf"), f"{START};forked;leaf",
                     f"{LIBC};{LIBC};thread_main;leaf")
        assert_exact(run.folded.through("bottom"), f"{START}(;descend){{200}};bottom")
        assert "before" in run.text("json") or "after" in run.text("json")
        assert (run.stats["tracked_processes"], run.stats["tracked_threads"]) == (0, 0)

    def test_the_whole_machine_has_its_cgroups_and_not_the_profiler(self, recordings):
        folded = recordings["machine"].folded
        assert set(folded.through("alpha_work").roots) == {"/"}
        assert set(folded.through("beta_work").roots) == {"/shop"}
        assert not [root for root in recordings["idle"].folded.roots if root.startswith("profile")]

    @pytest.mark.parametrize("name, expected", [
        ("by_pid", "alpha"), ("by_tid", "alpha"), ("by_family", "beta"), ("by_comm", "alpha"),
        ("by_cgroup", "beta"), ("by_cpu", "beta")])
    def test_a_target_is_all_that_is_sampled(self, recordings, name, expected):
        folded = recordings[name].kept
        assert set(folded.through("main").roots) == {expected}
        assert_exact(folded.through("main"), START)
        assert name == "by_cpu" or set(folded.roots) == {expected}

    def test_idle_cpus_are_shown_on_request(self, recordings):
        assert {"swapper/0", "swapper/1"} & set(recordings["idle"].folded.through("do_idle").roots)
        assert not recordings["machine"].folded.through("do_idle")

    def test_a_run_ends_with_its_target(self, recordings):
        assert recordings["ending"].folded.through("work").total > 0

    def test_root_needs_no_descriptor_for_each_thread(self, recordings):
        assert int(recordings["many_threads"].text("status")) == 0

    def test_a_counter_is_scaled_by_its_period(self, recordings):
        run = recordings["faults"]
        counted = run.folded.through("touch_pages").total + run.folded.under("[lost]").total
        assert FAULTS * 0.95 <= counted and run.folded.total == 10 * run.stats["samples"]

    def test_samples_that_found_no_room_are_counted(self, recordings):
        run = recordings["losses"]
        assert run.folded.total == run.stats["samples"] > 300
        assert run.folded.under("[lost]").total == run.stats["lost"] > run.stats["samples"] / 2

    @pytest.mark.parametrize("name", ["shares", "short_lived", "python3", "machine", "daemon"])
    def test_every_sample_is_reported(self, recordings, name):
        assert recordings[name].folded.total == recordings[name].stats["samples"]

    def test_the_daemon_runs_on_it(self, recordings):
        assert_exact(recordings["daemon"].folded.through("burn_50"), f"{START};burn_50")

    def test_the_doctor_tries_it(self, recordings):
        report = recordings["examined"].text("out")
        assert re.search(r"limit +engine +perf: ", report)
        assert re.search(r"ok +user stacks .*\nok +kernel stacks", report)

    @pytest.mark.parametrize("name", REFUSED)
    def test_what_needs_bpf_is_refused_by_name(self, recordings, name):
        option = REFUSED[name].removesuffix(" /dev/null")
        recordings[name].assert_refused(f"{option} needs BPF, but Linux 5.10 is older", "update")

    def test_bpf_is_tried_if_the_user_insists(self, recordings):
        recordings["insisting"].assert_refused("the kernel refused the BPF programs", "Linux 6.1")
