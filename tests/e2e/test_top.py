"""profile top: in tmux, and through a pipe."""

import fcntl
import json
import os
import re
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness.programs import PROFILE, workload
from harness.sandbox import children_of, status_field, wait_until
from harness.tmux import Tmux
from harness.tolerance import assert_share

FAST = ("--interval", "100ms", "-F", 999)
FOR_EVER = 600
COLOUR = re.compile(r"\033\[(\d+;)*3[1-6]m")


def row_list(text):
    """(name, (first figure, second figure)), from the top down. Two modules may share a name."""
    found = re.findall(r"^ *<?([\d.]+)% +<?([\d.]+)%?[ ━╸]+(\S+)", text, re.M)
    return [(name, (float(first), float(second))) for first, second, name in found]


def rows(text):
    return dict(row_list(text))


def names(text):
    return [name for name, _ in row_list(text)]


def tables(text):
    return text.split("\n\n")[:-1]


def samples_so_far(text):
    found = re.search(r"([\d,]+) samples? in", text)
    return int(found[1].replace(",", "")) if found else 0


class Terminal(Tmux):
    def __init__(self, namespace, folder):
        super().__init__(namespace, folder)
        self.first_modes = self.modes()
        inner_shell = self.variable("pane_pid")
        [self.shell] = [pid for server in children_of(namespace.init_pid)
                        for pid in children_of(server)
                        if status_field(pid, "NSpid")[-1] == inner_shell]

    def top(self, *arguments, env=()):
        """Starts it, and returns its pid."""
        self.enter("env", *env, PROFILE, "top", *FAST, *arguments)
        self.await_text("q quit")
        [pid] = children_of(self.shell)
        return pid

    def assert_ends(self, status=0):
        wait_until(lambda: not children_of(self.shell), "top to end")
        self.press("-l", "echo status $?.\n")
        screen = self.await_screen(lambda text: re.search(r"status \d+\.", text))
        assert f"status {status}." in screen
        assert self.modes() == self.first_modes
        return screen


@pytest.fixture
def terminal(namespace, tmp_path):
    return Terminal(namespace, tmp_path)


@pytest.fixture
def split(namespace):
    return namespace.start(workload("split"), FOR_EVER)


def test_a_pipe_gets_a_table_for_each_interval(profiler, host, tmp_path):
    target = host.start(workload("split"), FOR_EVER)
    run = profiler.run("top", "-p", target.pid, "-F", 999, "--interval", "500ms", "-d", 1.5,
                       "--top", 3, "--stats", tmp_path / "stats.json")
    printed = tables(run.stdout)
    assert len(printed) == 3 and run.stdout.isascii() and "\033" not in run.stdout
    assert f"pid {target.pid}" in printed[-1] and "none lost" in printed[-1]
    count = samples_so_far(printed[-1])
    assert count == json.loads((tmp_path / "stats.json").read_text())["samples"]
    last = rows(printed[-1])
    assert len(last) == 3
    for name, share in (("burn_50", 0.5), ("burn_30", 0.3), ("burn_20", 0.2)):
        assert_share(last[name][1] / 100 * count, count, share, slack=0.1)


def test_a_pipe_gets_every_metric_and_obeys_the_patterns(profiler, host):
    target = host.start(workload("split"), FOR_EVER)
    run = profiler.run("top", "-p", target.pid, "-F", 999, "-e", "cpu-clock", "-e", "page-faults",
                       "-d", 0.8, "--focus", "burn_[35]", "--ignore", "burn_3")
    cpu, faults = tables(run.stdout)
    assert "page-faults" in faults
    assert rows(cpu)["burn_50"][1] == 100 and not {"burn_30", "burn_20"} & set(rows(cpu))


def test_old_samples_fade_though_their_task_lives(profiler, host, spinners):
    target = host.start_gated(spinners[0], 0.1, spinners[1], FOR_EVER)
    run = profiler.start("top", "-p", target.pid, *FAST).await_recording()
    target.stdin.close()
    wait_until(lambda: "alpha_work" in run.stdout and "alpha_work" not in tables(run.stdout)[-1],
               "alpha_work to fade")
    shares = [table["alpha_work"][1] for table in map(rows, tables(run.stop().stdout))
              if {"alpha_work", "beta_work"} <= set(table)]
    assert len(shares) >= 4 and shares == sorted(shares, reverse=True)


