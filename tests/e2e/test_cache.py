"""The cache on disk saves work, and whatever happens to it never changes a name."""

import ctypes
import mmap
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness.debug_info import (CHAIN, RATE, SECONDS, assert_nameless, assert_spins_in, build_id,
                                build_id_path, compile_inlined, record, split_off)
from harness.programs import output_of
from harness.sandbox import wait_until

# The two phases are far apart among the symbols.
PHASES = """#include <signal.h>
static volatile int is_told;
static void tell(int number) { is_told = number; }
__attribute__((section(".far"))) void later(void) { for (volatile int i = 0; i < 1 << 28;) i++; }
int main(void) { signal(SIGUSR1, tell); while (!is_told) continue; later(); }
"""
KINDS = {".unwind", ".runtime", ".symbols", ".units"}
DAMAGED = "(damaged"
KERNEL_BTF = "/sys/kernel/btf/vmlinux"
NOBODY = 65534
TRAILER_SIZE = 32  # It ends an entry, and has these fields.
CHECKSUM_FIELD = slice(-24, -16)
VERSION_FIELD = slice(-16, -8)


@pytest.fixture
def program(tmp_path):
    return compile_inlined(tmp_path / "inlined", "-static")


@pytest.fixture
def cache(tmp_path):
    """The default folder of this test's runs."""
    return tmp_path / "cache/profile"


@pytest.fixture
def cache_command(isolated_profiler):
    """cache_command(WORD...) runs `profile cache`, with the same default folder."""
    return lambda *words, **options: isolated_profiler.run("cache", *words, **options)


def entries_of(cache, program):
    """The contents of a program's entries, by path."""
    return {path: path.read_bytes() for path in cache.glob(f"{build_id(program)}-*")}


def inodes(cache):
    """An entry that is written again gets another."""
    return {path.name: path.stat().st_ino for path in cache.iterdir()}


def size_of(cache):
    return sum(path.stat().st_size for path in cache.iterdir())


def with_sound_checksum(entry):
    checksum = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    checksum.restype, checksum.argtypes = ctypes.c_uint64, [ctypes.c_char_p, ctypes.c_size_t]
    changed = bytearray(entry)
    changed[CHECKSUM_FIELD] = checksum(entry, len(entry) - TRAILER_SIZE).to_bytes(8, "little")
    return changed


@pytest.fixture
def two_units(build, tmp_path):
    """Runs first() or second(), which have a unit each, without a sample in any other code."""
    for name in ("first", "second"):
        (tmp_path / f"{name}.c").write_text(f"""
            #include "workload.h"
            static inline __attribute__((always_inline)) void in_{name}(void) {{ SPIN(1L << 27); }}
            void {name}(void) {{ in_{name}(); }}
        """)
    (tmp_path / "main.c").write_text("""
        #include "workload.h"
        void first(void), second(void);
        int main(int argc, char **argv) { gate(); *argv[1] == 'f' ? first() : second(); }
    """)
    return build("units", tmp_path / "main.c", tmp_path / "first.c", tmp_path / "second.c", "-g",
                 "-static")


def test_only_what_no_run_has_reached_is_parsed(profiler, host, two_units):
    def stats_of(function):
        target = host.start_gated(two_units, function)
        run = profiler.attach("-U", "-p", target.pid, rate=RATE)
        target.finish()
        assert run.wait().folded.ending("main", function, f"in_{function}").total > 0
        return run.stats

    cold, warm, further = stats_of("first"), stats_of("first"), stats_of("second")

    assert (cold["units_parsed"], cold["cache_hits"]) == (2, 0) and cold["files_parsed"] >= 1
    assert (warm["units_parsed"], warm["files_parsed"]) == (0, 0)
    assert warm["cache_hits"] >= len(KINDS)
    assert (further["units_parsed"], further["files_parsed"]) == (1, 1)
    assert [stats_of(function)["files_parsed"] for function in ("first", "second")] == [0, 0]


def test_new_units_come_from_the_inflated_copy(profiler, host, two_units, cache, tmp_path):
    debug_file = split_off(two_units, tmp_path / "units.debug", link=True)
    output_of("objcopy", "--compress-debug-sections=zlib", debug_file)

    def inlined_samples(function, inlined=None):
        target = host.start_gated(two_units, function)
        run = profiler.attach("-U", "-p", target.pid, rate=RATE)
        target.finish()
        return run.wait().folded.ending("main", function, inlined or f"in_{function}").total

    assert inlined_samples("first") > 0
    (copy,) = cache.glob("*.dwarf")
    sound = copy.read_bytes()
    assert "in_second" in output_of("readelf", "--debug-dump=info", copy)

    copy.write_bytes(with_sound_checksum(sound.replace(b"in_second", b"in_copied")))
    assert inlined_samples("second", "in_copied") > 0

    copy.write_bytes(sound.replace(b"in_second", b"in_wrongs"))
    next(cache.glob("*.units")).unlink()
    assert inlined_samples("second") > 0
    assert copy.read_bytes() == sound


