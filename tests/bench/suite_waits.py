"""What --off-cpu and --wakers add to a context switch, in a pipe ping-pong on one CPU."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext

from programs import PROFILE, WITH_TRACEFS, attached, workload
from table import TIMES, Figure, Row, Unit, at_most

ROUND_TRIPS = 300_000
NANOSECONDS = Unit(" ns", 1e-9, 0)

Observer = Callable[[int], AbstractContextManager[object]]

# A stack is taken as a thread leaves the CPU, and charged when it comes back.
PEER_SCRIPT = """
tracepoint:sched:sched_switch {
    $next = args->next_pid;
    $since = @since[$next];
    if ($since) {
        @blocked[@kernel[$next], @user[$next], args->next_comm] = sum(nsecs - $since);
    }
    if (pid == $1) {
        @kernel[args->prev_pid] = kstack;
        @user[args->prev_pid] = ustack;
        @since[args->prev_pid] = nsecs;
    }
}
"""


def ours(pid: int) -> AbstractContextManager[int]:
    return attached("profile", [str(PROFILE), "--off-cpu", "-f", "-p", str(pid)], "[sleeping]")


def with_wakers(pid: int) -> AbstractContextManager[int]:
    return attached("profile", [str(PROFILE), "--off-cpu", "--wakers", "-f", "-p", str(pid)],
                    "[woken by ")


def peer(pid: int, proof: str = "@blocked[") -> AbstractContextManager[int]:
    return attached("bpftrace", [*WITH_TRACEFS, "bpftrace", "-e", PEER_SCRIPT, str(pid)], proof)


def switch_seconds(observer: Observer) -> float:
    """The CPU time of one pass of the byte, which includes the programs that its switch runs."""
    pipe = subprocess.PIPE
    with subprocess.Popen(workload("waits", "ping-pong", ROUND_TRIPS), stdin=pipe, stdout=pipe,
                          env={**os.environ, "WORKLOAD_GATED": "1"}, bufsize=0) as process:
        assert process.stdout
        process.stdout.readline()
        with observer(process.pid):
            return float(process.communicate()[0].split()[1])


def ping_pong(runs: int) -> Iterator[Row]:
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        observers: list[Observer] = [
            lambda _: nullcontext(), ours, peer,
            lambda _: ours(other.pid), lambda _: peer(other.pid, "Attaching"), with_wakers,
        ]
        rounds = [[switch_seconds(observer) for observer in observers] for _ in range(runs)]

    alone = Figure((times[0] for times in rounds), NANOSECONDS)
    inside, peer_inside, outside, peer_outside, wakers = (
        Figure((times[i] - alone.median for times in rounds), NANOSECONDS) for i in range(1, 6))
    yield Row("Pipe ping-pong: a switch, unobserved", alone)
    yield Row("  added by --off-cpu", inside, peer=f"bpftrace {peer_inside}")
    yield Row("  against bpftrace",
              Figure((cost / peer_inside.median for cost in inside.values), TIMES), at_most(1.5))
    yield Row("  added outside the target", outside, peer=f"bpftrace {peer_outside}")
    yield Row("  added by --off-cpu --wakers", wakers)
    yield Row("  against --off-cpu alone",
              Figure((cost / inside.median for cost in wakers.values), TIMES), at_most(2))


PARTS = {"ping-pong": ping_pong}