def test_a_dead_task_is_seen_and_leaves_before_it_has_faded(isolated_profiler, namespace, spinners):
    alive = namespace.start(spinners[1], FOR_EVER)
    run = isolated_profiler.start("top", "--by", "pid", *FAST).await_recording()
    wait_until(lambda: "beta" in run.stdout, "beta to be seen")
    zombie = namespace.start(spinners[0], 0.1)
    os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
    alive.send_signal(signal.SIGSTOP)
    wait_until(lambda: "No samples" in tables(run.stdout)[-1], "an empty table")
    printed = tables(run.stop().stdout)
    last_seen = {name: max(i for i, table in enumerate(printed) if name in rows(table))
                 for name in ("alpha", "beta")}
    # Both stop at once. Fading takes seven intervals or more, and the dead get four.
    assert last_seen["alpha"] + 2 <= last_seen["beta"]


def test_a_slow_reader_misses_tables_and_stalls_nothing(profiler, host):
    target = host.start(workload("split"), FOR_EVER)
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    run = profiler.start("top", "-p", target.pid, *FAST, stdout=writer).await_recording()
    time.sleep(0.8)
    assert "tables were left out" in run.stop(signal.SIGTERM).stderr
    os.close(reader)
    os.close(writer)


def test_it_ends_when_its_reader_leaves(profiler, host):
    target = host.start("sleep", FOR_EVER)
    run = profiler.start("top", "-p", target.pid, *FAST, stdout=subprocess.PIPE)
    assert run.process.stdout.readline().startswith(b"profile top")
    run.process.stdout.close()
    assert run.wait().stderr == ""


@pytest.mark.parametrize("arguments, cause", [
    (("--interval", "1ms"), "too short"), (("--by", "colour"), "unknown"),
    (("--focus", "("), "regular expression"), (("5",), "only options")])
def test_wrong_usage_is_named(profiler, arguments, cause):
    assert cause in profiler.run("top", "-p", os.getpid(), *arguments, status=2).stderr


def test_keys_sort_filter_and_follow_calls(terminal, split):
    terminal.top("-p", split.inner_pid, "-U")
    terminal.await_screen(lambda screen: list(rows(screen))[:1] == ["burn_50"]
                          and {"burn_30", "burn_20"} <= set(rows(screen)))
    terminal.press("p", "s")
    screen = terminal.await_text("PAUSED", "▾TOTAL", "go on")
    table, totals = rows(screen), [total for _, (_, total) in row_list(screen)]
    assert totals == sorted(totals, reverse=True)
    assert table["main"][0] < 5 and table["main"][1] > 95

    terminal.press("/", "BURN_3", "Enter")
    assert list(rows(terminal.await_text("/BURN_3", "q quit"))) == ["burn_30"]
    terminal.press("Enter")
    callers = terminal.await_text("› burn_30", "Callers", "q quit").split("Callers")[1]
    assert rows(callers)["main"] == table["burn_30"]
    terminal.press("Down", "Enter")
    callees = rows(terminal.await_text("› main", "Callees", "burn_20").split("Callees")[1])
    assert all(callees[name] == table[name] for name in ("burn_50", "burn_30", "burn_20"))
    terminal.press("Left", "Left", "Escape")
    assert rows(terminal.await_text("burn_50", without=("›", "/BURN"))) == table

    terminal.press("?")
    terminal.await_text("flame graph")
    terminal.press("x", "r")
    terminal.await_text("Waiting", without=("burn_50",))
    terminal.press("p")
    terminal.await_text("burn_50", without=("PAUSED",))
    terminal.press("q")
    terminal.assert_ends()


def test_a_process_opens_and_is_saved_alone(terminal, namespace, spinners, tmp_path):
    alpha, _ = [namespace.start(spinner, FOR_EVER) for spinner in spinners]
    terminal.top()
    terminal.await_text("alpha_work", "beta_work")
    terminal.press("Tab", "/", "alpha", "Enter")
    screen = terminal.await_text("Processes", "/alpha", "q quit", without=("beta",))
    assert re.search(rf"alpha +{alpha.inner_pid}$", screen, re.M)
    terminal.press("Enter")
    terminal.await_text("› alpha", "alpha_work", without=("beta_work",))

    taken = [tmp_path / time.strftime("profile-%Y%m%d-%H%M%S.html", time.localtime(time.time() + s))
             for s in range(60)]
    for path in taken:
        path.write_text("mine")
    terminal.press("w")
    name = re.search(r"Saved (\S+)", terminal.await_text("Saved", ".html"))[1]
    page = (tmp_path / name).read_text()
    assert "alpha_work" in page and "beta_work" not in page
    assert all(path.read_text() == "mine" for path in taken)


def test_a_key_switches_metrics(terminal, namespace):
    target = namespace.start("sh", "-c", "while :; do sleep 0.05; done")
    terminal.top("-p", target.inner_pid, "-e", "cpu-clock", "--off-cpu")
    terminal.await_text("cpu-clock at 999 Hz", "m metric")
    terminal.press("m")
    terminal.await_text("off-cpu", "threads on average", "wait", without=("999 Hz",))


