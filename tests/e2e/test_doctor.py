"""profile doctor: its verdicts on the machine, and on a process."""

import os
import re
import shutil
import time
from pathlib import Path

import pytest

from harness.debug_info import build_id_path, split_off
from harness.compiled import JAVA, NODE, odd_node, pose_as_jdk_99
from harness.jit import USER, Jit, entry
from harness.doctor import HAS_PERF, NO_BPF, STATUS_WITHOUT_BPF, Report
from harness.programs import PROFILE, output_of, workload
from harness.python import SYSTEM
from harness.roots import inside, place
from harness.sandbox import children_of
from harness.terminal import COLOUR, run_in_terminal

VERDICT_WITHOUT_BPF = "limit" if HAS_PERF else "FAIL"
NOBODY = ("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups")


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    return {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}


@pytest.fixture
def doctor(isolated_profiler, shared_cache):
    return lambda *arguments, **options: Report(
        isolated_profiler.run("doctor", *arguments, env=shared_cache, **options).stdout)


@pytest.fixture
def examine(profiler, shared_cache):
    return lambda pid, *arguments: Report(
        profiler.run("doctor", "-p", pid, *arguments, prefix=NO_BPF, env=shared_cache,
                     status=STATUS_WITHOUT_BPF).stdout)


def test_sound_machine_passes_and_nothing_is_left_running(isolated_profiler, namespace):
    namespace.run("mount", "-t", "tracefs", "nodev", "/mnt")
    run = isolated_profiler.run("doctor")
    report = Report(run.stdout)

    assert report.having("ok") >= {"kernel", "BTF", "capabilities", "file access", "perf events",
                                   "lockdown", "tracefs", "cgroup v2", "locked memory", "cache",
                                   "sampling", "user stacks", "kernel stacks"}
    assert os.uname().release in report.checks["kernel"]
    for subject, name in [("perf events", "paranoid"), ("sample rate", "max_sample_rate"),
                          ("stack depth", "max_stack")]:
        assert Path(f"/proc/sys/kernel/perf_event_{name}").read_text().strip() \
            in report.checks[subject].split()
    has_pmu = any(Path("/sys/bus/event_source/devices").glob("cpu*"))
    report.expect("PMU", "ok" if has_pmu else "limit .*cpu-clock")
    report.expect("PID namespace", "limit .*--pid=host")
    assert all("; " in report.checks[subject] for subject in report.having("limit"))
    assert re.match(f"This machine can be profiled, with {len(report.having('limit'))} limitation",
                    report.lines[-1])
    assert run.stderr == "" and "\x1b" not in run.stdout
    assert children_of(namespace.init_pid) == []


def test_each_limitation_is_named_and_none_is_a_failure(doctor, namespace, tmp_path):
    namespace.run("sh", "-c", "umount -l -a -t tracefs,debugfs,cgroup2")
    namespace.run("mount", "--bind", "/dev/null", "/proc/kallsyms")
    (tmp_path / "open").mkdir()
    (tmp_path / "open").chmod(0o777)
    report = doctor("--cache-dir", tmp_path / "open",
                    prefix=("prlimit", "--nofile=600", "setpriv", "--bounding-set=-sys_ptrace"))

    report.expect("tracefs", "limit .*mount -t tracefs")
    report.expect("cgroup v2", "limit .*mount -t cgroup2")
    report.expect("kernel names", "limit .*kallsyms")
    report.expect("cache", "limit .*not trusted.*--cache-dir")
    report.expect("descriptors", "limit 600 .*ulimit -n")
    report.expect("file access", "limit .*CAP_SYS_PTRACE")
    report.expect("kernel stacks", "limit only 0 of .* named")
    report.expect("user stacks", "ok")


def test_stripped_copy_still_finds_its_child_named(namespace, tmp_path):
    output_of("strip", "-o", tmp_path / "profile", PROFILE)

    Report(namespace.run(tmp_path / "profile", "doctor", "--no-cache")).expect("user stacks", "ok")


