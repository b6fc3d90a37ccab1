"""What is particular to HotSpot."""

import ctypes
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from harness.compiled import JAVA, JDKS, WIDE, is_whole, on, pose_as_jdk_99
from harness.folded import Folded, is_named
from harness.programs import BUILD, WORKLOAD_SOURCES, output_of
from harness.roots import paused
from harness.sandbox import cpu_seconds, wait_until
from harness.saved import report_folded
from harness.scripts import assert_nearly_all, attach_warm, await_interpreter, in_order, losses

SOURCES = WORKLOAD_SOURCES / "java"
WITH_VIRTUAL_THREADS = [jdk for jdk in JDKS if jdk in WIDE and int(jdk.name[8:]) >= 21]
BARE = ["-fno-asynchronous-unwind-tables", "-fomit-frame-pointer", "-DLOSE_FRAME_POINTER"]
WITH_ZGC = [jdk for jdk in JDKS if jdk.name != "openjdk-8"]


@pytest.fixture(scope="module")
def through_c(tmp_path_factory):
    headers = JAVA.tool("javac").resolve().parents[1] / "include"

    def build(*flags):
        library = tmp_path_factory.mktemp("jni") / "libthrough.so"
        output_of("gcc", "-shared", "-fPIC", "-O1", "-fno-optimize-sibling-calls", *flags,
                  f"-I{headers}", f"-I{headers}/linux", "-x", "c", SOURCES / "through_c.c.in", "-o",
                  library)
        return library

    return build


def line_of(file, text):
    return next(number for number, line in enumerate(
        (SOURCES / "shop" / file).read_text().splitlines(), 1) if text in line)


@on(JDKS)
@pytest.mark.parametrize("flags", [
    ["-Xint"], ["-XX:-Inline"], ["-XX:-Inline", "-XX:TieredStopAtLevel=1"],
    ["-XX:-Inline", "-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,*.applyAsLong"],
], ids=["interpreted", "C2", "C1", "mixed"])
def test_a_sample_between_two_methods_has_its_right_callers_or_a_mark(runtime, flags,
                                                                      record_compiled):
    run = record_compiled("Calls", 1, flags=flags, rate=4999)
    calls = run.folded.where(lambda stack: {"outer", "middle", "leaf", "copy", "applyAsLong"}
                             & set(runtime.names_in(stack)))
    right = re.compile(r"main (work )?(warmUp run )?outer( copy| middle"
                       r"( applyAsLong( lambda\$static\$0)?( leaf)?)?)?")

    assert not calls.where(lambda stack: is_whole(stack)
                           and not right.fullmatch(" ".join(runtime.names_in(stack))))
    assert_nearly_all(run.folded.under("java").where(lambda stack: runtime.names_in(stack) or
                                                     "[unknown]" not in stack), is_whole, 3000)
    assert sum(losses(run).values()) <= 0.01 * calls.total
    assert "shop.Calls$$Lambda.applyAsLong" in calls.frames
    assert "-Xint" in flags or "vtable chunks" in calls.frames


def page_out(pid, path):
    """Has the kernel take back the clean pages of a file that only this process maps."""
    process_madvise, pageout = 440, 21
    with open(os.pidfd_open(pid)) as handle:
        for start, end in re.findall(rf"^(\w+)-(\w+) .*{path}$",
                                     Path(f"/proc/{pid}/maps").read_text(), re.M):
            pages = (ctypes.c_ulong * 2)(int(start, 16), int(end, 16) - int(start, 16))
            assert ctypes.CDLL(None).syscall(process_madvise, handle.fileno(), pages, 1, pageout,
                                             0) > 0


@pytest.fixture(scope="module")
def archive():
    """Of the JDK's classes. It has names such as main and applyAsLong, whoever uses them."""
    copy = BUILD / f"classes-{os.getpid()}.jsa"
    shutil.copyfile(JAVA.tool("java").resolve().parents[1] / "lib/server/classes.jsa", copy)
    output_of("sync", copy)
    yield copy
    copy.unlink()


def test_a_name_that_is_paged_out_is_brought_back(profiler, host, module_cache, archive):
    target = host.start_gated(*JAVA.command(
        "Calls", 1, flags=["-Xint", f"-XX:SharedArchiveFile={archive}"]))
    page_out(target.pid, archive)
    run = attach_warm(profiler, target, env=module_cache)
    target.finish()

    leaves = run.wait().folded.through("shop.Calls.leaf")
    assert losses(run)["name_unreadable"]
    assert leaves.where(is_whole).total > 0.8 * leaves.total > 50
    assert_nearly_all(leaves, lambda stack: "JavaMain" in stack)
    marks = run.folded.where(JAVA.names_in).tally(lambda stack: stack.count("[unknown]"))
    assert sum(each * samples for each, samples in marks.items()) <= sum(losses(run).values())


