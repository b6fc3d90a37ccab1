"""The SVG and JSON formats, of a profile and of a comparison."""

import json
import re
import subprocess
from collections import Counter

import pytest

from harness.picture import GRAPH_WIDTH, Picture
from harness.programs import PROFILE, ROOT, workload
from harness.saved import made_pprof, report

STACKS = b"app;main 10\napp;main;parse;lex_[i] 50\napp;main;read;vfs_read_[k] 30\nvm;hot_[j] 10\n"
NAMES = {
    b"</script><script>alert(1)</script>": "</script><script>alert(1)</script>",
    b"<&>]]></title>": "<&>]]></title>",
    b"\"quoted' \\ %s%n": "\"quoted' \\ %s%n",
    b"\x1b[2Jclear\x07": "?[2Jclear?",
    b"half\xe2\x82": "half\ufffd\ufffd",
    "not xml\uffff".encode(): "not xml?",
    "日本語".encode(): "日本語",
}


def svg_of(stacks, *options):
    return Picture(report("--format", "svg", *options, input=stacks))


def json_of(stacks, *options):
    return json.loads(report("--format", "json", *options, input=stacks))


def stacks_of(document):
    stacks = Counter()
    for stack in document["stacks"]:
        stacks[tuple(document["frames"][i]["name"] for i in stack["frames"])] += stack["value"]
    return stacks


def keys_of(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_of, value.values()))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


def diff_of(stacks, form):
    both = re.sub(rb"(\d+)\n", rb"\1 \1\n", stacks)
    return subprocess.run([PROFILE, "diff", "-", "--format", form], input=both, check=True,
                          stdout=subprocess.PIPE).stdout.decode()


def test_formats_of_a_recording_agree(profiler, tmp_path):
    svg, document, saved = (tmp_path / name for name in ("out.svg", "out.json", "out.pb.gz"))
    folded = profiler.record("-o", svg, "-o", document, "-o", saved, "--",
                             workload("user_kernel"), 0.3).folded
    live = json.loads(document.read_text())

    assert stacks_of(live) == folded.counts
    assert live["total"] == live["metric"]["recorded"] == folded.total
    assert sum(owner["value"] for owner in live["owners"]) == folded.total - live["parts"]["lost"]
    [function] = [row for row in live["functions"] if row["name"] == "in_user"]
    assert function["self"] == folded.leaves["in_user"]
    assert function["total"] == folded.through("in_user").total
    assert Picture(svg.read_bytes())["all"].values == f"{folded.total:,} samples, 100.0%"
    assert report(saved, "--format", "svg") == svg.read_text()
    assert json.loads(report(saved, "--format", "json")) == live


def test_svg_frames_are_as_wide_as_their_share_and_stand_on_their_callers():
    picture = svg_of(STACKS)

    for name, share in (("all", 100), ("main", 90), ("lex", 50), ("vfs_read", 30), ("hot", 10)):
        assert picture[name].width == pytest.approx(GRAPH_WIDTH * share / 100, abs=1.1)
        assert picture[name].values == f"{share} samples, {share}.0%"
    assert picture["read"].x == pytest.approx(picture["parse"].x + GRAPH_WIDTH / 2, abs=0.1)
    assert picture["vfs_read"].x == picture["read"].x
    assert picture["vfs_read"].y < picture["read"].y == picture["parse"].y < picture["main"].y
    assert len({picture[name].colour for name in ("main", "lex", "vfs_read", "hot", "app")}) == 5
    assert {"user", "inlined", "kernel", "JIT"} <= set(picture.notes)


def test_svg_stays_small_and_keeps_its_total():
    wide = "".join(f"app;f{i % 1000};g{i} 1\n" for i in range(50_000))
    deep = "app;" + ";".join(f"h{i}" for i in range(5000)) + " 50000\n"
    text = report("--format", "svg", input=(wide + deep).encode())

    assert len(text) < 1_000_000
    assert Picture(text)["all"].values == "100,000 samples, 100.0%"
    assert "not drawn" in Picture(text).notes


def test_empty_profile_is_a_valid_file():
    assert "No samples" in svg_of(b"").notes
    assert json_of(b"")["stacks"] == []


def test_names_stay_text():
    stacks = b"".join(name + b";" + name + b" 20\n" for name in NAMES)

    for picture in (svg_of(stacks), Picture(diff_of(stacks, "svg"))):
        assert {frame.name for frame in picture.frames} == {"all", *NAMES.values()}
        assert picture.tags == {"svg", "style", "rect", "text", "g", "title"}
    for text in (report("--format", "json", input=stacks), diff_of(stacks, "json")):
        assert not re.search(r"[\0-\x08\x0b-\x1f]|</script", text)
        assert {row["name"] for row in json.loads(text)["functions"]} \
            == {name.decode(errors="replace").replace("\ufffd", "\ufffd" * 2) for name in NAMES}
    for form in ("summary", "folded"):
        assert "?[2Jclear?" in diff_of(stacks, form)


def test_json_tables_follow_the_options():
    document = json_of(STACKS, "--focus", "main", "--top", 2)

    assert (document["metric"]["recorded"], document["total"]) == (100, 90)
    assert document["parts"]["kernel"] == 30
    assert [(row["name"], row["kind"], row["self"]) for row in document["functions"]] \
        == [("lex", "user", 50), ("vfs_read", "kernel", 30)]
    assert [stack["value"] for stack in document["stacks"]] == [50, 30, 10]


def test_other_units_are_named():
    assert svg_of(made_pprof())["work"].values == "7 bytes, 100.0%"
    assert [metric["unit"] for metric in json_of(made_pprof())["metrics"]] == ["bytes"]


def test_every_json_key_is_documented():
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/json.md").read_text()))

    assert keys_of([json_of(STACKS), json.loads(diff_of(STACKS, "json"))]) <= documented
