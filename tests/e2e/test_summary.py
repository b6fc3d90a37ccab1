"""The default output, which answers "where is my CPU going?" on one screen."""

import json
import re

import pytest

from harness.profiler import RATE
from harness.programs import workload
from harness.saved import report
from harness.terminal import COLOUR, run_in_terminal, visible_lines

SPLIT = ("-F", RATE, "--", workload("split"), 0.3)


def percentages(line):
    return [float(number) for number in re.findall(r"([\d.]+)%", line)]


def function_rows(summary, name):
    """The lines with a self share, a total share and this name."""
    return [line for line in summary.splitlines()
            if len(percentages(line)) == 2 and re.search(rf"\s{name}\s", line + "\n")]


def test_summary_shows_the_figures_of_the_stacks(profiler, tmp_path):
    run = profiler.record("-a", "-o", tmp_path / "out.txt", "--", workload("user_kernel"), 0.4)
    summary, folded = (tmp_path / "out.txt").read_text(), run.folded
    print(summary)

    def percent(part):
        return pytest.approx(100 * part.total / folded.total, abs=0.6)

    def figure(pattern):
        return float(re.search(pattern, summary)[1].replace(",", ""))

    in_kernel = folded.where(lambda stack: stack[-1].endswith("_[k]"))
    number, unit = re.search(r"^([\d.]+) (m?s),", summary, re.M).groups()
    seconds = float(number) / (1000 if unit == "ms" else 1)
    assert seconds >= 0.39
    assert figure(r"([\d,]+) samples") == folded.total
    assert figure(r"load ([\d.]+)") == pytest.approx(folded.total / RATE / seconds, rel=0.1)
    assert figure(r"([\d.]+)% kernel") == percent(in_kernel)
    assert figure(r"([\d.]+)% user") == percent(folded.where(lambda s: s not in in_kernel.counts))
    [row] = function_rows(summary, "in_user")
    assert percentages(row) == [percent(folded.ending("in_user")),
                                percent(folded.through("in_user"))]
    assert "user_kernel" in row
    assert re.search(r"main\W+in_user|in_user\W+main", summary)


def test_summary_ranks_processes(profiler, spinners):
    alpha, beta = spinners
    summary = profiler.run("-F", RATE, "--", "sh", "-c", f"{alpha} 0.1; {beta} 0.3").stdout

    first, second = summary.split("PROCESS")[1].splitlines()[1:3]
    assert "beta" in first and percentages(first)[0] == pytest.approx(75, abs=10)
    assert "alpha" in second and percentages(second)[0] == pytest.approx(25, abs=10)


def test_piped_summary_is_plain_and_fits_a_screen(profiler):
    run = profiler.run("-F", RATE, "--", workload("many_stacks"), 0.2)

    assert function_rows(run.stdout, "leaf")
    assert len(run.stdout.splitlines()) <= 50
    assert not re.search(r"[\x1b\r]", run.stdout + run.stderr)


def test_top_limits_the_rows(profiler):
    summary = profiler.run("--top", 2, *SPLIT).stdout

    assert function_rows(summary, "burn_50") and function_rows(summary, "burn_30")
    assert "burn_20" not in summary


def test_quality_says_what_to_do_about_unnamed_code(profiler, build):
    summary = profiler.run("-F", RATE, "--", build("stripped", "spin.c", "-s"), 0.2).stdout

    quality = " ".join(summary.rstrip().split("\n\n")[-1].split())
    assert float(re.search(r"([\d.]+)% unnamed", quality)[1]) > 90
    assert re.search("symbols|debug", quality)


@pytest.mark.parametrize("columns", [40, 60, 132])
def test_summary_and_progress_fit_the_terminal(profiler, build, columns):
    program = build("a_long_program_name", "spin.c", "-DWORK=work" + "_with_a_long_name" * 12)
    _, shown = run_in_terminal(profiler, "-F", RATE, "--", program, 0.3, columns=columns)

    assert "work_" in shown
    assert max(map(len, visible_lines(shown))) <= columns


def test_terminal_gets_colour_unless_no_color_is_set(profiler):
    assert COLOUR.search(run_in_terminal(profiler, *SPLIT)[1])
    _, shown = run_in_terminal(profiler, *SPLIT, env={"NO_COLOR": "1"})
    assert "burn_50" in shown and not COLOUR.search(shown)


def test_progress_is_one_line_on_stderr_that_quiet_hides(profiler, host):
    arguments = ("-d", 1.1, "-p", host.start(workload("spin"), 600).pid)
    run, shown = run_in_terminal(profiler, *arguments, streams=["stderr"])

    versions = {line for line in visible_lines(shown) if re.search(r"\d", line)}
    assert len(versions) >= 2 and shown.count("\n") <= 1
    assert function_rows(run.stdout, "work") and "\x1b" not in run.stdout
    assert run_in_terminal(profiler, "-q", *arguments, streams=["stderr"])[1] == ""


def test_run_without_samples_says_so_and_why(profiler, host):
    sleeper = host.start_gated(workload("spin"), 0)
    run = profiler.run("-d", 0.1, "-p", sleeper.pid)

    said = run.stdout + run.stderr
    assert re.search("no samples", said, re.I)
    assert re.search("idle|sleep|wait|blocked|did not run|no CPU", said)
    assert "%" not in said


def test_summary_blames_the_filter_that_left_nothing(profiler):
    run = profiler.run("--focus", "no_such_frame", *SPLIT)

    assert "--focus" in run.stdout + run.stderr


def test_a_large_profile_is_ranked_as_one(tmp_path):
    """Its halves are counted apart. The heaviest path is in neither half's lead."""
    light = [f"app;main;light_{i} 1\n" for i in range(60_000)]
    stacks = tmp_path / "large.folded"
    stacks.write_text("".join(["app;main;both;both_[k] 30000\n", "app;main;first 40000\n", *light,
                               "app;main;last 35000\n", "app;main;both;both 35000\n"]))
    summary = report(stacks, "--top", 3)
    document = json.loads(report(stacks, "--format", "json", "--top", 4))

    paths = summary.split("HOTTEST CALL PATHS\n")[1].split("\n\n")[0].splitlines()
    assert [(percentages(line), line.split()[-1]) for line in paths] \
        == [([32.5], "both"), ([20.0], "first"), ([17.5], "last")]
    assert (document["total"], document["parts"]["kernel"]) == (200_000, 30_000)
    assert [(row["name"], row["self"], row["total"]) for row in document["functions"]] \
        == [("first", 40_000, 40_000), ("both", 35_000, 65_000), ("last", 35_000, 35_000),
            ("both", 30_000, 30_000)]
    assert re.search(r"100\.0% .*app", summary)
