"""Names come from the very file that a process runs, wherever it is and whatever became of it."""

import os
import re
import shutil
import signal
import time

import pytest

from harness.debug_info import build_id
from harness.profiler import RATE
from harness.programs import PROFILE, compile_program, output_of, workload
from harness.roots import inside, paused, place, split_debug_file
from harness.sandbox import wait_until
from harness.tolerance import STEAL_IN_TEST, assert_samples, sampling_margin

SECONDS = 0.1


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Two static programs, with right() and wrong() at one address."""
    folder = tmp_path_factory.mktemp("programs")
    return [compile_program(folder / name, "spin.c", f"-DWORK={name}", "-static", "-g")
            for name in ("right", "wrong")]


@pytest.fixture(params=["started", "attached"])
def record(request, profiler, host):
    """Profiles a command. The kernel's records and /proc spell its paths differently."""
    def attached(*command):
        target = host.start_gated(*command)
        run = profiler.attach("-p", target.pid)
        target.finish()
        return run.wait()

    return attached if request.param == "attached" else lambda *c: profiler.record("--", *c)


def with_own_mounts(script):
    return "unshare", "--mount", "sh", "-ec", script


def assert_right(run, seconds=SECONDS):
    assert_samples(run.folded.ending("main", "right").total, seconds, RATE)
    assert "wrong" not in run.folded.frames


def test_mount_namespace_hides_another_file_at_the_same_path(record, programs, tmp_path):
    path = place(programs[1], tmp_path / "bin/app")

    assert_right(record(*with_own_mounts(f"""
        mount -t tmpfs none {path.parent}; cp {programs[0]} {path}; exec {path} {SECONDS}""")))


def test_chroot_hides_another_file_at_the_same_path(record, programs, tmp_path):
    path = place(programs[1], tmp_path / "app")
    place(programs[0], inside(tmp_path / "root", path))

    assert_right(record("chroot", tmp_path / "root", path, SECONDS))


@pytest.mark.parametrize("layer", ["lower", "upper"])
def test_program_on_an_overlay_is_named(record, programs, tmp_path, layer):
    place(programs[1], tmp_path / "lower/app")

    assert_right(record(*with_own_mounts(f"""
        cd {tmp_path}; mkdir top merged; mount -t tmpfs none top
        mkdir top/upper top/work; ln -s top/upper .; cp {programs[0]} {layer}/app
        mount -t overlay none -o lowerdir=lower,upperdir=top/upper,workdir=top/work merged
        exec chroot merged /app {SECONDS}""")))


def test_program_that_an_overlay_has_copied_up_is_named(record, programs, tmp_path):
    assert_right(record(*with_own_mounts(f"""
        mkdir {tmp_path}/all; mount -t tmpfs none {tmp_path}/all; cd {tmp_path}/all
        mkdir lower upper work merged; cp {programs[0]} lower/app
        mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work merged
        touch merged/app; exec chroot merged /app {SECONDS}""")))


@pytest.mark.parametrize("folder", ["bin", "bin/.debug", "usr/lib/debug/bin"])
def test_debug_file_is_found_inside_the_root(record, programs, tmp_path, folder):
    root = tmp_path / "root"
    split_debug_file(place(programs[0], root / "bin/app"), root / folder / "app.debug")

    assert_right(record("chroot", root, "/bin/app", SECONDS))


def test_debug_file_inside_the_root_comes_first(profiler, programs, tmp_path):
    root, outside = tmp_path / "root", tmp_path / "outside"
    its_id = build_id(programs[0])
    name = f".build-id/{its_id[:2]}/{its_id[2:]}.debug"
    split_debug_file(place(programs[0], root / "app"), root / "usr/lib/debug" / name)
    output_of("objcopy", "--strip-debug", "--redefine-sym=right=wrong",
              place(programs[0], outside / name))

    assert_right(profiler.record("--debug-dir", outside, "--", "chroot", root, "/app", SECONDS))


