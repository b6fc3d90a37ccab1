"""pprof as the saved format, checked against live runs and against Go's own tool."""

import calendar
import gzip
import random
import re
import subprocess
import time
from pathlib import Path

import pytest

from harness.debug_info import CHAIN, INLINED, SOURCES, build_id, compile_inlined
from harness.profiler import RATE
from harness.programs import WORKLOAD_SOURCES, compile_program, output_of, symbol_range, workload
from harness.saved import (GO, GO_ENVIRONMENT, field, go_pprof, go_stacks, made_pprof, refusal,
                           report, report_folded, run_report, without_roots)
from harness.tolerance import assert_samples, assert_share

# Never record this again: it stands for the files that users have. It is from
#   profile -F 999 -- sh -c './split 0.5; ./inlined 0.2'
# in /tmp/app on a host named "example", with both workloads built by gcc -O1 -g.
VERSION_1 = Path(__file__).parent / "saved/version-1.pb.gz"

ENDINGS = ["txt", "folded", "json", "svg", "html"]
COUNTS = "-sample_index=samples"


@pytest.fixture(scope="module")
def inlined(tmp_path_factory):
    return compile_inlined(tmp_path_factory.mktemp("inlined") / "inlined")


@pytest.fixture(scope="module")
def mixture(tmp_path_factory, inlined):
    """A command with inlined, mangled and kernel frames, and several processes and threads."""
    mangled = compile_program(tmp_path_factory.mktemp("mangled") / "mangled",
                              SOURCES / "mangled.cc", "-g")
    return ("--", "sh", "-c", f"{inlined} 0.02; {mangled} 0.02; {workload('user_kernel')} 0.03; "
                              f"{workload('two_threads')} 0.01 0.01")


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "saved.pb.gz"


@pytest.fixture(scope="module")
def go_profiles(tmp_path_factory):
    """The folder with cpu and heap, which Go's runtime wrote."""
    folder = tmp_path_factory.mktemp("go")
    subprocess.run([GO, "build", "-o", "app", WORKLOAD_SOURCES / "saved/self_profiling.go"],
                   cwd=folder, env=GO_ENVIRONMENT | {"GOCACHE": str(folder / "cache")}, check=True)
    subprocess.run(["./app", "cpu", "heap"], cwd=folder, check=True)
    return folder


def line_of(function):
    lines = INLINED.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* in {function} */" in line)


@pytest.mark.parametrize("options", [
    "", "--by pid -a", "--by tid --delimited --lines", "--by cgroup --no-inline",
    "--no-demangle --top 30", "-U", "-K",
])
def test_report_gives_what_the_live_run_gave(profiler, mixture, saved, tmp_path, options):
    def outputs(stem):
        return [word for ending in ENDINGS for word in ("-o", tmp_path / f"{stem}.{ending}")]

    profiler.run("-F", RATE, *options.split(), "-o", saved, *outputs("live"), *mixture)
    report(saved, *options.split(), *outputs("later"))

    assert report_folded(saved).total > 0.04 * RATE
    for ending in ENDINGS:
        live, later = (tmp_path / f"{stem}.{ending}" for stem in ("live", "later"))
        assert later.read_text() == live.read_text()


def test_stacks_format_agrees_too(profiler, mixture, saved, tmp_path):
    profiler.run("-F", RATE, "--format", "stacks", "-o", tmp_path / "live", "-o", saved, *mixture)

    assert report("--format", "stacks", saved) == (tmp_path / "live").read_text() != ""


def test_file_keeps_what_the_options_of_its_run_hid(profiler, mixture, saved):
    live = profiler.record("--no-inline", "--no-demangle", "-o", saved, *mixture).folded

    assert "inner" not in live.frames
    assert any(frame.startswith("_Z") for frame in live.frames)
    later = report_folded("--lines", saved).frames
    assert f"inner ({INLINED}:{line_of('inner')})" in later
    assert not any(frame.startswith("_Z") for frame in later)
    assert report_folded("--focus", "^outer$", saved).total == live.through("outer").total
    assert report_folded("--ignore", "^outer$", saved).total == (
        live.total - live.through("outer").total)


def test_focus_chooses_what_is_saved(profiler, mixture, saved, tmp_path):
    live = tmp_path / "live.folded"
    profiler.run("-F", RATE, "--focus", "^outer$", "-o", saved, "-o", live, *mixture)

    assert report("-f", saved) == live.read_text()
    assert "burn_50" not in report("--focus", "^outer$", "--format", "html", VERSION_1)
    assert set(report_folded(saved).roots) == {"inlined"}


