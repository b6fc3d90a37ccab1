"""`-- COMMAND`: its status, streams and user; and signals that end a run."""

import os
import pwd
import signal
import subprocess

import pytest

from harness.folded import Folded
from harness.profiler import RATE
from harness.programs import workload
from harness.tolerance import assert_samples

NOBODY = pwd.getpwnam("nobody")
DAEMON = pwd.getpwnam("daemon")
UNDER_SUDO = {"SUDO_UID": str(DAEMON.pw_uid), "SUDO_GID": str(DAEMON.pw_gid),
              "SUDO_USER": DAEMON.pw_name}


@pytest.mark.parametrize("ending, status", [
    ("exit 0", 0), ("exit 42", 42), ("kill -TERM $$", 128 + 15), ("kill -KILL $$", 128 + 9),
])
def test_status_is_the_commands_and_output_is_complete(profiler, ending, status):
    run = profiler.record("--", "sh", "-c", f"{workload('spin')} 0.1; {ending}", status=status)

    assert_samples(run.folded.ending("work").total, 0.1, RATE)


def test_missing_command_gives_127(profiler):
    run = profiler.run("--", "no-such-command", status=127)

    [message] = run.stderr.splitlines()
    assert "no-such-command" in message
    assert run.stdout == ""


def test_command_has_our_streams_and_its_own_options(profiler):
    script = 'read line; echo "$line $1"; echo complaint >&2'
    run = profiler.start("-q", "-o", profiler.folder / "out.txt", "--", "sh", "-c", script, "sh",
                         "--help", stdin=subprocess.PIPE)
    run.process.communicate(b"input\n")

    assert (run.wait().stdout, run.stderr) == ("input --help\n", "complaint\n")


@pytest.mark.parametrize("command", [
    ["ls", "/proc/self/fd"],
    ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"],
    ["cat", "/proc/self/limits"],
], ids=["descriptors", "signals", "limits"])
def test_command_inherits_nothing_from_the_profiler(profiler, host, command):
    assert profiler.record("--", *command).stdout == host.run(*command)


@pytest.mark.parametrize("options, env, user", [
    ([], {}, pwd.getpwuid(0)),
    ([], UNDER_SUDO, DAEMON),
    (["--user", "nobody"], {}, NOBODY),
    (["--user", "nobody"], UNDER_SUDO, NOBODY),
    (["--user", "root"], UNDER_SUDO, pwd.getpwuid(0)),
], ids=["root", "sudo", "user", "user-under-sudo", "root-under-sudo"])
def test_command_runs_as_the_right_user(profiler, options, env, user):
    run = profiler.record(*options, "--", "cat", "/proc/self/status", env=env)

    status = {line.split()[0]: line.split()[1:] for line in run.stdout.splitlines()}
    assert status["Uid:"] == [str(user.pw_uid)] * 4
    assert status["Gid:"] == [str(user.pw_gid)] * 4
    if user.pw_uid:
        assert set(map(int, status["Groups:"])) == set(os.getgrouplist(user.pw_name, user.pw_gid))
        assert int(status["CapPrm:"][0], 16) == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_signal_ends_the_run_with_its_full_output(profiler, host, number):
    target = host.start_gated(workload("spin"), 0.2, workload("spin"), 0)
    run = profiler.start("-f", "-F", RATE, "-p", target.pid).await_recording()
    target.release()
    target.await_gate()

    assert_samples(Folded.parse(run.stop(number).stdout).ending("work").total, 0.2, RATE)
    assert target.poll() is None


def test_ctrl_c_ends_the_command_and_keeps_the_output(profiler):
    run = profiler.attach("--", workload("spin"), 0.2, "/bin/sh", "-c",
                          "echo ready; exec sleep 600", stdout=subprocess.PIPE)
    run.process.await_gate()
    os.killpg(run.process.pid, signal.SIGINT)  # As a terminal does.

    assert_samples(run.wait(128 + signal.SIGINT).folded.ending("work").total, 0.2, RATE)