@pytest.mark.parametrize("when", ["before", "during"])
@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_library_is_named_after_it_has_left_its_path(profiler, host, build, tmp_path, fate, when):
    library, other = (build(f"lib{name}.so", "spin.c", f"-DWORK={name}", "-shared", "-fPIC")
                      for name in ("right", "wrong"))
    source = tmp_path / "caller.c"
    source.write_text(f"""
        #include "workload.h"
        void right(double seconds);
        int main(void) {{ gate(); right({SECONDS}); }}
    """)
    target = host.start_gated(build("caller", source, library))
    change = library.unlink if fate == "deleted" else lambda: other.replace(library)
    if when == "before":
        change()
    run = profiler.attach("-p", target.pid)
    if when == "during":
        change()
    target.finish()

    assert_right(run.wait())


def test_program_overwritten_before_it_is_read_gets_no_wrong_name(profiler, host, programs,
                                                                  tmp_path):
    path = shutil.copy(programs[0], tmp_path / "app")
    target = host.start_gated(path, SECONDS)
    run = profiler.attach("-p", target.pid)
    run.process.send_signal(signal.SIGSTOP)
    target.finish()
    shutil.copyfile(programs[1], path)
    run.process.send_signal(signal.SIGCONT)

    assert_samples(run.wait().folded.total, SECONDS, RATE)
    assert "wrong" not in run.folded.frames


def test_program_rebuilt_under_the_same_inode_gets_its_new_names(profiler, programs, tmp_path):
    """The first must have been read by then, which its entry in the cache shows."""
    path = tmp_path / "app"
    run = profiler.record("--", "sh", "-ec", "".join(f"""
        cat {program} >{path}; chmod +x {path}; stat -c %i {path}; {path} 0.3
        until {PROFILE} cache list | grep -q ' symbols .* {path}$'; do sleep 0.05; done
        """ for program in programs))

    assert len(set(run.stdout.split())) == 1
    for name in ("right", "wrong"):
        assert_samples(run.folded.ending("main", name).total, 0.3, RATE)


@pytest.mark.parametrize("copy", [shutil.copy, shutil.copy2], ids=["new time", "old time"])
def test_program_rebuilt_before_we_look_lends_no_names(profiler, host, programs, tmp_path, copy):
    path = place(programs[0], tmp_path / "app")
    shell = host.start_gated("sh", "-c", f"echo ready; read _; {path} {SECONDS} </dev/null; :")
    run = profiler.attach("--children", "-p", shell.pid)
    with paused(run):
        shell.finish()
        copy(programs[1], path)
    folded = run.wait().folded.under("app")

    assert_samples(folded.where(lambda stack: stack[-1].startswith("app+0x")).total, SECONDS, RATE)
    assert "wrong" not in folded.frames
    causes = run.stats["incomplete_by_cause"]
    assert causes["file_missing"] >= folded.through("[incomplete]").total / 2 > 0
    assert causes["no_unwind_info"] < causes["file_missing"] / 10


@pytest.fixture(params=[0, 17 << 20], ids=["small", "large"])
def twins(request, programs, tmp_path):
    """A program, and a patched copy with the same build ID, size and modification time."""
    contents = programs[0].read_bytes() + bytes(request.param)
    for name in ("right", "wrong"):
        (tmp_path / name).write_bytes(contents.replace(b"right\0", f"{name}\0".encode()))
        (tmp_path / name).chmod(0o755)
        os.utime(tmp_path / name, (1, 1))
    return tmp_path / "right", tmp_path / "wrong"


def test_program_patched_between_runs_gets_its_new_names(profiler, twins, tmp_path):
    path = shutil.copy2(twins[1], tmp_path / "app")
    assert profiler.record("--", path, SECONDS).folded.ending("wrong").total > 0
    shutil.copy2(twins[0], path)

    assert_right(profiler.record("--", path, SECONDS))


def test_program_patched_during_a_run_gets_its_new_names(profiler, twins, tmp_path):
    path = tmp_path / "app"
    run = profiler.record("--", "sh", "-ec", "".join(f"""
        cp -p {program} {path}; {path} 0.3
        until [ $({PROFILE} cache list | grep -c ' symbols .* {path}$') -gt {i} ]
        do sleep 0.05; done
        """ for i, program in enumerate(twins)))

    for name in ("right", "wrong"):
        assert_samples(run.folded.ending("main", name).total, 0.3, RATE)