def test_nobody_learns_what_is_missing_and_sees_only_its_own(namespace):
    namespace.run("sh", "-c", f"mount -t tmpfs none /mnt && cp {PROFILE} {workload('spin')} /mnt")
    own = namespace.start_gated(*NOBODY, "/mnt/spin", 0).inner_pid
    report = Report(namespace.run("prlimit", "--memlock=0", *NOBODY, "sh", "-c",
                                  f"/mnt/profile doctor -p 1,{own}; "
                                  f"test $? = {STATUS_WITHOUT_BPF}"))

    assert report.having("FAIL") <= {"capabilities"}
    report.expect("capabilities", f"{VERDICT_WITHOUT_BPF} .*CAP_BPF and CAP_PERFMON.*sudo")
    report.expect("file access", "limit .*CAP_SYS_PTRACE")
    report.expect("locked memory", "limit .*ulimit -l")
    report.expect("sampling", "ok perf took" if HAS_PERF else "limit not tried")
    assert sum("closed to this user" in line for line in report.lines) == 1
    assert report.files["/mnt/spin"] == (100, 100, "not needed")
    assert ("cannot be profiled" in report.lines[-1]) != HAS_PERF


def test_missing_btf_is_named(doctor, namespace):
    namespace.run("mount", "-t", "tmpfs", "none", "/sys/kernel/btf")

    doctor(prefix=NO_BPF, status=STATUS_WITHOUT_BPF).expect(
        "BTF", f"{VERDICT_WITHOUT_BPF} .*CONFIG_DEBUG_INFO_BTF")


def test_capabilities_of_a_user_namespace_do_not_pass(doctor):
    report = doctor(prefix=("unshare", "--user", "--map-root-user"), status=STATUS_WITHOUT_BPF)

    report.expect("perf events", f"{VERDICT_WITHOUT_BPF} .*user namespace")
    report.expect("engine", "limit perf, for this user's own" if HAS_PERF else "limit none")


@pytest.mark.parametrize("arguments, status, named", [
    ("-p 31999", 1, "no process has pid 31999"), ("-p one", 2, "one"), ("42", 2, "-p PID"),
])
def test_bad_arguments_get_one_line(isolated_profiler, arguments, status, named):
    run = isolated_profiler.run("doctor", *arguments.split(), status=status)

    assert run.stdout == "" and named in run.stderr and run.stderr.count("\n") == 1


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_terminal_gets_colour_and_lines_that_fit(profiler, host, env, coloured):
    target = host.start_gated(workload("spin"), 0)
    _, shown = run_in_terminal(profiler, "doctor", "-p", target.pid, columns=60, env=env,
                               prefix=("sh", "-c", '"$@"; true', "sh", *NO_BPF))

    assert ("\x1b" in shown) == coloured
    assert max(map(len, COLOUR.sub("", shown).splitlines())) <= 60


def test_each_mapped_file_has_a_row(examine, host):
    target = host.start_gated(workload("spin"), 0)
    maps = Path(f"/proc/{target.pid}/maps").read_text()
    report = examine(target.pid)

    assert set(report.files) == set(re.findall(r" r-xp .* (/.*|\[vdso\])$", maps, re.M))
    assert report.files[str(workload("spin"))] == (100, 100, "not needed")
    report.expect("unwinding", "ok")
    report.expect("generated code", "ok none")


def test_derived_rules_count_as_unwind_information(examine, host, build):
    program = build("bare", "spin.c", "-fno-asynchronous-unwind-tables")
    assert examine(host.start_gated(program, 0).pid).files[str(program)][0] == 100


def test_file_without_rules_or_lines_is_named(examine, host, build, tmp_path):
    source = tmp_path / "looped.S"
    source.write_text('.type looped, @function; looped: push %rax; .fill 4096, 1, 0xfc\n'
                      'call looped; jmp looped\n'
                      '.size looped, . - looped; .section .note.GNU-stack, "", @progbits\n')
    program = build("bare", "spin.c", source)
    report = examine(host.start_gated(program, 0).pid)
    unwind, symbols, debug = report.files[str(program)]

    assert unwind < 50 and symbols == 100 and debug == "none"
    report.expect("unwinding", "limit .* bare; .*-fasynchronous-unwind-tables")
    report.expect("lines", "limit .*bare.*-g")


def test_debug_dir_cures_a_stripped_file_that_is_deleted(examine, host, tmp_path):
    program = place(workload("spin"), tmp_path / "stripped")
    debug_file = split_off(program, build_id_path(tmp_path / "debug", program))
    target = host.start_gated(program, 0)
    program.unlink()
    before, after = examine(target.pid), examine(target.pid, "--debug-dir", tmp_path / "debug")

    assert before.files[str(program)][1] < 50
    before.expect("symbols", "limit .*stripped")
    assert after.files[str(program)] == (100, 100, str(debug_file))


