"""`profile report`: folded input, merging, limits, and the files that it writes."""

import gzip
import json
import lzma
import os
import shutil
import struct
import subprocess
import zlib

import pytest

from harness.programs import PROFILE, WORKLOAD_SOURCES, output_of, workload
from harness.sandbox import TIMEOUT
from harness.saved import (GO, GO_ENVIRONMENT, field, go_stacks, made_pprof, refusal, report,
                           report_folded, run_report)

CLEAN = "app;main;café au lait 5000000000\napp;main;read;vfs_read 30\nother;main 12\n"
TWO_COUNTS = "".join(f"app;main;work_{i} {i} 15\n" for i in range(20))
MIB = 2**20

FORMS = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "mixed ends": CLEAN.replace("\n", "\r", 1).replace("30\n", "30\r\r\n").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-16 without bom": CLEAN.encode("utf-16-le"),
    "blank lines": ("\n" + CLEAN.replace("\n", "\n \t\n\n")).encode(),
    "comments": ("# host 12\n#date 2024\n" + CLEAN + "# app;main 5\n").encode(),
    "no last newline": CLEAN[:-1].encode(),
    "tabs": CLEAN.replace(" 30", "\t30").encode(),
    "spaces": CLEAN.replace(" 30", "    30  ").encode(),
    "unsorted": "".join(reversed(CLEAN.splitlines(keepends=True))).encode(),
    "repeats": ("other;main 5\n" + CLEAN.replace(" 12", " 7")).encode(),
    "zero": (CLEAN + "app;idle 0\n").encode(),
    "fractions": ("other;main .25\n" + CLEAN.replace(" 12", " 11.75")).encode(),
    "exponents": CLEAN.replace("5000000000", "5e+09").replace(" 12", " 1200E-2").encode(),
    "annotations": CLEAN.replace("vfs_read", "vfs_read_[k]").replace("lait", "lait_[j]").encode(),
    "delimiter": CLEAN.replace(";vfs_read", ";-;vfs_read").encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "joined gzip": gzip.compress(CLEAN[:9].encode()) + gzip.compress(CLEAN[9:].encode()),
    "gzip of utf-16": gzip.compress(CLEAN.encode("utf-16")),
}