def test_kernel_names_are_read_once_in_a_boot_by_the_perf_engine(cgroup, profiler, cache):
    def reads():
        run = profiler.record("-K", "--engine", "perf", "--cgroup", cgroup, "--", "sh", "-c",
                              'echo $$ >"$0/cgroup.procs"; exec "$@"', cgroup,
                              "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=4000",
                              "status=none")
        return run.folded.where(lambda stack: "vfs_read" in stack).total

    assert reads() > 0
    (entry,) = cache.glob("*.kernel")
    written = entry.stat().st_ino
    assert reads() > 0
    assert entry.stat().st_ino == written


def many_functions(folder):
    """A source whose symbols take two megabytes."""
    (folder / "crowd.s").write_text('.section .note.GNU-stack,""\n.text\n' + "".join(
        f"f{number}_{'x' * 1000}: ret\n" for number in range(2000)))
    return folder / "crowd.s"


def test_large_symbols_are_read_from_their_entry_or_else_held(profiler, cache, tmp_path):
    program = compile_inlined(tmp_path / "crowded", "-static", many_functions(tmp_path))

    assert_spins_in(record(profiler, program, "--cache-size", 3 << 19), *CHAIN)
    assert not [*cache.glob(f"{build_id(program)}-*.symbols"), *cache.glob("*.tmp")]
    assert_spins_in(record(profiler, program), *CHAIN)
    (entry,) = cache.glob(f"{build_id(program)}-*.symbols")
    sound = entry.read_bytes()
    assert len(sound) > 2_000_000

    entry.write_bytes(sound.replace(b"\0main\0", b"\0mend\0"))
    assert_spins_in(record(profiler, program), *CHAIN)
    assert entry.read_bytes() == sound


@pytest.mark.parametrize("descriptors, is_kept_open", [(4096, True), (128, False)])
def test_large_symbols_take_a_spare_descriptor_and_outlast_damage(profiler, host, cache, tmp_path,
                                                                  descriptors, is_kept_open):
    def opened():
        return [path for path in Path(f"/proc/{run.process.pid}/fd").iterdir()
                if path.resolve() == entry]

    (tmp_path / "phases.c").write_text(PHASES)
    program = tmp_path / "phases"
    output_of("gcc", "-static", "-o", program, tmp_path / "phases.c", many_functions(tmp_path))
    target = host.start(program)
    run = profiler.attach("-U", "-p", target.pid, rate=RATE,
                          prefix=("prlimit", f"--nofile={descriptors}"))
    wait_until(lambda: [*cache.glob(f"{build_id(program)}-*.symbols")], "the entry")
    (entry,) = cache.glob(f"{build_id(program)}-*.symbols")
    time.sleep(0.5)  # For the first addresses to be named.
    assert bool(opened()) == is_kept_open

    entry.write_bytes(entry.read_bytes().replace(b"\0later\0", b"\0wrong\0"))
    target.send_signal(signal.SIGUSR1)
    assert run.wait().folded.ending("main", "later").total > 0


def make_large_and_settled(path):
    program = compile_inlined(path, "-static")
    program.write_bytes(program.read_bytes() + bytes(1 << 20))
    wait_until(lambda: time.time() > program.stat().st_ctime + 2, "the file to settle")
    return program


def test_a_patch_on_tmpfs_is_noticed_though_it_changes_no_time(isolated_profiler, small_disk):
    theirs, ours = (folder / "inlined" for folder in small_disk)
    make_large_and_settled(ours)
    assert_spins_in(record(isolated_profiler, theirs), *CHAIN)

    with ours.open("r+b") as file, mmap.mmap(file.fileno(), 0) as contents:
        contents[:] = contents[:].replace(b"middle\0", b"centre\0")
    assert_spins_in(record(isolated_profiler, theirs), "main", "outer", "centre", "inner")