def test_a_name_that_is_known_stays_so_without_its_page(profiler, host, module_cache, archive):
    target = host.start_gated(*JAVA.command(
        "Calls", 1.5, flags=["-Xint", f"-XX:SharedArchiveFile={archive}"]))
    run = attach_warm(profiler, target, env=module_cache)
    known_by = cpu_seconds(target.pid) + 0.3
    wait_until(lambda: cpu_seconds(target.pid) > known_by, "the names to be sent")
    while cpu_seconds(target.pid) < known_by + 0.7:
        page_out(target.pid, archive)
    target.finish()

    leaves = run.wait().folded.through("shop.Calls.leaf")
    assert leaves.where(is_whole).total > 0.9 * leaves.total > 50


@on(JDKS)
@pytest.mark.parametrize("flags", [[], ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,"
                                        "shop.*::*"]], ids=["inlined", "called"])
def test_the_compilers_own_code_has_its_callers(runtime, flags, record_compiled):
    run = record_compiled("Intrinsics", 1.5, flags=flags)
    right = re.compile(r"main( work( isBefore| round( compare| divide)?)?)?")
    working = run.folded.under("java").where(lambda stack: "work" in runtime.names_in(stack)
                                             or "[incomplete]" in stack)

    assert sum(losses(run).values()) <= 3 + 0.01 * working.total
    assert_nearly_all(working.where(is_whole),
                      lambda stack: right.fullmatch(" ".join(runtime.names_in(stack))), 1000)


@on(JDKS)
def test_a_loop_without_a_safepoint_is_not_charged_to_the_call_after_it(runtime, record_compiled):
    run = record_compiled("Counted", 1.5, flags=["-XX:+UseParallelGC", "-XX:CompileCommand=quiet",
                                                 "-XX:CompileCommand=dontinline,*.store"])
    work = runtime.through(run.folded, "work")

    assert runtime.through(work, "sibling").total < 0.1 * work.total > 100


@on(JDKS)
def test_java_and_c_frames_are_in_their_true_order(runtime, record_compiled, through_c, saved):
    run = record_compiled("ThroughC", through_c(), 0.8)
    work = runtime.through(run.folded, "work")
    down = ("JavaMain", "shop.ThroughC.main", "shop.ThroughC.work", "shop.ThroughC.down",
            "Java_shop_ThroughC_down")

    assert_nearly_all(work.through("spin_in_c"), lambda stack: in_order(stack, *down, "spin_in_c"))
    assert_nearly_all(runtime.through(work, "back"), lambda stack: is_whole(stack) and in_order(
        stack, *down, "call_back", "shop.ThroughC.back"))
    assert f"shop.ThroughC.work (ThroughC.java:{line_of('ThroughC.java', '    down();')})" \
        in report_folded("--lines", saved).frames
    assert "call_stub" in report_folded("--frames", "all", saved).frames \
        - runtime.through(work, "back").frames


@on(JDKS)
def test_c_without_unwind_information_has_its_java_callers(runtime, record_compiled, through_c):
    run = record_compiled("ThroughC", through_c(*BARE), 0.5)
    spinning = run.folded.through("spin_in_c")
    placed = spinning.where(lambda stack: in_order(
        stack, "[incomplete]", "shop.ThroughC.main", "shop.ThroughC.down", "spin_in_c"))

    assert 50 < placed.total >= spinning.total - sum(
        run.stats["script_frames_lost_by_cause"].values())
    assert sum(losses(run).values()) <= 3 + 0.01 * run.stats["script_stacks"]


@on([JAVA])
def test_a_thread_beyond_those_that_are_searched_is_counted(runtime, record_compiled, through_c):
    run = record_compiled("ThroughC", through_c(*BARE), 1, 4200)
    spinning = run.folded.under("latest").through("spin_in_c")

    assert spinning.total > 100 and not spinning.where(runtime.names_in)
    assert losses(run)["thread_not_found"] > 0


@pytest.mark.parametrize("runtime, collector", [
    pytest.param(jdk, collector, id=f"{jdk.name} {collector}")
    for collector in ("G1", "Parallel", "Z") for jdk in (WITH_ZGC if collector == "Z" else JDKS)])
