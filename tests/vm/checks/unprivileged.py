"""A user without any capability, and with the little locked memory that older systems give."""

import re

import pytest

from checks.core import LIBC, START, assert_exact
from harness.tolerance import assert_share

RATE, SECONDS = 299, 1.5
USER = "limited -l 64 as_nobody -all"

SCENARIOS = {
    "forbidden": f"""
        mkdir -p /tmp/.cache
        sysctl -qw kernel.perf_event_paranoid=3
        launcher='{USER}' record forbidden -- spin 0.1
        sysctl -qw kernel.perf_event_paranoid=2
    """,
    "own_command": f"""
        launcher='{USER}' record own_command -F {RATE} -- sh -ec 'split {SECONDS}; exit'
    """,
    "own_process": f"""
        mkfifo -m 666 /tmp/own.pid
        beside as_nobody -all sh -c 'echo $$ >/tmp/own.pid; exec two_threads 600 600'
        read own </tmp/own.pid
        until [ "$(ls /proc/$own/task | wc -l)" != 1 ]; do sleep 0.1; done
        launcher='{USER}' record own_process -F {RATE} -d 1 --by tid -p $own
    """,
    "own_thread": f"""
        launcher='{USER}' record own_thread -d 0.5 --by tid -L $(ls /proc/$own/task | tail -n 1)
        kill $own
        stop
    """,
    "foreign": f"launcher='{USER}' record foreign -d 1 -p 1",
    "everything": f"launcher='{USER}' record everything -d 1",
    "switches": f"launcher='{USER}' record switches -e context-switches -- true",
    "own_doctor": f"{USER} profile doctor >own_doctor.out",
    "setuid": f"""
        cp spin /tmp/guarded && chmod 4755 /tmp/guarded
        launcher='{USER}' record setuid -- /tmp/guarded 0.1
    """,
    "setuid_by_root": """
        record setuid_by_root --engine perf -- /work/setpriv --reuid 65534 /tmp/guarded 0.3
    """,
    "user_namespace": "launcher='unshare -Ur' record user_namespace -- spin 0.3",
    "with_kernel": f"""
        sysctl -qw kernel.perf_event_paranoid=1
        launcher='{USER}' record with_kernel -- dd if=/dev/zero of=/dev/null bs=1M count=100
        sysctl -qw kernel.perf_event_paranoid=3
    """,
}


def files(suite, _folder):
    return [*suite.workloads("spin", "split", "two_threads"), *suite.installed("usr/bin/setpriv")]


class Checks:
    def test_a_command_and_its_children_have_whole_stacks(self, recordings):
        run = recordings["own_command"]
        main = run.folded.through("main")
        run.assert_only_notice("")
        assert "nor time in the kernel" in run.text("err")
        assert_exact(main, START)
        assert_share(main.through("burn_50").total, main.total, 0.5, 0.1)
        assert main.total < 1.2 * RATE * SECONDS

    def test_each_thread_of_a_running_process_is_sampled_once(self, recordings):
        folded = recordings["own_process"].kept
        assert_exact(folded, f"{START};main_work", f"{LIBC};{LIBC};second_thread;second_work")
        assert len(folded.roots) == 2 and max(folded.roots.values()) < 1.5 * RATE

    def test_one_thread_can_be_chosen(self, recordings):
        assert len(recordings["own_thread"].kept.roots) == 1

    @pytest.mark.parametrize("name, cause, cure", [
        ("foreign", "may not sample 1,", "run as root"),
        ("everything", "every process needs CAP_PERFMON", "-- COMMAND"),
        ("switches", "-e context-switches is about the kernel", "perf_event_paranoid"),
        ("forbidden", "perf_event_paranoid is 3", "set that sysctl to 2"),
    ])
    def test_the_rest_is_refused(self, recordings, name, cause, cure):
        recordings[name].assert_refused(cause, cure)

    def test_the_doctor_says_what_this_user_can_do(self, recordings):
        report = recordings["own_doctor"].text("out")
        assert re.search(r"limit +engine +perf, for this user's own processes", report)
        assert re.search(r"ok +user stacks", report)

    def test_a_setuid_program_is_lost_with_a_warning_but_not_by_root(self, recordings):
        assert "has started a protected program" in recordings["setuid"].text("err")
        assert_exact(recordings["setuid_by_root"].folded.through("work"), f"{START};work")

    def test_root_of_a_user_namespace_is_such_a_user(self, recordings):
        assert_exact(recordings["user_namespace"].folded.through("work"), f"{START};work")

    def test_less_paranoia_adds_the_kernels_frames(self, recordings):
        assert recordings["with_kernel"].folded.through("vfs_read").total > 0
