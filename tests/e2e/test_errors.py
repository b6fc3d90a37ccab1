"""Each failure gives one clear line and the right status."""

import errno
import os
import re
from pathlib import Path

import pytest

from harness.programs import workload

FAILED, WRONG_USAGE = 1, 2


def assert_one_message(run, *patterns):
    assert run.stdout == ""
    [message] = run.stderr.splitlines()
    assert "libbpf" not in message
    for pattern in patterns:
        assert re.search(pattern, message)


@pytest.mark.parametrize("arguments, named", [
    ("--no-such-option", "--no-such-option"),
    ("-df", "--delimited"),
    ("-d", "-d|'d'"),
    ("-d soon", "soon"),
    ("-d -1", "-1"),
    ("-d 1x", "1x"),
    ("nonsense", "nonsense"),
    ("-F 0", "-F|--frequency"),
    ("-F 99999999999999999999", "-F|--frequency"),
    ("-p one", "one"),
    ("-p 1,,2", "-p|--pid"),
    ("-L 1x", "1x"),
    ("-C 3-1", "3-1"),
    ("--children", "-p"),
    ("-U -K", "-U|--user-stacks-only"),
    ("--by colour", "colour"),
    ("--format xml", "xml"),
    ("-o out.unknown", "out.unknown"),
    ("--top many", "many"),
    ("--focus (", r"--focus|\("),
    ("--ignore [", r"--ignore|\["),
    ("--max-depth 0", "--max-depth"),
    ("--stack-storage-size 0", "--stack-storage-size"),
    ("--user nobody", "--user"),
    ("-p 1 -- true", "-p|--pid"),
])
def test_wrong_usage_is_named(isolated_profiler, arguments, named):
    assert_one_message(isolated_profiler.run(*arguments.split(), status=WRONG_USAGE), named)


@pytest.mark.parametrize("arguments, named", [
    ("-p 31999", "31999"),
    ("-p 1,31999", "31999"),
    ("-L 31999", "31999"),
    ("--cgroup /no/such/cgroup", "/no/such/cgroup"),
    ("--cgroup /etc", "/etc"),
    ("-C 4000", "4000"),
    ("--user no-such-user -- true", "no-such-user"),
])
def test_target_that_does_not_exist_is_named(isolated_profiler, arguments, named):
    assert_one_message(isolated_profiler.run(*arguments.split(), status=FAILED), named)


def test_pid_outside_our_namespace_does_not_exist(isolated_profiler, host):
    pid = host.start_gated(workload("spin"), 0).pid

    assert_one_message(isolated_profiler.run("-p", pid, status=FAILED), str(pid))


@pytest.mark.parametrize("dropped", ["-all", "-sys_admin,-bpf", "-sys_admin,-perfmon"])
def test_missing_capabilities_are_explained(profiler, dropped):
    run = profiler.run("--engine", "bpf", "--", "true", status=FAILED,
                       prefix=("setpriv", f"--bounding-set={dropped}", "--inh-caps=-all"))

    assert_one_message(run, "CAP_", "sudo|root")


def test_kernel_without_btf_is_explained(namespace, isolated_profiler):
    namespace.run("mount", "-t", "tmpfs", "none", "/sys/kernel/btf")

    assert_one_message(isolated_profiler.run("--engine", "bpf", "-d", 0.1, status=FAILED),
                       "CONFIG_DEBUG_INFO_BTF")


def test_rate_above_the_kernels_limit_names_the_limit(profiler):
    limit = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    run = profiler.run("-F", limit + 1, "--", "true", status=FAILED)

    assert_one_message(run, "perf_event_max_sample_rate", f"{limit}|{limit:,}")


@pytest.mark.parametrize("option", ["-o", "--stats"])
@pytest.mark.parametrize("name", ["missing/out.txt", "folder.txt"])
def test_output_is_checked_before_the_command_runs(profiler, tmp_path, option, name):
    (tmp_path / "folder.txt").mkdir()
    run = profiler.run(option, tmp_path / name, "--", "touch", tmp_path / "ran", status=FAILED)

    assert_one_message(run, name)
    assert not (tmp_path / "ran").exists()


def test_full_disk_is_a_failure(profiler):
    with open("/dev/full", "wb") as full:
        run = profiler.run("-f", "-F", 999, "--", workload("spin"), 0.05, stdout=full,
                           status=FAILED)

    assert_one_message(run, os.strerror(errno.ENOSPC))


def test_failed_start_keeps_an_earlier_output(isolated_profiler, tmp_path):
    output = tmp_path / "out.folded"
    output.write_text("earlier 1\n")
    isolated_profiler.run("-o", output, "-p", 31999, status=FAILED)

    assert output.read_text() == "earlier 1\n"


def test_user_namespace_is_named_as_the_cause(profiler):
    run = profiler.run("--engine", "bpf", "--", "true", status=FAILED,
                       prefix=("unshare", "--user", "--map-root-user"))

    assert_one_message(run, "user namespace")


def test_help_and_version_need_no_privileges(isolated_profiler):
    prefix = ("setpriv", "--bounding-set=-all")
    usage = isolated_profiler.run("--help", prefix=prefix).stdout
    version = isolated_profiler.run("--version", prefix=prefix).stdout

    assert all(option in usage for option in ("--pid", "--duration", "--output", "--folded"))
    assert re.match(r"profile \d+\.\d+\.\d+", version)
