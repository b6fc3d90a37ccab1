"""Debian 13's kernel and its backports, and a build with its compilers and libraries."""

from checks import core, harm, machine, memory_limit, python, restrictions, unprivileged
from checks.suite import Suite
from harness.profiler import Profiler
from harness.programs import BUILD, ROOT, output_of

TRIXIE = BUILD / "roots/trixie-build"


class TestLinux612(machine.Checks, memory_limit.Checks, harm.Checks, restrictions.Checks, Suite):
    kernel = "6.12"


class TestLinux618(core.Checks, python.Checks, Suite):
    kernel = "6.18"


class TestLinux73(core.Checks, python.Checks, unprivileged.Checks, Suite):
    kernel = "7.3"


def test_it_builds_without_a_warning_in_debian_13_and_records_there(namespace, tmp_path):
    for source, folder in ((ROOT, "source"), (tmp_path, "tmp"), ("/dev", "dev"), ("/sys", "sys"),
                           ("/proc", "proc")):
        namespace.run("mount", "--mkdir", "--rbind", source, TRIXIE / folder)
    # What the packages' own scripts would have made.
    for link, target in (("bin", "usr/bin"), ("sbin", "usr/sbin"), ("usr/bin/cc", "gcc")):
        output_of("ln", "-sfT", target, TRIXIE / link)
    build = namespace.start("chroot", TRIXIE, "make", "-s", "-j2", "-C", "/source",
                            "BUILD=/tmp/build", "WERROR=-Werror", "all", "workloads")
    assert build.wait() == 0

    # On the host, a fall to the perf engine would copy every task's stack.
    run = Profiler(namespace, tmp_path, "/tmp/build/profile").run(
        "--engine", "bpf", "-f", "--no-cache", "--", "/tmp/build/workloads/spin", 0.3,
        prefix=("chroot", TRIXIE))
    assert run.stderr == "" and ";_start;" in run.stdout and ";main;work " in run.stdout
