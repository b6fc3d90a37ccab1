"""--engine, on kernels that BPF can harm. Their versions are mounted over those of the host.

As root the perf engine has the kernel copy every task's stack, unless it is given a cgroup. So here
it always is, and tests/vm/ has the rest.
"""

import json

import pytest

from harness.programs import workload
from harness.saved import report, report_folded
from harness.tolerance import assert_samples, assert_share

SPIN = ("--", workload("spin"), 0.05)
PLAIN = "#1 SMP PREEMPT_DYNAMIC Thu Jun  1 00:00:00 UTC 2023"


def debian(version):
    return f"#1 SMP PREEMPT_DYNAMIC Debian {version} (2023-05-08)"


def within(cgroup, *command):
    join = 'echo $$ >"$0/cgroup.procs"; "$@"'
    return "--cgroup", cgroup, "--", "sh", "-c", join, cgroup, *command


@pytest.fixture
def pretend(cgroup, namespace, tmp_path):
    def mount(release, version):
        for name, text in [("osrelease", release), ("version", version)]:
            (tmp_path / name).write_text(f"{text}\n")
            namespace.run("mount", "--bind", tmp_path / name, f"/proc/sys/kernel/{name}")
    return mount


@pytest.mark.parametrize("release, version, true_release", [
    ("6.1.0", PLAIN, "6.1.0"),
    ("6.1.35", PLAIN, "6.1.35"),
    ("6.1.25-37.47.amzn2023.x86_64", PLAIN, "6.1.25"),
    ("6.1.0-9-amd64", debian("6.1.27-1"), "6.1.27"),
    ("6.2.16-3-pve", PLAIN, "6.2.16"),
    ("6.2.0-39-generic", "#40~22.04.1-Ubuntu SMP PREEMPT_DYNAMIC", "6.2."),
    ("6.3.9-arch1-1", PLAIN, "6.3.9"),
])
def test_a_kernel_without_the_fix_gets_the_perf_engine(cgroup, isolated_profiler, pretend, release,
                                                       version, true_release):
    pretend(release, version)
    run = isolated_profiler.record("-v", *within(cgroup, *SPIN[1:]))

    assert f"using the perf engine, as Linux {true_release}" in run.stderr
    assert "deadlock" in run.stderr and "verifier" not in run.stderr
    assert run.stats["engine"] == "perf" and run.folded.through("work").total > 0


def test_what_needs_bpf_is_refused_there_before_the_command_starts(isolated_profiler, pretend,
                                                                   tmp_path):
    pretend("6.2.16", PLAIN)
    run = isolated_profiler.run("--off-cpu", "--", "touch", tmp_path / "started", status=1)

    assert "--off-cpu needs BPF, but Linux 6.2.16 can deadlock" in run.stderr
    assert "--engine bpf" in run.stderr and not (tmp_path / "started").exists()


def test_a_kernel_without_btf_gets_the_perf_engine(cgroup, isolated_profiler, namespace):
    namespace.run("mount", "-t", "tmpfs", "nothing", "/sys/kernel/btf")
    run = isolated_profiler.record(*within(cgroup, *SPIN[1:]))

    assert run.stderr.startswith("profile: using the perf engine, as the kernel's BTF is missing")
    assert run.stderr.count("\n") == 1 and run.folded.through("work").total > 0


def test_the_perf_engine_counts_as_bpf_does_in_every_format(cgroup, profiler, saved, tmp_path):
    outputs = [word for ending in ("svg", "html", "json")
               for word in ("-o", tmp_path / f"a.{ending}")]
    run = profiler.record("--engine", "perf", "-o", saved, "-o", "-", *outputs,
                          *within(cgroup, workload("split"), 1), rate=999)
    main = run.folded.through("main").under("split")

    assert_samples(main.total + run.stats["lost"], 1, 999)
    assert_share(main.through("burn_30").total, main.total, 0.3)
    assert {stack[1] for stack in main} == {"_start"}
    assert report_folded(saved).counts == run.folded.counts and report(saved) in run.stdout
    assert json.loads((tmp_path / "a.json").read_text())["run"]["target"].endswith(cgroup.name)
    assert all("burn_50" in (tmp_path / f"a.{ending}").read_text() for ending in ("svg", "html"))
    assert (run.stats["unwound_in_kernel"], run.stats["bpf_map_bytes"]) == (0, 0)


def test_the_perf_engine_marks_a_stack_that_is_larger_than_its_copy(cgroup, profiler):
    run = profiler.record("--engine", "perf", "--max-depth", 2048, "-U",
                          *within(cgroup, workload("recursion"), 9000, 0.2))
    deepest = run.folded.through("bottom")

    assert {stack[1] for stack in deepest} in ({"[incomplete]"}, {"[truncated]"})
    assert run.stats["user_stacks"] - run.stats["whole_stacks"] >= deepest.total > 0


@pytest.mark.parametrize("option", ["--wall", "--events /dev/null", "--frames script", "-I",
                                    "-e uprobe:libc:malloc"])
def test_the_perf_engine_refuses_by_name(isolated_profiler, option):
    run = isolated_profiler.run("--engine", "perf", *option.split(), "-d", 1, status=2)
    assert run.stderr.startswith(f"profile: {option.removesuffix(' /dev/null')} ")
    assert "needs BPF; leave out --engine perf" in run.stderr


@pytest.mark.parametrize("release, version", [
    ("6.1.36", PLAIN),
    ("6.1.0-10-amd64", debian("6.1.37-1")),
    ("6.1.0-0.deb11.13-amd64", debian("6.1.55-1~bpo11+1")),
    ("6.1.0-rpi7-rpi-v8", debian("1:6.1.63-1+rpt1")),
    ("6.3.10", PLAIN),
    ("6.4.0", PLAIN),
    ("6.12.1", PLAIN),
])
def test_a_kernel_with_the_fix_is_accepted(isolated_profiler, pretend, release, version):
    pretend(release, version)
    assert isolated_profiler.record(*SPIN).stats["engine"] == "bpf"


@pytest.mark.parametrize("release, status", [("6.1.44", 1), ("6.1.45", 0), ("6.3.13", 1),
                                             ("6.4.9", 1), ("6.4.10", 0)])
def test_uprobes_need_a_later_fix(isolated_profiler, pretend, release, status):
    pretend(release, PLAIN)
    run = isolated_profiler.run("-e", "uprobe:spin:work", *SPIN, status=status)
    assert ("f2c67a3e60d1" in run.stderr) == bool(status)


def test_engine_bpf_insists(isolated_profiler, pretend):
    pretend("6.2.16", PLAIN)
    run = isolated_profiler.record("--engine", "bpf", *SPIN)
    assert run.stats["engine"] == "bpf" and run.folded.through("work").total > 0


def test_the_doctor_says_why(isolated_profiler, pretend):
    pretend("6.1.0-9-amd64", debian("6.1.27-1"))
    # Without these its trial, if it may make one, samples only its own child.
    run = isolated_profiler.run("doctor", status=None, prefix=(
        "setpriv", "--bounding-set=-bpf,-perfmon,-sys_admin", "--inh-caps=-all"))

    assert f"{'FAIL' if run.status else 'limit'} kernel Linux 6.1.27 can deadlock" \
        in " ".join(run.stdout.split())


def test_an_unknown_engine_is_wrong_usage(profiler):
    assert "choose auto, bpf or perf" in profiler.run("--engine", "ebpf", *SPIN, status=2).stderr