def test_containers_do_not_lend_each_other_names(profiler, twins, tmp_path):
    """Each gets a new file system, with the device and inode numbers of the one before."""
    def run_contained(program):
        return profiler.record("--", *with_own_mounts(f"""
            mkdir -p {tmp_path}/root; mount -t tmpfs none {tmp_path}/root
            cp -p {program} {tmp_path}/root/app; exec chroot {tmp_path}/root /app {SECONDS}"""))

    assert run_contained(twins[1]).folded.ending("wrong").total > 0
    assert_right(run_contained(twins[0]))


@pytest.mark.parametrize("change", [
    "touch $1", "chmod 700 $1", "mv $1 $1.old",
    "cp $2 $1.new; ln $1 $1.old; sleep 0.05; mv $1.new $1; sleep 0.05; rm $1.old",
], ids=["touched", "chmod", "moved", "upgraded"])
@pytest.mark.parametrize("kind", ["program", "library"])
def test_running_code_keeps_its_names_whatever_is_done_to_its_file(profiler, host, build, tmp_path,
                                                                   kind, change):
    flags = ("-shared", "-fPIC") if kind == "library" else ()
    path, other = (build(name, "spin.c", f"-DWORK={name}", "-g", *flags)
                   for name in ("right", "wrong"))
    command = (workload("plugins"), 0.5, path, "right") if flags else (path, 0.5)
    target = host.start_gated(*command)
    run = profiler.attach("-U", "-p", target.pid)
    target.release()
    wait_until(lambda: list(tmp_path.glob(f"cache/profile/{build_id(path)}-*.symbols")), "a read")
    host.run("sh", "-ec", change, "sh", path, other)
    target.finish()

    assert_samples(run.wait().folded.through("_start").ending("right").total, 0.5, RATE)
    assert "wrong" not in run.folded.frames


def test_library_that_is_patched_and_then_run_gets_its_new_names(profiler, host, build, tmp_path):
    """That nobody can write a file now says nothing of what was done to it since it was mapped."""
    (tmp_path / "entry.c").write_text("void entry(void) { for (;;); }")
    path = build("library", "spin.c", "-DWORK=first", "-shared", "-fPIC", tmp_path / "entry.c",
                 "-Wl,-e,entry")
    target = host.start_gated(workload("plugins"), 60, path, "first")
    run = profiler.attach("-U", "-p", target.pid)
    target.release()
    wait_until(lambda: list(tmp_path.glob(f"cache/profile/{build_id(path)}-*.symbols")), "a read")
    target.send_signal(signal.SIGSTOP)
    with path.open("r+b") as file:
        os.pwrite(file.fileno(), file.read().replace(b"first\0", b"later\0"), 0)
    host.start(path)
    target.send_signal(signal.SIGCONT)
    time.sleep(0.5)

    assert run.stop().folded.ending("later").total > 0


def record_changing_library(profiler, host, library):
    host.start("sh", "-c", f"while :; do chmod 700 {library}; sleep 0.05; done")
    run = profiler.record("-U", "--", workload("plugins"), 1.5, library, "right")
    # The loader walks every sample here. Where it does so between two ticks of the target's CPU,
    # the ticks go to the target.
    assert_samples(run.folded.total, 1.5, RATE, surplus=run.stats["own_cpu_us"] / 1e6)
    return run


def test_small_library_that_keeps_changing_keeps_its_names(profiler, host, build):
    library = build("right", "spin.c", "-DWORK=right", "-shared", "-fPIC")
    run = record_changing_library(profiler, host, library)

    assert_samples(run.folded.through("_start").ending("right").total, 1.5, RATE, slack=0.2)


