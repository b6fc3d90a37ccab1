"""The summary points at the user's code, and not at the libraries between it and the kernel."""

import re

import pytest

from harness.profiler import RATE
from harness.programs import WORKLOAD_SOURCES, compile_program, workload
from harness.saved import go_pprof
from harness.summary import section

LAMBDAS = WORKLOAD_SOURCES / "summary/lambdas.cc"


@pytest.fixture(scope="module", params=["g++ -O2", "g++ -O0", "clang++ -O2"])
def lambdas(request, tmp_path_factory):
    compiler, level = request.param.split()
    return compile_program(tmp_path_factory.mktemp("lambdas") / "lambdas", LAMBDAS, level, "-g",
                           compiler=[compiler])


def line_of(path, text):
    return next(number for number, line in enumerate(path.read_text().splitlines(), 1)
                if text in line)


def test_a_wait_on_a_std_mutex_is_its_caller_s_and_a_pool_has_one_path(profiler, lambdas):
    summary = profiler.run("--off-cpu", "--", lambdas, 0.2).stdout
    print(summary)
    assert section(summary, "FUNCTION")[0].split()[2] == "core::post_entry()"
    path = section(summary, "CALL PATHS")[0]
    assert " clerk-* > " in path and "post_entry" in path and float(path.split("%")[0]) > 80
    assert not re.search("_start|clone|__invoke|entry_SYSCALL|do_syscall|__schedule", path)


def test_lambdas_stay_apart_and_the_hottest_has_its_line(profiler, lambdas):
    summary = profiler.run("-F", RATE, "--", lambdas, 0.45).stdout
    print(summary)
    rows = section(summary, "FUNCTION")[:2]
    assert all("main::" in row and "operator()" in row for row in rows)
    assert [float(row.split("%")[0]) for row in rows] == pytest.approx([67, 33], abs=12)
    assert section(summary, "HOTTEST LINES OF")[0].endswith(
        f"lambdas.cc:{line_of(LAMBDAS, 'auto first')}")
    assert "__invoke" not in summary


def test_a_probe_s_callers_are_ranked(profiler, build, tmp_path):
    source = tmp_path / "callers.cc"
    source.write_text("#include <vector>\n"
                      "void often() { for (int i = 0; i < 3000; i++) std::vector<int>{9}; }\n"
                      "void seldom() { for (int i = 0; i < 1000; i++) delete new int; }\n"
                      "int main() { often(); seldom(); }\n")
    arguments = ("-e", "uprobe:libc:malloc", "--", build("callers", source, "-O0", "-g"))
    profiler.run(*arguments)  # Without tables, so many hand-overs would not fit the buffer.
    summary = profiler.run(*arguments).stdout
    assert [row.split()[2] for row in section(summary, "FUNCTION")] == ["malloc"]
    first, second, *_ = map(str.split, section(summary, "CALLER"))
    assert (first[2], second[2]) == ("often()", "seldom()")
    assert float(first[0][:-1]) == pytest.approx(3 * float(second[0][:-1]), rel=0.02)


def test_a_tracepoint_needs_no_prefix(profiler):
    summary = profiler.run("-e", "sched:sched_switch", "--", workload("waits"), "nap", 0.02).stdout
    assert "nap" in [row.split()[2] for row in section(summary, "CALLER")]


def test_stripped_code_is_told_by_its_named_caller(profiler, tmp_path):
    script = f"head -c 1M /usr/bin/python3 | xz >{tmp_path / 'packed'}"
    summary = profiler.run("-F", RATE, "--", "sh", "-c", script).stdout
    assert re.search(r"liblzma\S+\+0x\w+ under lzma_code", section(summary, "FUNCTION")[0])
    assert "lzma_code" in section(summary, "CALL PATHS")[0]


def test_go_s_pprof_lists_the_source(profiler, saved):
    profiler.run("-F", RATE, "-o", saved, "--", workload("spin"), 0.2)
    assert re.search(r"\dms +\S+ +\d+:\s*BURN", go_pprof("-list", "^work$", saved))