@pytest.fixture
def file(tmp_path):
    """file(CONTENT, NAME) writes a file and returns its path."""
    def write(content, name="input"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name
    return write


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_folded_file_gives_the_clean_result(file, form):
    result = run_report("-f", file(FORMS[form]))

    assert (result.stdout.decode(), result.stderr) == (CLEAN, b"")


def test_annotations_say_what_kind_a_frame_is():
    text = b"app;main;inner_[i];read;vfs_read_[k] 1\napp;main;script_[j] 3\n"

    assert report("-f", "-a", input=text) == text.decode()
    assert report("-f", "-U", "--no-inline", input=text) == "app;main;read 1\napp;main;script 3\n"
    assert "25.0% kernel" in report(input=text)
    assert "% kernel" not in report(input=text.replace(b"_[k]", b""))


def test_summary_has_no_column_for_pids_that_nobody_knows():
    assert "PID" not in report(input=CLEAN.encode())


def test_markers_survive_pprof():
    text = b"[lost] 4\napp 1\napp;[incomplete];f 2\napp;[truncated];g 3\n"
    saved = run_report("--format", "pprof", input=text).stdout

    assert report("-f", input=saved) == text.decode()
    assert "40.0% lost" in report(input=saved)


@pytest.mark.parametrize("output", ["summary", "stacks", "folded"])
def test_odd_bytes_come_out_as_harmless_text(output):
    text = b"app;caf\xe9;\x1b[2Jcut\xc3 3\n"
    shown = report("--format", output, input=text)
    saved = run_report("--format", "pprof", input=text).stdout

    assert "caf\ufffd" in shown and "?[2Jcut\ufffd" in shown
    assert report("--format", output, input=saved) == shown


def test_rounding_fractions_keeps_the_total_and_is_announced():
    result = run_report("-f", input=b"a;x 0.4\na;y 0.45\na;z 2.15\n")

    assert result.stdout == b"a;y 1\na;z 2\n"
    assert b"fractional" in result.stderr


@pytest.mark.parametrize("line", ["app;main", "app;main -3", "app;main 1,5", "app;main 12ms", "12",
                                  "app;main nan", "app;main .", "app;main 1e", "app;\x1b[2J",
                                  "app;\0main 1"])
def test_bad_line_is_named_by_file_and_line(file, line):
    bad = file(f"# comment\r\n\r\napp;main 1\r\n{line}\r\napp;main 2\r\n", "bad.folded")
    message = refusal(file(CLEAN), bad)

    assert f"{bad}:4: " in message and "\x1b" not in message


@pytest.mark.parametrize("text", [TWO_COUNTS, TWO_COUNTS[:-3], "app;main\t0\t1.5\r\n"])
def test_differential_file_is_sent_to_diff(file, text):
    assert "two counts" in refusal(file(text))


def test_file_that_may_be_a_damaged_differential_one_gets_a_warning():
    assert b"two numbers" in run_report(input=b"a;b 1 2\na;c 3 4\na;d 5").stderr


def test_name_may_end_in_a_number():
    assert report("-f", input=b"app;main 3\napp;stage 2 5\n") == "app;main 3\napp;stage 2 5\n"
    assert report("-f", input=b"app;stage 2; 5\n") == "app;stage 2 5\n"


def test_perf_data_is_explained(tmp_path):
    output_of("perf", "record", "-q", "--no-buildid-cache", "-e", "cpu-clock",
              "-o", tmp_path / "recorded", "--", workload("spin"), 0.02)
    message = refusal(tmp_path / "recorded")

    assert "perf.data" in message and "perf script -i FILE | profile report" in message


def test_cpuprofile_is_named(tmp_path):
    output_of("node", "--cpu-prof", f"--cpu-prof-dir={tmp_path}", "--cpu-prof-name=cpu", "-e", "0")
    written = (tmp_path / "cpu").read_bytes()
    pretty = json.dumps(json.loads(written), indent=2, sort_keys=True).replace("\n", "\r\n")

    for form in written, gzip.compress(written), pretty.encode("utf-8-sig"):
        assert "it is a .cpuprofile" in refusal(input=form)


@pytest.mark.parametrize("content, name", [
    (b'{"profiles":[],"$schema":"https://www.speedscope.app/file-format-schema.json"}',
     "speedscope"),
    (b'{ "other": 1 }', "it is JSON"),
    (b"FLR\0\0\2\0\1" + bytes(60), "JFR"),
    (struct.pack("<5Q", 0, 3, 0, 10000, 0), "gperftools CPU profile in a legacy pprof format"),
    (struct.pack("<5I", 0, 3, 0, 10000, 0), "gperftools CPU profile in a legacy pprof format"),
    (b"heap profile: 1: 8 [1: 8] @ heap/1048576\n1: 8 [1: 8] @ 0x4b3fe5\n", "heap profile in a"),
    (b"--- contention:\ncycles/second=1000\n", "contention profile in a legacy"),
    (b"--- mutex:\ncycles/second=1000\n", "mutex profile in a legacy"),
    (b"goroutine profile: total 1\n1 @ 0x42d4f6\n", "goroutine profile in a legacy"),
    (b"goroutine 1 [running]:\nmain.main()\n", "without debug=2"),
])
def test_other_profilers_format_is_named(content, name):
    assert name in refusal(input=content)
    assert name in refusal(input=gzip.compress(content))


def test_folded_stacks_may_begin_like_another_format():
    assert report("-f", input=b"goroutine 1;main 5\n") == "goroutine 1;main 5\n"


def test_metric_of_go_s_cpu_profile_is_chosen_by_go_s_names(tmp_path):
    subprocess.run([GO, "run", WORKLOAD_SOURCES / "saved/self_profiling.go", "cpu", "heap"],
                   cwd=tmp_path, env=GO_ENVIRONMENT | {"GOCACHE": str(tmp_path / "cache")},
                   check=True, timeout=TIMEOUT)
    samples = go_stacks(tmp_path / "cpu", "-sample_index=samples").total()

    for name in "cpu", "samples", "cpu-clock":
        assert report_folded("--metric", name, tmp_path / "cpu").total == samples > 0
    assert "no metric 'cpu'" in refusal("--metric", "cpu", tmp_path / "heap", status=2)


def test_what_is_no_profile_is_named(tmp_path):
    assert "it is a program" in refusal(workload("spin"))
    assert "xzcat" in refusal(input=lzma.compress(CLEAN.encode()))
    assert "No such file" in refusal(tmp_path / "missing")
    assert "no files of profile daemon" in refusal(tmp_path)
    assert "stdin: its gzip data is cut short" in refusal(input=FORMS["gzip"][:-4])


def test_empty_input_has_no_samples():
    assert "No samples" in report(input=b"")
    result = run_report("-f", input=b"# nothing\n")
    assert not result.stdout and b"stdin: it has no stacks" in result.stderr


def test_files_and_stdin_are_told_apart_by_content_and_merged(file):
    saved = file(run_report("--format", "pprof", input=CLEAN.encode()).stdout, "saved.folded")
    merged = report_folded(saved, "-", file(CLEAN, "text.pb.gz"), input=FORMS["powershell"])

    assert merged.counts == {stack: 3 * n for stack, n in report_folded(saved).counts.items()}


def test_different_units_are_refused(file):
    samples, space = file(CLEAN, "samples"), file(made_pprof(), "space")
    message = refusal(samples, space)

    assert all(str(word) in message for word in (samples, space, "in samples", "in bytes"))
    assert "in seconds" in refusal(space, file(made_pprof(unit=b"seconds")))


def test_stack_at_the_depth_limit_is_read():
    text = "app" + ";work" * 65536 + " 7\n"

    assert report("-f", input=text.encode()) == text
    assert report_folded(input=made_pprof(depth=65536)).leaves == {"work": 7}


def gzip_bomb():
    packer = zlib.compressobj(wbits=31)
    return (packer.compress(bytes(16 * MIB)) + packer.flush()) * 512


@pytest.mark.parametrize("content, limit", [
    (lambda: "app" + ";f" * 65537 + " 1\n", "65536 frames"),
    (lambda: made_pprof(depth=65537), "65536 frames"),
    (lambda: made_pprof(types=513), "512 sample types"),
    (lambda: f"app;f {2**61}\napp;g {2**61}\n", "2^62"),
    (lambda: f"app;f {2**200}\n", "2^62"),
    (gzip_bomb, "500 times"),
])
def test_limit_is_refused_in_little_memory(file, content, limit):
    assert f"limit of {limit}" in refusal(file(content()), prefix=("prlimit", f"--as={512 * MIB}"))


def test_sample_past_the_size_limit_is_not_called_damaged():
    def with_sample_of(size):
        start = field(1, 1) + field(2, 5)
        unknown = field(15, bytes(size - len(start) - 5))
        assert len(start + unknown) == size
        return made_pprof() + field(2, start + unknown)

    assert report_folded(input=with_sample_of(16 * MIB)).total == 7 + 5
    message = refusal(input=with_sample_of(16 * MIB + 1))
    assert "one sample in it is larger than the limit of 16 MiB" in message


def test_huge_file_is_refused_unread(file):
    path = file("")
    os.truncate(path, 2048 * MIB + 1)

    assert "limit of 2048 MiB" in refusal(path, prefix=("prlimit", f"--as={256 * MIB}"))


def test_needs_no_privileges(tmp_path):
    tmp_path.chmod(0o777)
    shutil.copy(PROFILE, tmp_path)

    def as_nobody(*arguments, **options):
        return subprocess.check_output(["./profile", "report", *arguments], cwd=tmp_path,
                                       user=65534, group=65534, extra_groups=[], **options)

    as_nobody("-o", "saved.pb.gz", input=CLEAN.encode())
    assert as_nobody("-f", "saved.pb.gz").decode() == CLEAN
    assert (tmp_path / "saved.pb.gz").stat().st_uid == 65534


@pytest.mark.parametrize("ending", ["folded", "pb.gz", "txt"])
def test_failed_write_leaves_nothing_new(file, tmp_path, ending):
    old = file("old", f"old.{ending}")
    for path in (old, tmp_path / f"new.{ending}"):
        message = refusal("-o", path, input=CLEAN.encode(), prefix=("prlimit", "--fsize=20"))
        assert f"cannot write {path}" in message
        refusal("-o", path, input=b"no count\n")

    assert list(tmp_path.iterdir()) == [old] and old.read_text() == "old"


@pytest.mark.parametrize("name", ["all.folded", "all.pb.gz"])
def test_input_can_be_merged_into(tmp_path, name):
    report("-o", tmp_path / name, input=b"app;f 1\n")
    report(tmp_path / name, "-", "-o", tmp_path / name, input=b"app;f 2\n")

    assert report("-f", tmp_path / name) == "app;f 3\n"


def test_input_is_not_spoilt_by_its_own_report(file):
    path = file(CLEAN, "stacks.txt")

    assert "is an input" in refusal(path, "-o", path, status=2)
    with path.open("ab") as appended:
        assert "into an input" in refusal("-f", path, stdout=appended, status=2)
    assert path.read_text() == CLEAN
