"""The single file, in a root that has nothing else but what it is to profile."""

import re
import subprocess

import pytest

from harness.folded import Folded
from harness.profiler import Profiler
from harness.programs import BUILD, output_of
from harness.roots import place
from harness.tmux import Tmux

STATIC = BUILD / "static/profile"
USER = 61003


@pytest.fixture
def root(tmp_path, namespace, static_spin):
    root = tmp_path / "root"
    place(STATIC, root / "profile")
    place(static_spin, root / "spin")
    for kind, folder in (("proc", "proc"), ("sysfs", "sys")):
        namespace.run("mount", "--mkdir", "-r", "-t", kind, kind, root / folder)
    return root


@pytest.fixture
def run(root, namespace, tmp_path):
    def in_root(*arguments, status=0):
        return Profiler(namespace, tmp_path, "/profile").run(
            *arguments, prefix=("chroot", root), env={"XDG_CACHE_HOME": "/cache"}, status=status)
    return in_root


@pytest.mark.parametrize("path, machine", [(STATIC, "X86-64"),
                                           (BUILD / "static-arm64/profile", "AArch64")])
def test_it_is_small_and_needs_no_other_file(path, machine):
    headers = output_of("readelf", "--file-header", "--segments", "--dynamic", path)
    assert machine in headers and not re.search("INTERP|NEEDED", headers)
    assert path.stat().st_size <= 8_000_000


def test_it_records_reports_and_compares(run):
    for name, seconds in (("before", 0.2), ("after", 0.6)):
        assert run("-F", 999, "-o", f"/{name}.pb.gz", "--", "/spin", seconds).stderr == ""

    work = Folded.parse(run("report", "-f", "/after.pb.gz").stdout).through("work")
    assert work.total > 300 and {stack[1] for stack in work} == {"_start"}
    assert re.search(r"\+.*work", run("diff", "/before.pb.gz", "/after.pb.gz").stdout)


def test_it_reads_utf16_without_the_c_librarys_module(run, root):
    (root / "saved.folded").write_text("wärme;größe 3\r\n", encoding="utf-16")
    assert run("report", "-f", "/saved.folded").stdout == "wärme;größe 3\n"


def test_it_runs_a_command_as_a_user_of_the_files_whatever_else_is_configured(run, root, tmp_path):
    (root / "etc").mkdir()
    (root / "etc/passwd").write_text(f"shop:x:{USER}:{USER}::/:/bin/sh\n")
    (root / "etc/group").write_text("staff:x:50:shop\n")
    (root / "etc/nsswitch.conf").write_text("passwd: compat sss\ngroup: compat sss\n")
    place("/bin/busybox", root / "busybox")

    assert run("--user", "shop", "-o", "/out.folded", "--", "/busybox", "id").stdout \
        == f"uid={USER}(shop) gid={USER} groups=50(staff),{USER}\n"


def test_the_doctor_and_the_daemon_work(run, namespace, root):
    assert re.search(r"ok +user stacks +named", run("doctor").stdout)
    namespace.start("chroot", root, "/spin", 60)
    run("daemon", "-F", 199, "--interval", "200ms", "-d", 0.6, "--dir", "/profiles")
    assert Folded.parse(run("report", "-f", "/profiles").stdout).through("work").total > 0


@pytest.mark.parametrize("arguments", [("--listen", "0"), ("--push", "http://127.0.0.1:1")])
def test_what_is_left_out_says_so(run, arguments):
    assert run("daemon", *arguments, status=1).stderr.startswith(
        f"profile: {arguments[0]} is left out of this single-file build")


def test_top_draws_without_a_description_of_the_terminal(root, namespace, tmp_path):
    namespace.start("chroot", root, "/spin", 60, stdout=subprocess.DEVNULL)
    terminal = Tmux(namespace, tmp_path)
    terminal.enter("chroot", root, "/profile", "top", "--no-cache", "--interval", "100ms")
    terminal.await_text("FUNCTION", " work ")
    assert terminal.variable("alternate_on") == "1"
    terminal.press("q")
    terminal.await_text("prompt:", without=["FUNCTION"])
