"""The folded and stacks formats, --stats, and the options that shape them."""

import re
from collections import Counter
from xml.etree import ElementTree

import pytest

from harness.folded import Folded
from harness.profiler import RATE
from harness.programs import output_of, workload
from harness.tolerance import assert_samples, assert_share

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
SPLIT = ("--", workload("split"), 0.3)
USER_KERNEL = ("--", workload("user_kernel"), 0.3)


@pytest.mark.parametrize("option", ["-f", "--folded", "--format=folded"])
def test_folded_goes_sorted_to_stdout(profiler, option):
    run = profiler.run(option, "-F", RATE, "--", workload("many_stacks"), 0.1)

    stacks = [line.rpartition(" ")[0] for line in run.stdout.splitlines()]
    assert stacks == sorted(stacks)
    assert_samples(Folded.parse(run.stdout).total, 0.1, RATE)


def test_flamegraph_pl_reads_folded_output(profiler):
    run = profiler.record("-a", *USER_KERNEL)
    svg = ElementTree.fromstring(output_of("perl", FLAMEGRAPH, run.folder / "out.folded"))

    samples = Counter()
    for title in svg.iter("{http://www.w3.org/2000/svg}title"):
        name, count = re.match(r"(.*) \(([\d,]+) samples", title.text).groups()
        samples[name] += int(count.replace(",", ""))
    assert samples["all"] == run.folded.total
    assert samples["in_user"] == run.folded.through("in_user").total > 0


def test_odd_names_cannot_break_a_line(profiler):
    names = ["semi;colon", "new\nline\x1b", "a space 1", "caf\u00e9", "cut\udcc3"]
    folded = profiler.record("--", workload("renamed"), 0.05, *names).folded

    roots = set(folded.ending("work").roots)
    [cut] = roots - {"semi:colon", "new?line?", "a space 1", "caf\u00e9"}
    assert len(roots) == 5 and cut.startswith("cut")


def test_output_may_repeat_and_its_ending_chooses_the_format(profiler, tmp_path):
    copy, summary = tmp_path / "copy.folded", tmp_path / "summary.txt"
    copy.write_text("an older and longer file\n" * 1000)
    run = profiler.record("-o", copy, "--output", summary, *SPLIT)

    assert run.stdout == ""
    assert Folded.parse(copy.read_text()).counts == run.folded.counts
    assert re.search(r"%.*burn_50", summary.read_text())


def test_stacks_format_lists_frames_from_the_leaf_like_bcc(profiler, host):
    target = host.start_gated(workload("split"), 0.4)
    run = profiler.start("--format", "stacks", "-F", RATE, "-p", target.pid).await_recording()
    target.finish()

    counts = []
    in_burn_50 = 0
    for block in run.wait().stdout.strip("\n").split("\n\n"):
        *frames, owner, count = (line.strip() for line in block.splitlines())
        assert re.match(r"-\s+split\b", owner)
        counts.append(int(count))
        in_burn_50 += int(count) if frames[:2] == ["burn_50", "main"] else 0
    assert counts == sorted(counts)
    assert_samples(sum(counts), 0.4, RATE)
    assert_share(in_burn_50, sum(counts), 0.5)


def test_stats_has_the_promised_figures(profiler):
    stats = profiler.record(*SPLIT).stats

    for name in ("samples", "lost", "unwound_in_kernel", "unwound_in_user", "user_stacks",
                 "whole_stacks", "buffer_bytes", "bpf_map_bytes", "files_parsed", "cache_hits",
                 "tracked_processes", "tracked_threads"):
        assert type(stats[name]) is int and stats[name] >= 0, name
    assert_samples(stats["user_stacks"], 0.3, RATE)
    assert stats["whole_stacks"] <= stats["user_stacks"] <= stats["samples"]
    assert stats["buffer_bytes"] > 0 and stats["bpf_map_bytes"] > 0


def test_user_frames_come_before_plain_kernel_frames(profiler):
    folded = profiler.record(*USER_KERNEL).folded

    reading = folded.through("vfs_read").through("main")
    assert_share(reading.total, folded.total, 0.5)
    assert all(stack.index("main") < stack.index("vfs_read") for stack in reading)
    assert not any(frame == "-" or frame.endswith("_[k]") for frame in folded.frames)


def test_delimiter_stands_between_user_and_annotated_kernel_frames(profiler):
    folded = profiler.record("--delimited", "-a", *USER_KERNEL).folded

    reading = folded.through("vfs_read_[k]")
    assert_share(reading.total, folded.total, 0.5)
    for stack in reading:
        border = stack.index("-")
        assert not any(frame.endswith("_[k]") for frame in stack[:border])
        assert all(frame.endswith("_[k]") for frame in stack[border + 1:])
    assert not any("-" in stack for stack in folded.ending("in_user"))


def test_user_stacks_only_keeps_the_time_spent_in_the_kernel(profiler):
    folded = profiler.record("-U", "-a", *USER_KERNEL).folded

    assert not any(frame.endswith("_[k]") for frame in folded.frames)
    assert_samples(folded.total, 0.3, RATE)
    assert_share(folded.leaves["in_user"], folded.total, 0.5)


def test_kernel_stacks_only_has_no_user_frames(profiler):
    folded = profiler.record("-K", "-a", *USER_KERNEL).folded

    assert all(frame.endswith("_[k]") for frame in folded.frames)
    assert_samples(folded.through("vfs_read_[k]").total, 0.15, RATE)


@pytest.mark.parametrize("options, kept", [
    ("--focus ^burn_(50|20)$", {"burn_50", "burn_20"}),
    ("--focus ^main$", {"burn_50", "burn_30", "burn_20"}),
    ("--ignore _50", {"burn_30", "burn_20"}),
    ("--focus burn_[35] --ignore _50", {"burn_30"}),
])
def test_focus_and_ignore_choose_stacks_by_any_frame(profiler, options, kept):
    run = profiler.run("-f", "-F", RATE, *options.split(), "--", workload("split"), 0.15)

    assert {frame for frame in Folded.parse(run.stdout).frames if "burn_" in frame} == kept
