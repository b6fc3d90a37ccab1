"""Java and JavaScript in another Debian's root. A class names that, its `jdk` and its `node`.

Emulated, a runtime's tables take many seconds to compile, so a first run of each caches them.
"""

import re

import pytest

from harness.compiled import CLASSES, JAVA, NODE, SCRIPTS, is_whole
from harness.programs import BUILD, WORKLOAD_SOURCES, compile_program, output_of
from harness.scripts import assert_nearly_all, in_order, losses
from harness.tolerance import assert_share

SHARES = {"total": 0.5, "tax": 0.3, "ship": 0.2}

CALLS = {
    "interpreted": "-Xint",
    "C1": "-XX:-Inline -XX:TieredStopAtLevel=1",
    "C2": "-XX:-Inline",
    "mixed": "-XX:-Inline -XX:CompileCommand=quiet -XX:CompileCommand=exclude,*.applyAsLong",
}
RUNS = {
    "java_split": "java shop.Split 600",
    "java_recursion": "java shop.Recursion 100 600",
    "java_intrinsics": "java shop.Intrinsics 600",
    "java_through_c": "java shop.ThroughC /scripts/libthrough.so 600",
    **{f"java_calls_{name}": f"java {flags} shop.Calls 600" for name, flags in CALLS.items()},
    "node_split": "node /scripts/split.js 600",
    "node_recursion": "node /scripts/recursion.js 100 600",
    "node_kinds": "node /scripts/kinds.js /scripts/addon.node 600",
}


def scenario(name, command):
    """The workload says when it is ready, and goes to work once it has read a line."""
    return f"""
        beside sh -c 'WORKLOAD_GATED=1 CLASSPATH=/classes JAVA_TOOL_OPTIONS=-XX:+UseG1GC \\
            PATH=/jdk/bin:/node/bin exec /bin/chroot /debian {command} \\
            <>/debian/gate >/debian/ready'
        read line </debian/ready
        echo >/debian/gate
        [ -e /tmp/knows-{name[:4]} ] || profile -d 3 -p $! >/tmp/knows-{name[:4]}
        sleep 2
        record {name} -F 499 -d 6 -p $!
        stop
    """


SCENARIOS = {
    "root": """
        mkdir -p /debian/proc /debian/dev /debian/tmp
        mount -t proc proc /debian/proc
        mount --bind /dev /debian/dev
        cp libthrough.so addon.node /debian/scripts
        mkfifo /debian/gate /debian/ready
        . ./links
    """,
    **{name: scenario(name, command) for name, command in RUNS.items()},
}


def files(suite, folder):
    headers = JAVA.tool("javac").resolve().parents[1] / "include"
    compiler = suite.machine.compiler
    output_of(*compiler, "-shared", "-fPIC", "-O1", "-fno-optimize-sibling-calls", f"-I{headers}",
              f"-I{headers}/linux", "-x", "c", WORKLOAD_SOURCES / "java/through_c.c.in", "-o",
              folder / "libthrough.so")
    compile_program(folder / "addon.node", SCRIPTS / "addon.c", "-shared", "-fPIC",
                    compiler=compiler)
    (folder / "links").write_text(f"ln -s {suite.jdk} /debian/jdk; ln -s {suite.node} /debian/node")
    return [folder / name for name in ("libthrough.so", "addon.node", "links")]


def folders(suite, _folder):
    return {"/debian": BUILD / "roots" / suite.root, "/debian/classes": CLASSES,
            "/debian/scripts": SCRIPTS}


def working(recordings, runtime, workload):
    run = recordings[f"{'java' if runtime.is_java else 'node'}_{workload}"]
    early = run.stats["script_frames_lost_by_cause"]["runtime_too_late"]
    broken = run.stats["user_stacks"] - run.stats["whole_stacks"]
    print(run.stats["user_stacks"], "stacks,", early, "early,", broken, "broken,", losses(run))
    assert max(sum(losses(run).values()), broken - early) <= 3 + 0.01 * run.stats["user_stacks"]
    return runtime.through(run.folded, "work")


each_runtime = pytest.mark.parametrize("runtime", [JAVA, NODE], ids=["java", "node"])


class Checks:
    root: str
    jdk: str
    node = "/usr"

    @each_runtime
    def test_three_functions_get_their_shares(self, recordings, runtime):
        work = working(recordings, runtime, "split")
        assert_nearly_all(work, is_whole, 500)
        for name, share in SHARES.items():
            assert_share(runtime.through(work, name).total, work.total, share)

    @each_runtime
    def test_recursion_has_its_exact_frames(self, recordings, runtime):
        expected = ("work", *["ping", "pong"] * 50, "bottom", "spin")
        assert_nearly_all(runtime.through(working(recordings, runtime, "recursion"), "spin"),
                          lambda stack: is_whole(stack) and runtime.calls_from("work", stack)
                          == expected, 100)

    @pytest.mark.parametrize("tier", CALLS)
    def test_a_sample_between_two_methods_has_its_right_callers(self, recordings, tier):
        work = working(recordings, JAVA, f"calls_{tier}")
        right = re.compile(r"main work( isBefore| outer( copy| middle"
                           r"( applyAsLong( lambda\$static\$0)?( leaf)?)?)?)?")
        assert_nearly_all(work, is_whole, 500)
        assert not work.where(lambda stack: not right.fullmatch(" ".join(JAVA.names_in(stack))))

    def test_the_compilers_own_code_has_its_callers(self, recordings):
        right = re.compile(r"main work( isBefore| round( compare| divide)?)?")
        assert_nearly_all(working(recordings, JAVA, "intrinsics"), lambda stack: is_whole(stack)
                          and right.fullmatch(" ".join(JAVA.names_in(stack))), 500)

    def test_java_and_c_frames_are_in_their_true_order(self, recordings):
        work = working(recordings, JAVA, "through_c")
        down = ("shop.ThroughC.main", "shop.ThroughC.down", "Java_shop_ThroughC_down")
        assert_nearly_all(work.through("spin_in_c"),
                          lambda stack: is_whole(stack) and in_order(stack, *down, "spin_in_c"))
        assert_nearly_all(JAVA.through(work, "back"), lambda stack: is_whole(stack)
                          and in_order(stack, *down, "call_back", "shop.ThroughC.back"))

    @pytest.mark.parametrize("frames", [
        ("inBuiltin (kinds.js)", "sort (<builtin>)", "(anonymous) (kinds.js)", "visit (kinds.js)"),
        ("inRegExp (kinds.js)", "[regexp]"),
        ("inWasm (kinds.js)", "[wasm]"),
        ("inAddon (kinds.js)", "down", "spin_in_c"),
        ("inAddon (kinds.js)", "down", "calledBack (kinds.js)"),
    ], ids=lambda frames: frames[-1])
    def test_each_kind_of_javascript_is_in_its_place(self, recordings, frames):
        assert_nearly_all(working(recordings, NODE, "kinds").through(frames[-1]), lambda stack:
                          is_whole(stack) and in_order(stack, "round (kinds.js)", *frames), 5)
