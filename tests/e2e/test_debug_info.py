"""Inlined frames, lines and readable names, from wherever a build has put them."""

import os
import re
import select
import shutil
import socket
import subprocess

import pytest

from harness.debug_info import (CHAIN, INLINED, RATE, SECONDS, SOURCES, assert_has_lines,
                                assert_nameless, assert_spins_in, build_id, build_id_path,
                                compile_inlined, line_of, record, split_off, without_folders)
from harness.jit import Jit, entry
from harness.programs import WORKLOAD_SOURCES, compile_program, output_of, symbol_range
from harness.sandbox import TIMEOUT, wait_until
from harness.terminal import run_in_terminal, visible_lines

OTHER_BUILD = "-O2"
NO_BUILD_ID = "-Wl,--build-id=none"
NESTED_GO = WORKLOAD_SOURCES / "unwinding/nested.go"


@pytest.fixture
def program(tmp_path):
    (tmp_path / "bin").mkdir()
    return compile_inlined(tmp_path / "bin/inlined")


@pytest.fixture
def system_folder(namespace, tmp_path):
    """An empty folder that is /usr/lib/debug in `namespace`."""
    folder = tmp_path / "system"
    folder.mkdir()
    namespace.run("mount", "--bind", folder, "/usr/lib/debug")
    return folder


def symbol_with(program, text):
    [name] = [name for name in output_of("nm", "-j", program).split() if text in name]
    return name


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-gz", "-O2"])
def test_inlined_frames_and_lines(profiler, tmp_path, compiler, flags):
    program = compile_inlined(tmp_path / "inlined", *flags.split(), compiler=compiler)

    assert_spins_in(record(profiler, program), *CHAIN)
    assert_has_lines(record(profiler, program, "--lines"))


def test_sections_compressed_in_the_old_way(profiler, program):
    output_of("objcopy", "--compress-debug-sections=zlib-gnu", program)

    assert_has_lines(record(profiler, program, "--lines"))


def test_inlined_frames_are_annotated(profiler, program):
    assert_spins_in(record(profiler, program, "-a"), "main", "outer", "middle_[i]", "inner_[i]")


def test_no_inline_leaves_the_real_function_and_its_own_line(profiler, program):
    assert_spins_in(record(profiler, program, "--no-inline"), "main", "outer")

    stacks = without_folders(record(profiler, program, "--no-inline", "--lines").folded)
    assert stacks.most_common(1)[0][0][-1] == f"outer (inlined.c:{line_of(INLINED, 'in outer')})"


def share_debug_info(program, shared, *options):
    """Has dwz move what `program` has in common with a twin, names included, to `shared`."""
    twin = shutil.copy(program, program.with_name("twin"))
    output_of("dwz", "--multifile", shared, *options, program, twin)
    assert ".gnu_debugaltlink" in output_of("readelf", "--sections", "--wide", program)


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("options", [(), ("--relative",)], ids=["absolute", "relative"])
@pytest.mark.parametrize("separate", [False, True], ids=["within", "separate"])
def test_dwz_file_is_followed(profiler, program, tmp_path, version, options, separate):
    compile_inlined(program, f"-gdwarf-{version}")
    share_debug_info(program, tmp_path / "shared.debug", *options)
    if separate:
        split_off(program, program.with_suffix(".debug"), link=True)

    assert_has_lines(record(profiler, program, "--lines"))


def test_relative_dwz_link_starts_where_a_build_id_link_ends(profiler, program, tmp_path):
    folder = tmp_path / "debug"
    debug_file = split_off(program, folder / "opt/shop/bin/inlined.debug")
    (folder / ".dwz").mkdir()
    share_debug_info(debug_file, folder / ".dwz/shared", "--relative")
    link = build_id_path(folder, program)
    link.parent.mkdir(parents=True)
    link.symlink_to(os.path.relpath(debug_file, link.parent))

    assert_has_lines(record(profiler, program, "--lines", "--debug-dir", folder))


def test_missing_dwz_file_leaves_the_functions(profiler, program, tmp_path):
    share_debug_info(program, tmp_path / "shared.debug")
    (tmp_path / "shared.debug").unlink()

    assert_spins_in(record(profiler, program, "--no-inline"), "main", "outer")
    assert record(profiler, program).folded.through("outer").total > SECONDS * RATE / 2