@pytest.mark.parametrize("listed_as, advice", [
    ("jit-tools:amd64.list", "none; install jit-tools-dbgsym"),
    ("libc6:amd64.list", "none; install libc6-dbg"),
    ("jit;reboot.list", "none"),
])
def test_package_and_debug_file_are_those_of_the_root(examine, host, static_jit, tmp_path,
                                                      listed_as, advice):
    program, root = place(static_jit, tmp_path / "jit"), tmp_path / "root"
    debug_file = split_off(program, tmp_path / "jit.debug")
    jit = Jit(host, program, root)
    lists = inside(root, "/var/lib/dpkg/info")
    lists.mkdir(parents=True)
    (lists / listed_as).write_text("/.\n/jit\n")
    (lists / "other.list").write_text("/jit2\n/ji\n")
    os.mkfifo(lists / "blocking.list")
    assert examine(jit.pid).files["/jit"][2] == advice

    installed = place(debug_file, build_id_path(inside(root, "/usr/lib/debug"), program))
    assert examine(jit.pid).files["/jit"][1:] == (100, str(installed))


def test_hostile_names_stay_text(profiler, host, tmp_path):
    program = os.fsdecode(bytes(tmp_path) + b"/\x1b[2J\r%n\xff\xc2\x9b")
    shutil.copy(workload("spin"), program)
    output = profiler.run("doctor", "-p", host.start_gated(program, 0).pid, prefix=NO_BPF,
                          status=STATUS_WITHOUT_BPF).stdout

    assert output.count("?[2J?%n\ufffd?") == 2  # The process and its file.
    assert output.replace("\n", "").isprintable()


def test_perf_map_is_judged_as_a_recording_would(examine, host, static_jit, tmp_path):
    jit = Jit(host, static_jit, tmp_path / "root")
    report = examine(jit.pid)
    report.expect("generated code", "ok 4 KiB")
    report.expect("perf map", f"limit /tmp/perf-{jit.pid}.map is missing")

    jit.append(entry(0, "one") + entry(1, "two"))
    examine(jit.pid).expect("perf map", "ok .*trusted.* 2 names")
    os.utime(jit.map, (time.time() - 60,) * 2)
    examine(jit.pid).expect("perf map", "limit .*not trusted.*older than the process")
    os.chown(jit.map, USER + 1, USER)
    examine(jit.pid).expect("perf map", "limit .*not trusted.*belongs neither")


@pytest.mark.parametrize("runtime, title", [(JAVA, r"JDK \d+, in libjvm"), (NODE, r"V8 \d+\.\d+")])
def test_a_jit_that_is_read_needs_no_flags(runtime, title, examine, host):
    report = examine(host.start_gated(*runtime.command("Split", 1)).pid)

    report.expect("runtime", f"ok {title}.* is read")
    report.expect("generated code", "ok .* need no perf map")


def test_flag_of_a_node_that_is_not_read_is_missed_or_found(doctor, namespace, tmp_path):
    def examine_node(*flags):
        script = "console.log('ready'); require('fs').readSync(0, Buffer.alloc(1))"
        target = namespace.start_gated("env", "-C", tmp_path, *node, *flags, "-e", script)
        return doctor("-p", target.inner_pid, prefix=NO_BPF,
                      status=STATUS_WITHOUT_BPF), target.inner_pid

    node = odd_node(tmp_path)
    examine_node()[0].expect("JIT flags", "limit node lacks --perf-basic-prof")
    report, pid = examine_node("--perf-basic-prof")
    Path(f"/tmp/perf-{pid}.map").unlink()
    report.expect("runtime", "limit the frames of V8 .* are not read")
    assert report.having("ok") >= {"JIT flags", "perf map"}


def test_flag_of_a_jvm_that_is_not_read_is_missed_or_found_in_its_environment(examine, host):
    for options, verdict in ("", "limit"), ("-XX:+PreserveFramePointer", "ok"):
        target = host.start_gated("env", f"JAVA_TOOL_OPTIONS={options}", *JAVA.command("Parked", 0))
        pose_as_jdk_99(target.pid)
        report = examine(target.pid)

        report.expect("runtime", "limit the frames of JDK 99 are not read")
        report.expect("JIT flags", rf"{verdict} java .*-XX:\+PreserveFramePointer")
        report.expect("perf map", f"limit .*jcmd {target.pid} Compiler.perfmap")


def test_python_is_told_by_its_version_and_needs_no_packages(examine, host):
    source = "import ctypes, os, time; os.write(1, b'ready\\n'); time.sleep(60)"
    version = output_of(SYSTEM.program, "-V").strip()
    report = examine(host.start_gated(SYSTEM.program, "-c", source).pid)

    report.expect("runtime", rf"ok {version}, in python3.11, is read")
    report.expect("symbols", "ok only native functions lack names")
    assert "perf map" not in report.checks