def test_a_digest_is_remembered_until_its_file_changes(profiler, cache, tmp_path):
    program = make_large_and_settled(tmp_path / "inlined")
    record(profiler, program)
    (entry,) = cache.glob("*.digest")
    written = entry.stat().st_ino
    assert_spins_in(record(profiler, program), *CHAIN)
    assert entry.stat().st_ino == written

    before = program.stat()
    program.write_bytes(program.read_bytes().replace(b"middle\0", b"centre\0"))
    os.utime(program, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_spins_in(record(profiler, program), "main", "outer", "centre", "inner")


def test_a_digest_from_a_read_only_mount_is_not_used_for_the_next_mount(namespace, cache, tmp_path,
                                                                        isolated_profiler):
    """An image that is mounted in another's place can imitate its inodes and their times."""
    (image := tmp_path / "image").mkdir()
    program = make_large_and_settled(image / "inlined")
    digests = []
    for _ in range(2):
        namespace.run("mount", "--bind", "--read-only", image, image)
        assert_spins_in(record(isolated_profiler, program), *CHAIN)
        digests.append(len(list(cache.glob("*.digest"))))
        namespace.run("umount", image)

    # Before Linux 6.8 no mount has an id of its own, so nothing is remembered.
    assert digests in ([1, 2], [0, 0])


def test_kernel_types_are_extracted_once_in_a_boot(profiler, program, cache):
    def layout(btf, name):
        text = output_of("/usr/sbin/bpftool", "btf", "dump", "file", btf)
        members = re.search(rf"STRUCT '{name}' (.*\n(\t.*\n)+)", text)[1]
        return re.sub(r"type_id=\d+", "", members)

    record(profiler, program)
    (entry,) = cache.glob("*.types")
    written = entry.stat().st_ino

    assert_spins_in(record(profiler, program), *CHAIN)
    assert entry.stat().st_ino == written
    assert entry.stat().st_size < os.path.getsize(KERNEL_BTF) / 10
    assert layout(entry, "task_struct") == layout(KERNEL_BTF, "task_struct")


def test_a_second_run_reads_none_of_the_kernels_types(namespace, isolated_profiler, program):
    record(isolated_profiler, program)
    namespace.run("mount", "--bind", "/dev/null", KERNEL_BTF)
    assert record(isolated_profiler, program).stats["unwound_in_kernel"] > 0


def test_a_copy_elsewhere_uses_the_same_entries(profiler, program, cache, tmp_path):
    record(profiler, program)
    before = inodes(cache)
    run = record(profiler, shutil.copy(program, tmp_path / "copy"))

    assert_spins_in(run, *CHAIN)
    assert {path.suffix for path in entries_of(cache, program)} == KINDS
    assert all(before[path.name] == path.stat().st_ino for path in entries_of(cache, program))


def test_a_stripped_copy_does_not_hide_the_names_of_the_original(profiler, program, tmp_path):
    output_of("strip", "-o", tmp_path / "stripped", program)

    assert_nameless(record(profiler, tmp_path / "stripped"), tmp_path / "stripped")
    assert_spins_in(record(profiler, program), *CHAIN)


def test_program_without_a_build_id_is_parsed_again_when_it_changes(profiler, tmp_path):
    program = tmp_path / "inlined"
    for name in ("early", "later"):
        built = compile_inlined(tmp_path / name, "-Wl,--build-id=none", f"-Douter={name}")
        shutil.copy(built, program)
        assert_spins_in(record(profiler, program), "main", name, "middle", "inner")


def with_other_version(entry):
    changed = bytearray(entry)
    changed[VERSION_FIELD] = b"previous"
    return changed


@pytest.mark.parametrize("damage", [
    lambda entry: entry.replace(b"outer", b"wrong").replace(b"\1", b"\2").replace(b"/", b"|"),
    lambda entry: entry[:len(entry) // 2],
    lambda entry: entry[:5],
    lambda entry: b"",
    with_other_version,
], ids=["changed", "halved", "stump", "empty", "other-version"])
def test_damaged_entry_is_rebuilt(profiler, cache_command, program, cache, damage):
    record(profiler, program)
    sound = entries_of(cache, program)
    for path, entry in sound.items():
        assert damage(entry) != entry
        path.write_bytes(damage(entry))
    assert cache_command("list").stdout.count(DAMAGED) == len(KINDS)

    assert_spins_in(record(profiler, program), *CHAIN)
    assert entries_of(cache, program).keys() == sound.keys()
    assert DAMAGED not in cache_command("list").stdout


def test_concurrent_runs_leave_sound_entries(profiler, cache_command, program, cache):
    runs = [profiler.start("-U", "-f", "-F", RATE, "--", program, SECONDS) for _ in range(6)]

    for run in runs:
        assert f";{';'.join(CHAIN)} " in run.wait().stdout
        assert "cache" not in run.stderr
    assert sorted(path.suffix for path in entries_of(cache, program)) == sorted(KINDS)
    assert {path.suffix for path in cache.iterdir()} - {".kernel", ".types"} == KINDS
    assert DAMAGED not in cache_command("list").stdout


def test_cap_evicts_the_least_recently_used(profiler, cache, tmp_path):
    programs = [compile_inlined(tmp_path / f"p{n}", "-static", f"-Wl,--build-id=0x{n:016x}")
                for n in range(1, 5)]
    record(profiler, programs[0])
    cap = 5 * sum(map(len, entries_of(cache, programs[0]).values())) // 2
    shutil.rmtree(cache)

    for program in programs:
        assert_spins_in(record(profiler, program, "--cache-size", cap), *CHAIN)
        assert size_of(cache) <= cap
    assert not entries_of(cache, programs[0])
    assert entries_of(cache, programs[-1])


def test_lowered_cap_holds_even_if_nothing_is_stored(profiler, program, cache):
    record(profiler, program)

    assert_spins_in(record(profiler, program, "--cache-size", 100), *CHAIN)
    assert size_of(cache) <= 100


def test_debug_file_installed_later_is_noticed(profiler, program, tmp_path):
    folder = tmp_path / "debug"
    folder.mkdir()
    split_off(program, build_id_path(tmp_path / "package", program))
    assert_nameless(record(profiler, program, "--debug-dir", folder), program)

    (tmp_path / "package").rename(folder)
    assert_spins_in(record(profiler, program, "--debug-dir", folder), *CHAIN)


def test_debug_file_repaired_later_is_noticed(profiler, program):
    debug_file = split_off(program, program.with_suffix(".debug"), link=True)
    sound = debug_file.read_bytes()
    debug_file.write_bytes(sound.replace(b"middle\0", b"broken\0"))
    assert_spins_in(record(profiler, program), "outer", "broken", "inner")

    debug_file.write_bytes(sound)
    assert_spins_in(record(profiler, program), *CHAIN)


@pytest.mark.parametrize("expose", [
    lambda folder: folder.chmod(0o770),
    lambda folder: folder.chmod(0o1707),
    lambda folder: os.chown(folder, NOBODY, NOBODY),
], ids=["group", "others", "owner"])
def test_folder_that_another_user_can_write_is_not_used(profiler, cache_command, program, cache,
                                                        expose):
    record(profiler, program)
    next(iter(entries_of(cache, program))).unlink()
    before = inodes(cache)
    expose(cache)
    run = record(profiler, program)

    assert_spins_in(run, *CHAIN)
    assert run.stats["cache_hits"] == 0
    assert run.stderr.count("not trusted") == 1
    assert inodes(cache) == before
    assert "not trusted" in cache_command("clear", status=1).stderr


@pytest.mark.parametrize("options, below", [("ro", ""), ("ro", "new"), ("size=4k", "")],
                         ids=["read-only", "cannot-be-made", "full"])
def test_folder_that_cannot_be_written_costs_only_time(isolated_profiler, namespace, program,
                                                       tmp_path, options, below):
    folder = tmp_path / "mounted"
    folder.mkdir()
    namespace.run("mount", "-t", "tmpfs", "-o", f"mode=700,{options}", "tmpfs", folder)

    assert_spins_in(record(isolated_profiler, program, "--cache-dir", folder / below), *CHAIN)
    assert ".tmp" not in namespace.run("ls", folder)


def test_no_cache_neither_reads_nor_writes(profiler, program, cache):
    assert_spins_in(record(profiler, program, "--no-cache"), *CHAIN)
    assert not cache.exists()

    record(profiler, program)
    assert record(profiler, program, "--no-cache").stats["cache_hits"] == 0


def test_list_shows_entries_and_clear_spares_the_rest(profiler, cache_command, program, tmp_path):
    folder = tmp_path / "chosen"
    record(profiler, program, "--cache-dir", folder)
    assert folder.stat().st_mode & 0o777 == 0o700
    count = len(inodes(folder))
    foreign = {"notes.txt", "my.symbols", "abc-1.units", "-0123456789abcdef.tmp"}
    for name in foreign:
        (folder / name).write_text("mine")

    rows = [line.split() for line
            in cache_command("list", "--cache-dir", folder).stdout.splitlines()[1:]]
    assert len(rows) == count
    assert {(f".{row[1]}", row[-1]) for row in rows if row[0] == build_id(program)} \
        == {(kind, str(program)) for kind in KINDS}

    cache_command("clear", "--cache-dir", folder)
    assert set(inodes(folder)) == foreign


@pytest.mark.parametrize("verb", ["list", "clear"])
def test_absent_cache_is_empty(cache_command, cache, verb):
    assert cache_command(verb).stdout == ""
    assert not cache.exists()


@pytest.mark.parametrize("words", [(), ("purge",), ("list", "clear")])
def test_cache_needs_one_verb(cache_command, words):
    assert "list or clear" in cache_command(*words, status=2).stderr
