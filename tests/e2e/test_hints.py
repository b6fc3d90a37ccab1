"""Command lines that a newcomer tries first: they work, or say what would."""

import pytest

from harness.folded import Folded
from harness.programs import workload
from harness.sandbox import children_of, wait_until
from harness.terminal import run_in_terminal

SPIN = workload("spin")


def test_a_second_pid_that_becomes_the_duration_is_warned_of(profiler, host):
    first, second = host.start(SPIN, 60), host.start(SPIN, 60)
    run = profiler.start("-p", first.pid, second.pid).await_recording().stop()
    assert f"{second.pid} is taken for the duration" in run.stderr and '"$(pidof' in run.stderr
    assert '"$(pidof' in profiler.run("-p", first.pid, second.pid, 7, status=2).stderr
    assert profiler.run("-p", first.pid, 0.2).stderr == ""

    both = profiler.run("-p", f"{first.pid} {second.pid}", "-f", "--by", "pid", 0.3).stdout
    assert set(Folded.parse(both).roots) == {f"spin-{first.pid}", f"spin-{second.pid}"}


def test_an_idle_parent_is_told_of_its_children(profiler, host):
    parent = host.start("sh", "-c", f"{SPIN} 60 & wait")
    [child] = wait_until(lambda: children_of(parent.pid), "the child")
    assert "1 child process; add --children" in profiler.run("-p", parent.pid, 0.2).stderr
    assert profiler.run("-p", parent.pid, "--children", 0.2).stderr == ""
    assert profiler.run("-p", child, 0.2).stderr == ""


def test_record_help_and_version_are_commands(isolated_profiler):
    def output(*arguments):
        return isolated_profiler.run(*arguments).stdout

    assert "work" in output("record", "-F", 999, "--", SPIN, 0.1)
    assert output("help") == output("help", "record") == output("--help") != ""
    assert output("help", "diff") == output("diff", "--help")
    assert output("version") == output("--version")


def test_a_slip_is_taken_for_the_option_that_begins_alike(profiler):
    assert "try --off-cpu" in profiler.run("--ofcpu", "--", "true", status=2).stderr


def test_perf_s_modifiers_are_not_taken_for_a_tracepoint(profiler):
    assert "write cycles, with -U" in profiler.run("-e", "cycles:u", "--", "true", status=2).stderr


@pytest.mark.parametrize("name, next_step", [("x.html", "browser"), ("x.pb.gz", "profile report")])
def test_a_terminal_is_told_what_was_written(profiler, tmp_path, name, next_step):
    arguments = ("-o", tmp_path / name, "--", SPIN, 0.05)
    [line] = [line for line in run_in_terminal(profiler, *arguments, columns=300)[1].splitlines()
              if f"wrote {tmp_path / name}" in line]
    assert next_step in line
    assert profiler.run(*arguments).stderr == ""
    assert "wrote" not in run_in_terminal(profiler, "-q", *arguments)[1]
