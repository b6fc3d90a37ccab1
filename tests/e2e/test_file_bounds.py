"""However many files there are, or however large, the stated bounds hold and others go on."""

import os
import shutil
import struct
import threading
import time

from harness.profiler import RATE
from harness.programs import workload
from harness.sandbox import wait_until
from harness.tolerance import assert_samples

MOST_PINNED = 1024
POOL = 64 << 20
BYTES_OF_FILE_PER_BYTE_OF_TABLE = 64
BRIEFLY_IDLE = 3
SECONDS = 0.1
PT_LOAD, PF_X = 1, 1


def with_table_of(size, program, path):
    """A sparse copy, whose code lies so far into the file that its table takes `size`."""
    image = bytearray(program.read_bytes())
    segments, sections, segment_count, section_count = struct.unpack_from("<32x2Q8xH2xH", image)
    header = next(at for at in range(segments, segments + 56 * segment_count, 56)
                  if struct.unpack_from("<2I", image, at) == (PT_LOAD, PF_X | 4))
    start, length = struct.unpack_from("<8xQ16xQ", image, header)
    distance = size * BYTES_OF_FILE_PER_BYTE_OF_TABLE
    for field in [header + 8] + [sections + 64 * i + 24 for i in range(section_count)]:
        [offset] = struct.unpack_from("<Q", image, field)
        struct.pack_into("<Q", image, field, offset + distance * (start <= offset < start + length))
    with open(path, "wb") as file:
        file.write(image)
        os.pwrite(file.fileno(), image[start:start + length], start + distance)
    path.chmod(0o755)
    return path


def assert_whole(run, root, seconds):
    assert_samples(run.folded.under(root).through("_start").ending("work").total, seconds, RATE)


def test_one_table_cannot_fill_the_pool(profiler, static_spin, tmp_path):
    far = with_table_of(POOL * 15 // 16, static_spin, tmp_path / "far")
    run = profiler.record("-U", "--", far, SECONDS, static_spin, 10 * SECONDS)

    [warning] = run.stderr.splitlines()
    assert str(far) in warning and "too large" in warning
    assert_whole(run, "far", SECONDS)
    assert run.stats["unwound_in_kernel"] > run.folded.under("spin").total / 2


def test_idle_tables_make_room_in_the_pool(profiler, static_spin, tmp_path):
    fars = [with_table_of(POOL * 3 // 8, static_spin, tmp_path / f"far{i}") for i in range(3)]
    script = "; ".join(f"{far} {2 * SECONDS}" for far in fars)
    run = profiler.record("-U", "--", "sh", "-c",
                          f"{script}; sleep {BRIEFLY_IDLE + 2.5}; {fars[2]} {15 * SECONDS}")
    before = run.folded.total - 15 * SECONDS * RATE

    [warning] = run.stderr.splitlines()
    assert "pool" in warning
    assert_whole(run, "far2", 17 * SECONDS)
    assert run.stats["unwound_in_kernel"] > before + 5 * SECONDS * RATE
    assert run.stats["bpf_map_bytes"] - profiler.record("--", "true").stats["bpf_map_bytes"] <= POOL


def test_file_that_keeps_changing_fills_no_map_and_keeps_its_names(profiler, host, static_spin,
                                                                   tmp_path):
    program = shutil.copy(static_spin, tmp_path / "app")
    target = host.start_gated(program, 1, workload("spin"), 0)
    run = profiler.attach("-U", "-p", target.pid)
    target.release()
    wait_until(lambda: list((tmp_path / "cache/profile").glob("*.symbols")), "it to be read")
    ended = threading.Thread(target=target.await_gate)
    ended.start()
    while ended.is_alive():
        os.utime(program)
        time.sleep(0.001)

    assert run.map_entries("files") < 10
    assert_samples(run.stop().folded.under("app").ending("main", "work").total, 1, RATE)
    assert run.stats["pinned_files"] < 20 and not run.stderr


def test_no_more_files_are_pinned_than_stated(profiler, host, build, tmp_path):
    count, seconds, library = 1600, 0.002, build("libwork.so", "spin.c", "-shared", "-fPIC")
    for i in range(count):
        shutil.copy(library, tmp_path / f"{i}.so")
    target = host.start_gated(workload("many_libraries"), seconds, count, tmp_path)
    run = profiler.attach("-U", "-p", target.pid)
    ended, most = threading.Thread(target=target.await_gate), 0
    target.release()
    ended.start()
    while ended.is_alive():
        most = max(most, len({path for path in run.descriptors() if path.endswith(".so")}))
        time.sleep(0.05)
    folded = run.stop().folded

    assert MOST_PINNED / 2 < most <= MOST_PINNED and run.stats["pinned_files"] <= MOST_PINNED
    assert_samples(folded.through("_start").ending("main", "work").total, count * seconds, RATE,
                   slack=0.25)
