"""On a restricted machine, a run works, degrades with one warning, or fails with one message."""

import re

from harness.folded import is_named

RATE_LIMIT = 250
STACK_LIMIT = 4
FEW_DESCRIPTORS = 112
PROGRAMS = 24  # More than those descriptors have room for.

THREE = "+bpf,+perfmon,+sys_ptrace"
# Spends time in the kernel, and then in a program of its own.
WORK = "-F 199 -- sh -c 'dd if=/dev/zero of=/dev/null bs=1M count=500 2>&1; spin 0.1'"

SCENARIOS = {
    "above_rate": f"""
        sysctl -qw kernel.perf_cpu_time_max_percent=25  # At 0 the limit cannot be set.
        sysctl -qw kernel.perf_event_max_sample_rate={RATE_LIMIT}
        record above_rate -F {RATE_LIMIT + 1} -d 1
    """,
    "at_rate": f"""
        record at_rate -F {RATE_LIMIT} -U -- spin 0.1
        sysctl -qw kernel.perf_cpu_time_max_percent=0
    """,
    "hidden_addresses": f"""
        sysctl -qw kernel.kptr_restrict=2
        record hidden_addresses {WORK}
        sysctl -qw kernel.kptr_restrict=0
    """,
    # The sysctl is busy until the kernel has freed the programs of the run before.
    "short_stacks": f"""
        limit_stacks() {{ until sysctl -qw kernel.perf_event_max_stack=$1; do sleep 0.2; done; }}
        limit_stacks {STACK_LIMIT}
        record short_stacks --annotations {WORK}
        limit_stacks 127
    """,
    "paranoid_admin": """
        sysctl -qw kernel.perf_event_paranoid=3
        launcher='as_nobody +sys_admin' record paranoid_admin -F 199 -U -- spin 0.1
    """,
    "paranoid": f"""
        launcher='as_nobody {THREE}' record paranoid -d 1
        sysctl -qw kernel.perf_event_paranoid=2
    """,
    "three_capabilities": f"""
        beside spin 600
        launcher='as_nobody {THREE}' record three_capabilities --wall -F 199 -d 0.5
        stop
    """,
    "little_memory": f"""
        launcher='limited -l 0 as_nobody {THREE}' record little_memory -F 199 -U -- spin 0.1
    """,
    "no_memory": f"""
        sysctl -qw kernel.perf_event_mlock_kb=0
        launcher='limited -l 0 as_nobody {THREE}' record no_memory -d 1
    """,
    "no_descriptors": "launcher='limited -n 24' record no_descriptors -d 1",
    "few_descriptors": f"""
        for i in $(seq {PROGRAMS}); do cp spin /tmp/spin-$i; done
        launcher='limited -n {FEW_DESCRIPTORS}' record few_descriptors -F 199 -U -- sh -c '
            for program in /tmp/spin-*; do $program 0.02; done'
    """,
    "integrity": f"""
        mount -t securityfs nodev /sys/kernel/security
        echo integrity >/sys/kernel/security/lockdown
        record integrity {WORK}
    """,
    "doctor": """
        echo confidentiality >/sys/kernel/security/lockdown
        profile doctor >doctor.out
    """,
    "confidentiality": """
        umount /sys/kernel/security
        record confidentiality --engine bpf -d 1
    """,
    "without_bpf": "record without_bpf -F 199 -U -- spin 0.1",
    "verbose_refusal": "record verbose_refusal --engine bpf -v -d 1",
}


def files(suite, _folder):
    return [*suite.workloads("spin"), *suite.installed("usr/bin/setpriv")]


def assert_whole_user_stacks(run):
    work = run.folded.under("spin").through("work")
    assert {stack[1] for stack in work} == {"_start"}


class Checks:
    def test_a_rate_above_the_limit_is_refused(self, recordings):
        recordings["above_rate"].assert_refused(f"{RATE_LIMIT} Hz", "perf_event_max_sample_rate")

    def test_a_rate_at_the_limit_is_accepted(self, recordings):
        assert_whole_user_stacks(recordings["at_rate"])

    def test_hidden_kernel_addresses_leave_the_user_stacks(self, recordings):
        run = recordings["hidden_addresses"]
        run.assert_one_warning("/proc/kallsyms", "kptr_restrict")
        assert_whole_user_stacks(run)
        assert "vfs_read" not in run.folded.frames

    def test_a_lowered_stack_limit_cuts_only_the_kernels_stacks(self, recordings):
        run = recordings["short_stacks"]
        run.assert_one_warning(f"{STACK_LIMIT} frames", "perf_event_max_stack")
        assert_whole_user_stacks(run)
        depths = run.folded.tally(lambda stack: sum(frame.endswith("_[k]") for frame in stack))
        assert max(depths) == STACK_LIMIT

    def test_paranoia_allows_cap_sys_admin(self, recordings):
        recordings["paranoid_admin"].assert_no_warning()
        assert_whole_user_stacks(recordings["paranoid_admin"])

    def test_paranoia_refuses_lesser_capabilities(self, recordings):
        recordings["paranoid"].assert_refused(
            "CAP_SYS_ADMIN while kernel.perf_event_paranoid is 3", "set that sysctl to 2")

    def test_three_capabilities_give_all_but_the_kernels_names(self, recordings):
        run = recordings["three_capabilities"]
        run.assert_one_warning("kernel frames have no names", "CAP_SYSLOG")
        assert_whole_user_stacks(run)
        assert run.folded.under("init").ending("[sleeping]").total > 0

    def test_little_locked_memory_makes_the_buffers_smaller(self, recordings):
        run = recordings["little_memory"]
        run.assert_one_warning("locked memory", "ulimit -l")
        assert_whole_user_stacks(run)
        assert run.folded.total == run.stats["samples"]

    def test_no_locked_memory_is_refused(self, recordings):
        recordings["no_memory"].assert_refused("cannot lock memory", "ulimit -l")

    def test_too_few_descriptors_to_start_are_refused(self, recordings):
        recordings["no_descriptors"].assert_refused("descriptors, and the limit is 24", "ulimit -n")

    def test_running_out_of_descriptors_costs_names_and_no_sample(self, recordings):
        run = recordings["few_descriptors"]
        run.assert_one_warning("out of file descriptors", "ulimit -n")
        assert run.folded.total == run.stats["samples"]
        assert run.folded.ending("main", "work").total > 0
        assert any(leaf.startswith("spin-") and not is_named(leaf) for leaf in run.folded.leaves)

    def test_lockdown_for_integrity_changes_nothing(self, recordings):
        run = recordings["integrity"]
        run.assert_no_warning()
        assert_whole_user_stacks(run)
        assert "vfs_read" in run.folded.frames

    def test_lockdown_for_confidentiality_is_refused(self, recordings):
        recordings["confidentiality"].assert_refused("lockdown", "lockdown=integrity")

    def test_the_perf_engine_takes_over_from_programs_that_are_refused(self, recordings):
        recordings["without_bpf"].assert_only_notice("kernel lockdown")
        assert_whole_user_stacks(recordings["without_bpf"])

    def test_libbpf_gives_its_reasons_only_when_verbose(self, recordings):
        assert "libbpf" not in recordings["confidentiality"].text("err")
        assert "libbpf" in recordings["verbose_refusal"].text("err")

    def test_the_doctor_finds_the_lockdown(self, recordings):
        run = recordings["doctor"]
        assert re.search(r"limit +lockdown .*\n?.*lockdown=integrity", run.text("out"))
        assert re.search(r"limit +engine +perf", run.text("out"))
