"""Large real programs on each JDK and each Node.js, beside JFR and --cpu-prof in the same run."""

import json
import re
import zipfile
from collections import Counter

from harness.compiled import JDKS, NODES, TYPESCRIPT, is_whole, on
from harness.folded import is_named
from harness.programs import output_of
from harness.saved import report_folded
from harness.tolerance import assert_same_share

# These come with the sources of their libraries, and with a JFR that can sample often enough.
LARGE_JDKS = [jdk for jdk in JDKS if jdk.name in ("openjdk-21", "openjdk-25")]
FRAMELESS = re.compile(r"Builtins_((Keyed)?(Load|Store)IC|Call|FindOrdered|String|To)")


def assert_whole_and_named(folded):
    whole = folded.where(is_whole).total / folded.total
    named = folded.where(lambda stack: is_named(stack[-1])).total / folded.total
    print(f"FIGURES {folded.total} samples, {whole:.2%} whole, {named:.2%} named")
    assert whole >= 0.98 and named >= 0.99


def assert_top_ten_agree(ours, theirs):
    top = [{name for name, _ in counts.most_common(10)} for counts in (ours, theirs)]
    gaps = {name: ours[name] / ours.total() - theirs[name] / theirs.total()
            for name in top[0] | top[1]}
    print(f"FIGURES {len(top[0] & top[1])} of ten in common, largest gap "
          f"{max(map(abs, gaps.values())):.2%}")
    for name, gap in gaps.items():
        print(f"{ours[name] / ours.total():.2%} {gap:+.2%} {name}")
    for name in gaps:
        assert_same_share(ours[name], ours.total(), theirs[name], theirs.total())
    # Those near the tenth place are closer than chance, so they change places with the next.
    for counts, others in (ours, top[1]), (theirs, top[0]):
        tenth = counts.most_common(10)[-1][1]
        assert {name for name in counts if counts[name] > 2 * tenth} <= others
    assert ours.most_common(1)[0][0] in top[1]


@on(LARGE_JDKS)
def test_javac_on_the_xml_library_agrees_with_jfr(runtime, profiler, tmp_path):
    def is_java(frame):
        return re.fullmatch(r"(java|jdk|sun|com)\.[\w.$<>]+", frame)

    with zipfile.ZipFile(runtime.tool("java").resolve().parents[1] / "lib/src.zip") as archive:
        sources = [archive.extract(name, tmp_path) for name in archive.namelist()
                   if name.startswith("java.xml/") and "module-info" not in name]
    (tmp_path / "sources").write_text("\n".join(sources))
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints",
             f"-XX:StartFlightRecording=filename={tmp_path}/run.jfr,settings=none,"
             "+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=1ms"]
    run = profiler.record("--", runtime.tool("javac"), *(f"-J{flag}" for flag in flags), "-nowarn",
                          "-d", tmp_path / "classes",
                          f"--patch-module=java.xml={tmp_path}/java.xml", f"@{tmp_path}/sources",
                          timeout=300)  # It takes a minute beside other tests.
    events = output_of(runtime.tool("jfr"), "print", "--events", "jdk.ExecutionSample",
                       "--stack-depth", 1, tmp_path / "run.jfr")

    assert_whole_and_named(run.folded)
    # JFR has no frames of stubs, and takes no sample in native code.
    assert_top_ten_agree(run.folded.where(lambda stack: is_java(stack[-1])).leaves,
                         Counter(re.findall(r"stackTrace = \[\n +([^(\n]+)\(", events)))


def leaves_of_cpu_profile(path):
    document = json.loads(path.read_text())
    nodes = {node["id"]: node["callFrame"] for node in document["nodes"]}
    parents = {child: node["id"] for node in document["nodes"]
               for child in node.get("children", ())}
    leaves = Counter()
    for node in document["samples"]:
        while node in parents and not nodes[node]["url"]:
            node = parents[node]
        if nodes[node]["url"].endswith("tsc.js"):
            leaves[(nodes[node]["functionName"] or "(anonymous)").rpartition(" ")[2]] += 1
    return leaves


def leaf_for_v8(stack):
    """The function of tsc.js that V8's own profiler charges for a stack, or None.

    It shows what is inlined only outside the innermost frame. And in a builtin that has no frame,
    it takes the frame at hand for the builtin's, and so misses the function that has called that.
    """
    scripts = [frame for frame in stack if re.search(r"\((\S+\.js|node:\S+)\)_", frame)]
    is_frameless = scripts[-1:] == list(stack[-2:-1]) and FRAMELESS.match(stack[-1])
    while (is_frameless or stack[-1].endswith("(tsc.js)_[i]")) and scripts[-1].endswith("_[i]"):
        scripts.pop()
    name, _, file = ["", *scripts][-2 if is_frameless else -1].rpartition(" (")
    is_collecting = any("Heap::CollectGarbage" in frame for frame in stack)
    return name.rpartition(" ")[2] if file.startswith("tsc.js") and not is_collecting else None


@on([node for node in NODES if not node.is_own])  # Debian's has no names for its builtins.
def test_tsc_on_its_own_source_agrees_with_cpu_prof(runtime, profiler, tmp_path):
    source = tmp_path / "compiler.js"
    source.write_text((TYPESCRIPT / "tsc.js").read_text())
    run = profiler.record("-o", tmp_path / "run.pb.gz", "--", runtime.tool("node"), "--cpu-prof",
                          f"--cpu-prof-dir={tmp_path}", "--cpu-prof-name=run.cpuprofile",
                          TYPESCRIPT / "tsc.js", "--allowJs", "--outFile", tmp_path / "out.js",
                          source, rate=499, timeout=300)
    ours = report_folded("-a", tmp_path / "run.pb.gz").tally(leaf_for_v8)
    del ours[None]

    assert_whole_and_named(run.folded)
    assert_top_ten_agree(ours, leaves_of_cpu_profile(tmp_path / "run.cpuprofile"))
