"""What is particular to V8."""

import re
import time

import pytest

from harness.compiled import NODE, NODES, SCRIPTS, TYPESCRIPT, is_whole, odd_node, on
from harness.folded import is_named
from harness.programs import compile_program
from harness.saved import report_folded
from harness.scripts import assert_nearly_all, in_order, losses


@pytest.fixture(scope="module")
def addon(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("addon") / "addon.node", SCRIPTS / "addon.c",
                           "-shared", "-fPIC")


def at(file, function, text):
    line = next(number for number, line in enumerate((SCRIPTS / file).read_text().splitlines(), 1)
                if text in line)
    return f"{function} ({SCRIPTS / file}:{line})"


@on(NODES)
def test_each_kind_of_code_is_in_its_place(runtime, record_compiled, addon):
    run = record_compiled("Kinds", addon, 1.5)
    folded = run.folded.through("work (kinds.js)")

    def assert_callers(leaf, *callers, fewest=10):
        assert_nearly_all(folded.through(leaf), lambda stack: is_whole(stack)
                          and in_order(stack, "round (kinds.js)", *callers, leaf), fewest)

    assert_callers("visit (kinds.js)", "inBuiltin (kinds.js)", "sort (<builtin>)",
                   "(anonymous) (kinds.js)")
    assert_callers("[regexp]", "inRegExp (kinds.js)")
    assert_callers("[wasm]", "inWasm (kinds.js)")
    assert_callers("spin_in_c", "inAddon (kinds.js)", "down")
    assert_callers("calledBack (kinds.js)", "inAddon (kinds.js)", "down")
    left, right = (run.folded.through(f"{name} ([worker eval])").total
                   for name in ("left", "right"))
    assert sum(losses(run).values()) <= 3 + 0.01 * folded.total
    assert min(left, right) > max(30, 0.2 * max(left, right))


@on(NODES)
def test_optimized_frames_have_the_lines_of_their_calls(runtime, record_compiled, saved):
    record_compiled("Split", 1.5)
    inlined = report_folded("--lines", "-a", saved).where(lambda stack: any(
        re.match(r"spin .*:2[34]\)_\[i\]", frame) for frame in stack))
    frames = {frame[:-4] for frame in inlined.frames}

    assert frames >= {at("split.js", "total", "5 * size"), at("split.js", "tax", "3 * size"),
                      at("split.js", "ship", "2 * size"), at("split.js", "checkOut", "ship(tax(")}


@on(NODES)
@pytest.mark.parametrize("when", ["before", "during"])
def test_a_wait_has_its_frames_and_lines(runtime, when, profiler, host, module_cache, saved):
    target = host.start_gated(*runtime.command("Waits"))
    run = profiler.start("--off-cpu", "-o", saved, "-p", target.pid, env=module_cache)
    run.await_recording()
    for _ in range(4 if when == "during" else 0):
        time.sleep(0.2)
        target.release()
        target.await_gate()
    time.sleep(0.3)
    run.stop()
    waits = report_folded("--lines", saved).where(
        lambda stack: any(frame.startswith("uv_fs_read") for frame in stack))
    named = waits.where(lambda stack: is_whole(stack) and in_order(
        stack, at("waits.js", "wärme", "while (nap"), at("waits.js", "nap", "fs.readSync")))

    assert named.total > 0.8 * waits.total > 200_000


@on(NODES)
def test_the_typescript_compiler_is_whole_and_named(runtime, profiler, module_cache):
    run = profiler.record("--", runtime.tool("node"), TYPESCRIPT / "tsc.js", "--noEmit",
                          "--allowJs", SCRIPTS / "split.js", env=module_cache)
    compiling = run.folded.where(lambda stack: any(frame.endswith("(tsc.js)") for frame in stack))

    assert sum(losses(run).values()) <= 3 + 0.01 * compiling.total
    assert_nearly_all(compiling, lambda stack: is_whole(stack) and is_named(stack[-1]), 500)
    assert compiling.through("checkSourceFile (tsc.js)").total > 50


@pytest.mark.parametrize("breaks, place", [(100_000, "{path}:100001"), (600_000, "long.js")])
def test_lines_are_counted_in_a_text_of_two_bytes_up_to_a_limit(breaks, place, profiler, host,
                                                                module_cache, saved, tmp_path):
    path = tmp_path / "long.js"
    path.write_bytes(("// 行" + "\r\n\u2028" * (breaks // 2) + "function nap() { const fs = "
                      "require('fs'); fs.writeSync(1, 'ready\\n'); "
                      "fs.readSync(0, Buffer.alloc(1)) }\nnap()").encode())
    target = host.start_gated(NODE.tool("node"), path)
    profiler.run("--off-cpu", "-d", 0.2, "-p", target.pid, "-o", saved, env=module_cache)

    assert f"nap ({place.format(path=path)})" in report_folded("--lines", saved).frames


def test_modules_keep_their_paths_and_their_lines_however_many_there_are(profiler, module_cache,
                                                                         tmp_path):
    folder = tmp_path / "my café"
    folder.mkdir()
    for number in range(4):
        (folder / f"m{number}.mjs").write_text("\n" * 400_000 + """export function spin(go) {
            for (const end = Date.now() + 200; Date.now() < end;);
            if (go) go(); }""")
    (folder / "main.mjs").write_text("""
        for (const number of [0, 1, 2, 3]) (await import(`./m${number}.mjs`)).spin();
        (await import("./m0.mjs")).spin(function last() { for (let i = 0; i < 3e8; i++); });""")
    run = profiler.record("--lines", "--", NODE.tool("node"), folder / "main.mjs", env=module_cache)
    last = run.folded.where(lambda stack: any(frame.startswith("last (") for frame in stack))

    assert_nearly_all(last, lambda stack: any(
        re.fullmatch(rf"spin \({folder}/m0\.mjs:40000\d\)", frame) for frame in stack), 20)


def test_a_build_that_is_not_read_has_native_frames_and_one_line(profiler, tmp_path):
    run = profiler.record("-o", "-", "--", *odd_node(tmp_path), *NODE.command("Split", 1)[1:])

    [warning] = [line for line in run.stderr.splitlines() if "V8" in line]
    assert re.search(r"the frames of V8 \d+\.\d+ are not read, as its layout", warning)
    assert not run.stats["script_stacks"] and run.folded.leaves["[unknown]"] > 500
    assert losses(run)["unknown_version"] > 500
    assert "--perf-basic-prof" in run.stdout