@pytest.mark.parametrize("place", ["system", "extra"])
def test_debug_file_is_found_by_build_id(isolated_profiler, system_folder, program, tmp_path,
                                         place):
    split_off(program, build_id_path(tmp_path / place, program))
    folders = ("--debug-dir", system_folder / "..", "--debug-dir", tmp_path / "extra")
    (tmp_path / "extra").mkdir(exist_ok=True)

    assert_has_lines(record(isolated_profiler, program, "--lines", *folders))


@pytest.mark.parametrize("flags", [(), (NO_BUILD_ID,)], ids=["build-id", "crc"])
@pytest.mark.parametrize("place", ["{bin}", "{bin}/.debug", "system{bin}", "extra", "extra{bin}"])
def test_debug_file_is_found_by_its_link(isolated_profiler, system_folder, program, tmp_path,
                                         place, flags):
    compile_inlined(program, *flags)
    split_off(program, tmp_path / place.format(bin=program.parent) / "named.dbg", link=True)
    (tmp_path / "extra").mkdir(exist_ok=True)
    run = record(isolated_profiler, program, "--debug-dir", tmp_path / "extra")

    assert_spins_in(run, *CHAIN)
    assert "named.dbg" not in run.stderr


def test_debug_file_in_the_targets_root_comes_first(isolated_profiler, system_folder, tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    flags = ("-static", "-Wl,--build-id=0x0123456789abcdef")
    inside = compile_inlined(root / "inlined", *flags)
    outside = compile_inlined(tmp_path / "inlined", *flags, "-Dinner=outside")
    split_off(inside, build_id_path(root / "usr/lib/debug", inside))
    split_off(outside, build_id_path(system_folder, outside))
    run = isolated_profiler.record("-U", "--", "chroot", root, "/inlined", 0.3)

    assert run.folded.ending(*CHAIN).total > run.folded.total / 2


@pytest.mark.parametrize("flags", [(), (NO_BUILD_ID,)], ids=["build-id", "crc"])
def test_debug_file_of_another_build_is_refused(profiler, program, tmp_path, flags):
    compile_inlined(program, *flags)
    debug_file = split_off(program, program.with_suffix(".debug"), link=True)
    right = debug_file.read_bytes()
    split_off(compile_inlined(tmp_path / "other", *flags, OTHER_BUILD), debug_file)
    run = record(profiler, program)

    assert_nameless(run, program)
    [warning] = [line for line in run.stderr.splitlines() if str(debug_file) in line]
    assert "another build" in warning

    (program.parent / ".debug").mkdir()
    (program.parent / ".debug" / debug_file.name).write_bytes(right)
    assert_spins_in(record(profiler, program), *CHAIN)


def test_mini_debug_info_names_a_stripped_program(profiler, program, tmp_path):
    mini = split_off(program, tmp_path / "mini")
    output_of("objcopy", "--strip-debug", mini)
    output_of("xz", mini)
    output_of("objcopy", f"--add-section=.gnu_debugdata={mini}.xz", program)

    assert_spins_in(record(profiler, program), "main", "outer")


def test_stripped_function_falls_together_at_its_link_time_address(profiler, program):
    compile_inlined(program, "-Wl,--section-start=.text=0x345000")
    frames = [f"inlined+{symbol_range(program, name).start:#x}" for name in ("main", "outer")]
    output_of("strip", program)

    assert_spins_in(record(profiler, program), *frames)


@pytest.fixture(scope="module")
def build_go(tmp_path_factory):
    """build_go(PROGRAM, MODE, LINKER) makes a stripped nested.go. Any linker but "go" means cgo."""
    cache = tmp_path_factory.mktemp("go")

    def build(program, mode, linker):
        sources = [NESTED_GO] if linker == "go" else [NESTED_GO, NESTED_GO.with_name("with_c.go")]
        output_of("env", f"GOCACHE={cache}", "go", "build", f"-buildmode={mode}",
                  f"-ldflags=-s -w -extldflags=-fuse-ld={linker}", "-o", program, *sources)
        return program
    return build


@pytest.mark.parametrize("mode, linker", [("exe", "go"), ("pie", "go"), ("pie", "bfd"),
                                          ("pie", "lld")])
def test_stripped_go_has_names_and_lines(profiler, tmp_path, build_go, mode, linker):
    source, program = NESTED_GO, build_go(tmp_path / "nested", mode, linker)
    folded = profiler.record("-U", "--lines", "--", program).folded
    caller = f"main.outer (nested.go:{line_of(source, 'inner(n)')})"
    first, last = line_of(source, "func inner"), line_of(source, "sum +=") + 1
    leaves = {f"main.inner (nested.go:{line})" for line in range(first, last + 1)}

    in_inner = {stack[-2:]: count for stack, count in without_folders(folded).items()
                if stack[-1].startswith("main.inner")}
    assert sum(in_inner.values()) > folded.total / 3
    assert set(in_inner) <= {(caller, leaf) for leaf in leaves}
    assert len(in_inner) > 1


def test_go_has_no_names_if_nothing_says_where_its_code_starts(profiler, tmp_path, build_go):
    program = build_go(tmp_path / "nested", "pie", "lld")
    # This hides the runtime's module, and lld has left the start out of the table.
    program.write_bytes(program.read_bytes().replace(b".noptrdata\0", b".elsewhere\0"))
    folded = profiler.record("-U", "--", program).folded

    assert folded.where(lambda stack: stack[-1].startswith("nested+0x")).total > folded.total / 2
    assert not [frame for frame in folded.frames if frame.startswith(("main.", "runtime."))]


def debuginfod_environment(tmp_path, port):
    return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "no_proxy": "127.0.0.1",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "downloads")}