def test_large_library_that_keeps_changing_is_read_once_a_second(profiler, host, build):
    library = build("right", "spin.c", "-DWORK=right", "-shared", "-fPIC")
    os.truncate(library, 16 << 20)
    started = time.monotonic()
    pinned = record_changing_library(profiler, host, library).stats["pinned_files"]
    other_files = 4  # The program, the loader, libc and the vDSO.

    assert 4 < pinned <= other_files + 4 + time.monotonic() - started


def test_processes_in_a_container_are_named_after_their_exit(profiler, host, programs, tmp_path):
    path = place(programs[1], tmp_path / "bin/app")
    shell = host.start_gated(*with_own_mounts(f"""
        mount -t tmpfs none {path.parent}; cp {programs[0]} {path}; echo ready; read _
        for _ in $(seq 20); do env -i {path} 0.01; done; echo ready; read _"""))
    run = profiler.attach("--children", "-p", shell.pid)
    with paused(run):
        shell.release()
        shell.await_gate()

    assert_right(run.stop(), 20 * 0.01)


@pytest.mark.long
def test_short_programs_with_mounts_of_their_own_are_named_on_a_crowded_machine(profiler, host,
                                                                                programs, tmp_path):
    """Each file goes with its process, so there is no second chance to reach it."""
    (tmp_path / "own").mkdir()
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    for _ in range(2):  # Sessions take turns, which makes each of our wake-ups wait longer.
        host.start("taskset", "-c", cpus, "sh", "-c", "while :; do :; done")
    run = profiler.attach("-U", "--", "sh", "-c", f"""
        cd {tmp_path}
        for _ in $(seq 40); do
            for _ in $(seq 15); do
                unshare --mount sh -ec 'mount -t tmpfs none own; cp {programs[0]} own/app
                                        exec own/app 0.005'
            done &
        done
        wait""", prefix=("taskset", "-c", cpus))
    folded = run.wait().folded.under("app")

    assert_samples(folded.through("right").total, 40 * 15 * 0.005, RATE, slack=0.4)


@pytest.mark.parametrize("kind", ["-pie", "-no-pie", "-shared"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_each_linkers_layout_is_understood(profiler, build, linker, kind):
    path = build("linked", "spin.c", "-fPIC", kind, f"-fuse-ld={linker}")
    command = (workload("plugins"), SECONDS, path, "work") if kind == "-shared" else (path, SECONDS)
    folded = profiler.record("--", *command).folded

    assert_samples(folded.through("main").ending("work").total, SECONDS, RATE)


@pytest.mark.parametrize("kind", ["-pie", "-no-pie", "-static"])
def test_32_bit_program_has_names_and_callers(record, build, kind):
    folded = record(build("narrow", "spin.c", "-m32", kind), SECONDS).folded

    assert_samples(folded.ending("main", "work").total, SECONDS, RATE)


def samples_in_bpf(folded, pattern):
    return folded.where(lambda stack: re.fullmatch(f"bpf_prog_{pattern}", stack[-1])).total


@pytest.mark.parametrize("fate", ["keep", "unload"])
def test_a_bpf_program_has_its_own_name_unless_another_had_its_address(record, fate):
    names = ("first", "second", "third")
    folded = record(workload("bpf_runner"), fate, 0.4, *names).folded
    named = [samples_in_bpf(folded, f"[0-9a-f]+_{name}") for name in names]

    # Other software loads programs too, so which addresses are reused is not ours to say.
    assert_samples(sum(named) + samples_in_bpf(folded, r"\[several\]"), 3 * 0.4, RATE)
    assert max(named) / RATE <= 0.4 + sampling_margin(0.4, RATE) + STEAL_IN_TEST.seconds


def test_hidden_kallsyms_costs_only_kernel_names_and_one_warning(isolated_profiler, namespace):
    namespace.run("mount", "--bind", os.devnull, "/proc/kallsyms")
    run = isolated_profiler.record("--", workload("user_kernel"), 0.6)

    assert_samples(run.folded.through("main").total, 0.6, RATE)
    assert "vfs_read" not in run.folded.frames
    [warning] = [line for line in run.stderr.splitlines() if "warning" in line]
    assert "kallsyms" in warning and "kptr_restrict" in warning