def test_go_sees_mappings_lines_period_and_times(profiler, inlined, saved):
    before = time.time()
    profiler.record("-o", saved, "--", inlined, 0.1)
    after = time.time()
    raw = go_pprof("-raw", saved)

    assert "PeriodType: cpu nanoseconds\n" in raw
    assert abs(int(re.search(r"^Period: (\d+)", raw, re.M)[1]) - 1e9 / RATE) < 1
    assert "samples/count cpu/nanoseconds[dflt]\n" in raw
    start = time.strptime(re.search(r"^Time: (.{19})", raw, re.M)[1], "%Y-%m-%d %H:%M:%S")
    assert int(before) <= calendar.timegm(start) <= after
    number, unit = re.search(r"Duration: ([\d.]+)(m?s)", go_pprof("-top", saved)).groups()
    assert 0.1 <= float(number) / (1000 if unit == "ms" else 1) <= after - before
    assert re.search(rf"^1: \S+ {inlined} {build_id(inlined)} \[FN\]\[FL\]\[LN\]\[IN\]$", raw, re.M)
    assert re.search(r"^\d+: \S+ \S+/libc\.so\.6 [0-9a-f]{40} ", raw, re.M)
    assert re.search("M=1 " + r".*\n +".join(f"{name} {INLINED}:{line_of(name)} "
                                             for name in ("inner", "middle", "outer")), raw)


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("kind", ["-pie", "-no-pie"])
def test_go_finds_the_samples_in_a_disassembly(profiler, saved, tmp_path, kind, linker):
    program = compile_program(tmp_path / "split", "split.c", "-g", kind, f"-fuse-ld={linker}")
    live = profiler.record("-o", saved, "--", program, 0.1).folded
    report(saved, "-o", tmp_path / "again.pb.gz")
    start, offset = (int(number, 16) for number in re.search(
        r"^1: (\w+)/\w+/(\w+) ", go_pprof("-raw", saved), re.M).groups())
    [code] = re.findall(r"LOAD +(\w+) (\w+) .* R E ", output_of("readelf", "-lW", program))

    assert [offset, start] == [int(number, 16) // 4096 * 4096 for number in code]
    for path in (saved, tmp_path / "again.pb.gz"):
        listing = go_pprof("-disasm", "burn_50", "-show", "burn_50", COUNTS, path)
        sampled = re.findall(r"^ +\S+ +(\d+) +([0-9a-f]+): ", listing, re.M)
        assert sum(int(count) for count, _ in sampled) == live.through("burn_50").total > 0
        assert all(int(address, 16) in symbol_range(program, "burn_50") for _, address in sampled)


def test_go_sees_the_same_stacks_and_the_labels(profiler, host, saved):
    target = host.start_gated(workload("two_threads"), 0.1, 0.1)
    tids = {path.name for path in Path(f"/proc/{target.pid}/task").iterdir()}
    cgroup = Path(f"/proc/{target.pid}/cgroup").read_text().split("0::")[1].strip()
    run = profiler.attach("-o", saved, "-p", target.pid)
    target.finish()
    live = run.wait().folded

    assert go_stacks(saved, COUNTS) == without_roots(live)
    tags = {key: set(re.findall(r"\): (.*)", values)) for key, values in
            re.findall(r"(\w+): Total.*\n((?:.*\): .*\n)+)", go_pprof("-tags", COUNTS, saved))}
    assert tags == {"comm": {"two_threads"}, "process": {"two_threads"}, "cgroup": {cgroup},
                    "pid": {str(target.pid)}, "tid": tids}


def test_go_names_the_hottest_program(profiler, inlined, saved):
    profiler.record("-o", saved, "--", "sh", "-c", f"{inlined} 0.03; {workload('user_kernel')} 0.1")

    assert go_pprof("-top", saved).startswith("File: user_kernel\n")


def test_go_names_no_program_for_folded_stacks(saved):
    report("-o", saved, input=b"app;main;vfs_read_[k] 3\napp;caf\xe9 1\n")

    assert "File:" not in go_pprof("-top", saved)
    assert go_stacks(saved) == {("main", "vfs_read"): 3, ("caf\ufffd",): 1}


def test_file_that_go_rewrote_is_read(saved):
    go_pprof("-proto", f"-output={saved}", VERSION_1)

    options = ("-f", "-a", "--lines", "--by", "tid")
    assert report(*options, saved) == report(*options, VERSION_1)
    assert report(saved).splitlines()[:2] == report(VERSION_1).splitlines()[:2]


def test_gos_cpu_profile_is_read_and_merges_with_ours(go_profiles):
    folded = report_folded(go_profiles / "cpu")

    assert without_roots(folded) == go_stacks(go_profiles / "cpu", COUNTS)
    assert folded.under("app").through("main.spin").total > folded.total / 2
    merged = run_report("-f", go_profiles / "cpu", VERSION_1)
    assert b"different rates" in merged.stderr
    assert b"main.spin" in merged.stdout and b"burn_50" in merged.stdout


def test_gos_heap_profile_is_read_with_all_its_metrics(go_profiles, saved):
    heap = go_profiles / "heap"
    report(heap, "-o", saved)

    for path in (heap, saved):
        # The runtime may charge a few small objects of its own to the function.
        assert report_folded(path).leaves["main.hoard"] // 2**20 == 64
        assert 64 <= report_folded("--metric", "inuse_objects", path).leaves["main.hoard"] < 100
    total = re.search(r"of (\d+)B total", go_pprof("-top", "-unit=B", heap))[1]
    assert report_folded(heap, saved).total == 2 * int(total)
    assert "alloc_objects" in refusal("--metric", "cpu", heap, status=2)
    assert "different units" in refusal(heap, go_profiles / "cpu")


def test_version_1_stays_readable():
    folded = report_folded(VERSION_1)

    assert without_roots(folded) == go_stacks(VERSION_1, COUNTS)
    split = folded.under("split")
    assert_samples(split.total, 0.5, 999)
    for percent in (50, 30, 20):
        assert_share(split.ending("main", f"burn_{percent}").total, split.total, percent / 100)
    assert_samples(folded.under("inlined").ending(*CHAIN).total, 0.2, 999)
    assert "inner (/tmp/app/debug_info/inlined.c:13)_[i]" in report_folded(
        "--lines", "-a", VERSION_1).frames
    assert report(VERSION_1).splitlines()[0].endswith("./inlined 0.2 on example")


def test_saving_again_changes_nothing(saved):
    report(VERSION_1, "-o", saved)

    assert report("--by", "tid", "--lines", saved) == report("--by", "tid", "--lines", VERSION_1)


def test_pprof_is_read_from_stdin_with_or_without_gzip():
    packed = VERSION_1.read_bytes()

    for content in (packed, gzip.decompress(packed), gzip.compress(packed)):
        assert report(input=content) == report(VERSION_1)


def test_merged_runs_add_up_and_shared_time_counts_once():
    def duration(*paths):
        return report(*paths).splitlines()[1].split(",")[0]

    once = report_folded(VERSION_1).counts

    assert report_folded(*[VERSION_1] * 500).counts == {key: 500 * n for key, n in once.items()}
    assert duration(VERSION_1, VERSION_1) == duration(VERSION_1)


def test_later_version_and_negative_values_are_refused():
    assert "upgrade" in refusal(input=made_pprof(comment=b"profile format: 3"))
    assert "negative" in refusal(input=made_pprof(value=-7))


def test_truncated_file_is_refused():
    packed = VERSION_1.read_bytes()

    for content in (packed, gzip.decompress(packed)):
        for length in range(3, len(content), len(content) // 100):
            assert "stdin" in refusal(input=content[:length])


def test_fields_may_come_in_any_order_and_ids_be_any_numbers():
    ids = (2, 1, 2**40, 3)
    parts = [field(6, b""), field(1, field(1, 0) + field(2, 0))]
    for index, id in enumerate(ids, 1):
        parts += [field(2, field(2, index) + field(1, id) + field(15, b"unknown")),
                  field(6, b"f%d" % id),
                  field(4, field(4, field(1, id)) + field(1, id)),
                  field(5, field(2, index) + field(1, id))]

    assert without_roots(report_folded(input=b"".join(parts))) == {
        (f"f{id}",): index for index, id in enumerate(ids, 1)}


@pytest.mark.parametrize("damage", [
    field(2, field(1, b"\1\x80") + field(2, 1)),  # A packed number that does not end.
    field(2, field(2, 1) + field(3, 5)),  # A number for a label.
    field(2, field(2, 1) + field(3, field(1, 99))),  # A key past the strings.
    field(4, field(1, 2) + field(4, b"\x08")),  # A line that is cut short.
    field(5, field(1, b"text")),  # Text for an id.
    field(3, 1),  # A number for a mapping.
])
def test_damage_within_a_message_is_refused(damage):
    assert "damaged" in refusal(input=made_pprof() + damage)


def test_flipped_bits_never_crash(tmp_path):
    plain = gzip.decompress(VERSION_1.read_bytes())
    chance = random.Random(1)
    statuses = set()

    for _ in range(400):
        content = bytearray(plain)
        for _ in range(chance.randint(1, 3)):
            content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
        output = chance.choice(["summary", "folded", "pprof"])
        statuses.add(run_report("--format", output, input=content, status=None).returncode)
    assert statuses == {0, 1}