@pytest.fixture
def debuginfod(host, program, tmp_path):
    """Serves the debug file of `program`. Gives the options of a run that can reach the server.

    It listens on every interface, so it gets a network that has only the loopback.
    """
    port = 8002
    served = split_off(program, tmp_path / "served/inlined.debug").parent
    server = host.start("unshare", "--net", "sh", "-c", 'busybox ip link set lo up && exec "$@"',
                        "-", "debuginfod", "-p", port, "-d", ":memory:", "-c", 1, "-F", served,
                        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    own_network = os.readlink("/proc/self/ns/net")
    wait_until(lambda: os.readlink(f"/proc/{server.pid}/ns/net") != own_network, "its network")
    prefix = ("nsenter", f"--target={server.pid}", "--net")
    url = f"http://127.0.0.1:{port}/buildid/{build_id(program)}/debuginfo"
    wait_until(lambda: host.start(*prefix, "busybox", "wget", "-qY", "off", "-O", os.devnull, url,
                                  stderr=subprocess.DEVNULL).wait() == 0, "debuginfod to serve")
    return {"prefix": prefix, "env": debuginfod_environment(tmp_path, port)}


@pytest.fixture
def silent_server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


def test_debuginfod_gives_the_debug_file(profiler, program, debuginfod):
    assert_nameless(record(profiler, program, **debuginfod), program)

    run = record(profiler, program, "--debuginfod", "--lines", **debuginfod)
    assert_has_lines(run)
    assert "debug file" not in run.stderr


def test_debuginfod_shows_progress_and_times_out_once(profiler, program, silent_server, tmp_path):
    output_of("strip", "--strip-debug", program)
    env = debuginfod_environment(tmp_path, silent_server.getsockname()[1])
    run, shown = run_in_terminal(profiler, "--debuginfod", "-f", "-F", RATE, "--", program, SECONDS,
                                 streams=("stderr",), env=env | {"DEBUGINFOD_TIMEOUT": "1"})

    assert any("Asking for the debug file of" in line for line in visible_lines(shown))
    assert shown.count("timed out") == 1
    assert ";main;outer " in run.stdout
    assert select.select([silent_server], [], [], 0)[0]


def test_a_silent_debuginfod_is_given_ten_seconds(profiler, program, silent_server, tmp_path):
    output_of("strip", "--strip-debug", program)
    run = profiler.start("--debuginfod", "-f", "-F", RATE, "--", program, SECONDS,
                         env=debuginfod_environment(tmp_path, silent_server.getsockname()[1]))
    silent_server.settimeout(TIMEOUT)
    with silent_server.accept()[0] as client:
        # Left to itself, the library waits for 90 s, and then tries again.
        client.settimeout(20)
        while client.recv(4096):
            pass

    assert run.wait().stderr.count("timed out") == 1
    assert ";main;outer " in run.stdout
    assert not select.select([silent_server], [], [], 0)[0], "it was asked again"


def test_a_download_holds_up_no_other_names(profiler, host, build, static_jit, silent_server,
                                            tmp_path):
    """A debug file and a perf map are read while the server keeps a third file waiting."""
    program = build("described", "split.c", "-g")
    debug_file = split_off(program, tmp_path / "described.debug", link=True)
    jit, other = Jit(host, static_jit, tmp_path / "root"), host.start_gated(program, SECONDS)
    jit.append(entry(0, "compiled"))
    first = host.start_gated(build("stripped", "split.c", "-s"), SECONDS)
    env = debuginfod_environment(tmp_path, silent_server.getsockname()[1])
    run = profiler.attach("--debuginfod", "-U", "-p", f"{first.pid},{jit.pid},{other.pid}",
                          rate=RATE, env=env | {"DEBUGINFOD_TIMEOUT": str(10 * TIMEOUT)})
    first.finish()
    silent_server.settimeout(TIMEOUT)
    with silent_server, silent_server.accept()[0]:
        other.finish()
        jit.play_round()
        for file in (debug_file, jit.map):
            wait_until(lambda: str(file) in run.descriptors(), f"{file.name} to be read")
        jit.map.unlink()
        jit.process.finish()

    assert {"burn_50", "compiled"} <= run.wait().folded.frames


def test_nothing_connects_without_the_flag(profiler, program, silent_server, tmp_path):
    share_debug_info(program, tmp_path / "shared.debug")
    (tmp_path / "shared.debug").unlink()
    stripped = shutil.copy(program, tmp_path / "stripped")
    output_of("strip", stripped)
    env = debuginfod_environment(tmp_path, silent_server.getsockname()[1])
    for target in (program, stripped):
        assert record(profiler, target, "--lines", env=env).folded.total > 0

    assert not select.select([silent_server], [], [], 0)[0]


def test_debuginfod_needs_a_server(profiler):
    assert "DEBUGINFOD_URLS" in profiler.run("--debuginfod", "--", "true", status=2).stderr


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-Wl,-z,now -fcf-protection -no-pie -s"])
def test_plt_stubs_have_their_targets_names(profiler, build, tmp_path, linker, flags):
    source = tmp_path / "calls.c"
    source.write_text("""
        #include "workload.h"
        volatile long sum;
        int main(int argc, char **argv)
        {
            while (thread_cpu_seconds() < parse_number(argv[1]))
                for (int i = 0; i < 100000; i++)
                    sum += abs(i) + labs(i);
        }
    """)
    program = build("calls", source, "-fno-builtin", f"-fuse-ld={linker}", *flags.split())
    leaves = profiler.record("-U", "--", program, 0.15, rate=4999).folded.leaves

    stubs = {leaf for leaf, count in leaves.items() if "plt" in leaf and count > 2}
    assert stubs and stubs <= {"abs@plt", "labs@plt"}


@pytest.fixture(scope="module")
def cxx_program(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("cxx") / "mangled", SOURCES / "mangled.cc", "-g")


def test_cxx_names_are_demangled_unless_asked_otherwise(profiler, cxx_program):
    total = symbol_with(cxx_program, "5total")
    weigh = total[:total.index("5total")] + "5weighEi"

    assert_spins_in(record(profiler, cxx_program), "main",
                    *output_of("c++filt", "--no-verbose", total, weigh).splitlines())
    assert_spins_in(record(profiler, cxx_program, "--no-demangle"), "main", total, weigh)


def test_summary_keeps_what_tells_cxx_functions_apart(profiler, cxx_program):
    _, summary = run_in_terminal(profiler, "-U", "-F", RATE, "--", cxx_program, SECONDS)

    assert re.search(r"shop::Basket\S*::weigh", summary)
    assert re.search(r"shop::Basket\S*::total", summary)
    assert "basic_string" not in summary


@pytest.mark.parametrize("flags, prefix", [((), "_ZN"), (("-Csymbol-mangling-version=v0",), "_R")],
                         ids=["legacy", "v0"])
def test_rust_names_are_demangled_without_their_hashes(profiler, tmp_path, flags, prefix):
    program = tmp_path / "mangled"
    output_of("/usr/bin/rustc", "-g", "-Copt-level=1", "-Cprefer-dynamic", *flags, "-o", program,
              SOURCES / "mangled.rs")
    raw = symbol_with(program, "4shop5total")
    assert raw.startswith(prefix)

    folded = profiler.record("-U", "--", program, rate=RATE).folded
    assert folded.ending("mangled::shop::total", "mangled::shop::weigh").total > folded.total / 2
    assert not [frame for frame in folded.frames if re.search(r"^_[ZR]|::h[0-9a-f]{16}", frame)]
    folded = profiler.record("-U", "--no-demangle", "--", program, rate=RATE).folded
    assert folded.through(raw).total > folded.total / 2