def test_it_scrolls_and_survives_any_size(terminal, split):
    terminal.top("-p", split.inner_pid)
    terminal.await_text("burn_50", "burn_30", "burn_20")
    terminal.press("p")
    listed = names(terminal.await_text("PAUSED", "go on"))
    terminal.resize(60, 2)
    terminal.press("End")
    terminal.await_screen(lambda screen: len(names(screen)) == 2 and listed[0] not in names(screen))
    terminal.press("Home")
    terminal.await_screen(lambda screen: names(screen) == listed[:2])
    for size in ((1, 1), (2, 40), (17, 3), (57, 9), (300, 4)):
        terminal.resize(*size)
        terminal.press("?", "x", "Enter", "NPage", "Left", "Home")
    terminal.resize(100, 24)
    terminal.await_screen(lambda screen: "PAUSED" in screen and names(screen) == listed)
    terminal.press("q")
    terminal.assert_ends()


@pytest.mark.parametrize("env, shown, coloured", [
    ((), "?[2J?é\ufffd%n", True), (("NO_COLOR=1", "LC_ALL=C"), "?[2J???%n", False)])
def test_odd_names_are_text(terminal, namespace, spinners, tmp_path, env, shown, coloured):
    program = shutil.copy(spinners[0], tmp_path / os.fsdecode(b"\033[2J\n\xc3\xa9\xff%n"))
    terminal.top("-p", namespace.start(program, FOR_EVER).inner_pid, "--by", "comm", env=env)
    terminal.await_text("profile top", shown)
    terminal.press("p")
    terminal.await_text("PAUSED")
    assert bool(COLOUR.search(terminal.screen("-e"))) == coloured


def test_warnings_keep_to_the_last_line_and_outlast_the_screen(terminal, split):
    pid = terminal.top("-p", split.inner_pid)
    Path(f"/proc/{pid}/fd/2").write_text("profile: warning: one\nprofile: warning: two\n")
    lines = terminal.await_text("warning: two", "burn_50").splitlines()
    assert lines[0].startswith("profile top") and lines[-1] == "warning: two"
    terminal.press("q")
    assert "profile: warning: one\nprofile: warning: two\n" in terminal.assert_ends()


def test_ctrl_z_gives_the_terminal_back_until_fg(terminal, split):
    pid = terminal.top("-p", split.inner_pid)
    terminal.press("C-z")
    terminal.await_text("Stopped")
    assert terminal.modes() == terminal.first_modes
    terminal.enter("bg")
    wait_until(lambda: status_field(pid, "State")[0] != "T", "top to go on")
    assert terminal.modes() == terminal.first_modes
    terminal.enter("fg")
    terminal.await_text("burn_50", "q quit")
    terminal.press("Down")
    terminal.await_text(" 2 of ")
    terminal.press("q")
    terminal.assert_ends()


def test_ctrl_s_stalls_neither_recording_nor_the_end(terminal, split, tmp_path):
    terminal.top("-p", split.inner_pid, "-d", 1.5, "--stats", "stats.json")
    terminal.press("C-s")
    terminal.assert_ends()
    assert json.loads((tmp_path / "stats.json").read_text())["lost"] == 0


@pytest.mark.parametrize("number, status", [
    (signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGHUP, 0),
    (signal.SIGUSR1, 128 + signal.SIGUSR1)])
def test_a_signal_restores_the_terminal(terminal, split, number, status):
    pid = terminal.top("-p", split.inner_pid)
    assert terminal.modes() != terminal.first_modes
    os.kill(pid, number)
    terminal.assert_ends(status)


def test_the_end_of_the_target_restores_the_terminal(terminal, split):
    terminal.top("-p", split.inner_pid)
    split.kill()
    assert "the target has ended" in terminal.assert_ends()


def test_running_out_of_memory_restores_the_terminal(terminal, split, build, tmp_path):
    shim = build("no_memory.so", "top/no_memory.c", "-shared", "-fPIC")
    terminal.top("-p", split.inner_pid, env=[f"LD_PRELOAD={shim}"])
    (tmp_path / "no-memory").touch()
    assert "out of memory" in terminal.assert_ends(1)


def test_an_unknown_terminal_is_named(terminal, split):
    terminal.enter("env", "TERM=slate", PROFILE, "top", "-p", split.inner_pid)
    terminal.await_text("type 'slate'")
    terminal.assert_ends(1)


def test_it_ends_when_the_terminal_is_closed(terminal, split):
    pid = terminal.top("-p", split.inner_pid, env=["--ignore-signal=HUP"])
    process = os.pidfd_open(pid)
    terminal.command("kill-server")
    wait_until(lambda: select.select([process], [], [], 0)[0], "top to end")
    os.close(process)