def test_a_compiler_at_work_is_whole_and_named_under_each_collector(runtime, collector, profiler,
                                                                    module_cache, tmp_path):
    flags = ["-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{collector}GC",
             "-Xmx128m" if collector == "Z" else "-Xmx24m"]
    command = [runtime.tool("javac"), *(f"-J{flag}" for flag in flags), "-d", tmp_path,
               *(SOURCES / "shop").glob("*.java")]
    run = profiler.record("--", *command, env=module_cache)
    javac = run.folded.where(lambda stack: any("com.sun.tools.javac" in frame for frame in stack))
    threads = run.folded.where(
        lambda stack: re.match("C[12] Compiler|GC |G1 |Z|VM Thread", stack[0]))

    assert sum(losses(run).values()) <= 0.02 * run.stats["user_stacks"]
    assert javac.where(lambda stack: is_whole(stack) and is_named(stack[-1])).total \
        > 0.97 * javac.total > 200
    assert threads.where(is_whole).total > 0.97 * threads.total > 20


@pytest.mark.parametrize("runtime, threads", [
    pytest.param(jdk, 5000 if jdk.is_own else 300, id=jdk.name) for jdk in JDKS])
def test_threads_that_slept_before_the_run_have_their_frames(runtime, threads, profiler, host,
                                                             module_cache, saved):
    target = host.start_gated(*runtime.command("Parked", threads))
    profiler.run("--off-cpu", "-d", 0.2, "-p", target.pid, "-o", saved, env=module_cache)
    resting = report_folded("--by", "tid", saved).where(lambda stack: stack[0].startswith("rest")
                                                        or "shop.Parked.rest" in stack)
    whole = resting.where(lambda stack: is_whole(stack) and in_order(
        stack, "start_thread", "java.lang.Thread.run", "shop.Parked$$Lambda.run",
        "shop.Parked.rest"))

    assert len(whole.roots) >= 0.99 * threads
    assert {runtime.names_in(stack)[-1] for stack in whole} == {"sleep", "await", "park"}


@on([JAVA])
def test_threads_that_fall_asleep_during_the_run_have_their_frames(runtime, profiler, module_cache):
    run = profiler.run("--off-cpu", "--by", "tid", "-f", "--", *runtime.command("Parked", 30),
                       env=module_cache)
    resting = Folded.parse(run.stdout).through("shop.Parked.rest")

    assert len(resting.where(is_whole).roots) == 30


if WITH_VIRTUAL_THREADS:  # Debian 12's JDK has none.
    @on(WITH_VIRTUAL_THREADS)
    @pytest.mark.parametrize("flags", [["-XX:+UseG1GC"], ["-XX:+UseZGC"], ["-Xint"]], ids=" ".join)
    def test_a_virtual_thread_has_all_its_frames(runtime, flags, record_compiled):
        run = record_compiled("Virtual", 1.5, flags=flags)

        assert_nearly_all(runtime.through(run.folded, "spin").where(
            lambda stack: stack[0].startswith("ForkJoinPool")), lambda stack: is_whole(stack)
            and runtime.calls_from("serve", stack) == ("serve", *["descend"] * 12, "crunch", "spin")
            and "java.lang.VirtualThread.runContinuation" in stack, fewest=500)


def test_a_jvm_is_read_though_the_thread_that_led_to_it_has_exited(profiler, host, module_cache):
    def relays():
        return [comm.parent.name for comm in Path(f"/proc/{target.pid}/task").glob("*/comm")
                if comm.read_text().startswith("relay")]

    target = host.start_gated(*JAVA.command("Relay"))
    tids = wait_until(lambda: relays() if len(relays()) == 2 else None, "both threads")
    run = profiler.attach("-L", ",".join(tids), env=module_cache)
    with paused(run):
        target.release()
        target.await_gate()
    time.sleep(0.5)  # For the first attempt, which must not get a sample of the second thread.
    target.release()
    await_interpreter(run)
    target.release()
    target.finish()

    assert JAVA.through(run.wait().folded, "work").total > 100


def test_a_version_that_is_too_new_has_native_frames_and_one_line(profiler, host, module_cache):
    target = host.start_gated(*JAVA.command("Split", 0.5))
    pose_as_jdk_99(target.pid)
    run = profiler.attach("-o", "-", "-p", target.pid, env=module_cache)
    wait_until(lambda: "JDK" in run.stderr, "the warning")
    target.release()
    target.finish()
    run.wait()

    assert [re.sub(r"/\S+/", "", line) for line in run.stderr.splitlines() if "JDK" in line] == [
        "profile: warning: libjvm.so: the frames of JDK 99 are not read, as it is newer than this "
        "release knows; update profile"]
    assert not run.stats["script_stacks"] and run.folded.leaves["[unknown]"] > 300
    assert "-XX:+PreserveFramePointer" in run.stdout
