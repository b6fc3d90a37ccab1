"""What needs a machine of its own. Each kernel boots once and plays all the scenarios."""

import json
import lzma
import re
from collections import Counter
from dataclasses import dataclass

import pytest

import guest
import kernels

RATE = 199
SECONDS = 2
POSSIBLE_CPUS = 8
ONLINE_CPUS = (0, 1, 3, 4, 7)
LOWERED_RATE_LIMIT = 250
OUTPUTS = ("out", "err", "status", "stats")

# `record NAME ARG...` keeps all that a run gives. `beside COMMAND` runs until `stop`.
PRELUDE = r"""
set -e
record() {
    name=$1; shift; status=0
    $launcher profile -f --stats $name.stats "$@" >$name.out 2>$name.err || status=$?
    echo $status >$name.status
}
beside() { "$@" >/dev/null & background="$background $!"; }
stop() { kill $background || true; wait; background=; }
await_files() {
    wanted=$(($(ls /tmp/$1 | wc -l) + $2))
    while [ $(ls /tmp/$1 | wc -l) -lt $wanted ]; do kill -0 $daemon; sleep 0.1; done
}
start_daemon() {
    name=$1; shift; mkdir /tmp/$name
    profile daemon -F 99 --interval 500ms --dir /tmp/$name --stats $name.stats "$@" 2>$name.err &
    daemon=$!
    await_files $name 1
}
stop_daemon() {
    kill $daemon; status=0; wait $daemon || status=$?
    echo $status >$1.status
    profile report -f /tmp/$1 >$1.out
}
"""
TIMED = f"-F {RATE} -d {SECONDS}"

# In order: the last ones change the machine for good.
SCENARIOS = {
    "quiet": f"record quiet {TIMED}",
    # Emulated, the profiler's own work takes seconds, so keep it off the CPU that should idle.
    "idle": f"launcher='taskset -c 0' record idle {TIMED} -I",
    "split": "record split -F 499 -- split 3",
    # A kworker takes each network namespace apart, and the forks give the profiler work to do.
    "machine": f"""
        beside sh -c 'while :; do unshare -n true; done'
        beside split 60
        record machine {TIMED}
        stop
    """,
    # Packet steering makes CPU 1, which has no task to run, receive all that CPU 0 sends.
    "interrupts": f"""
        ip link set lo up
        echo 2 >/sys/class/net/lo/queues/rx-0/rps_cpus
        beside taskset -c 0 ping -i 0.01 -q -s 60000 127.0.0.1
        launcher='taskset -c 0' record interrupts {TIMED}
        stop
    """,
    "sparse": f"""
        for cpu in {" ".join(map(str, ONLINE_CPUS[2:]))}; do
            echo 1 >/sys/devices/system/cpu/cpu$cpu/online
        done
        for cpu in {" ".join(map(str, ONLINE_CPUS))}; do
            cp split /tmp/on-cpu-$cpu
            beside taskset -c $cpu /tmp/on-cpu-$cpu 60
        done
        record sparse {TIMED}
        stop
    """,
    # CPU 1 goes and comes back, and CPU 2 is new. Each spell of work has a name of its own.
    "hotplug": """
        switch() { echo $2 >/sys/devices/system/cpu/cpu$1/online; }
        start_daemon hotplug
        switch 1 0
        await_files hotplug 3
        switch 1 1
        switch 2 1
        await_files hotplug 4
        for cpu in 0 1 2; do
            cp split /tmp/on-cpu-$cpu
            taskset -c $cpu /tmp/on-cpu-$cpu 0.2 >/dev/null
        done
        switch 2 0
        stop_daemon hotplug
    """,
    "clock": """
        start_daemon clock --keep 1h
        split 0.2 >/dev/null
        jump() { date -s @$(($(date +%s) + $1)) >/dev/null; await_files clock 2; }
        jump 86400
        cp split /tmp/from-tomorrow
        jump -86400
        /tmp/from-tomorrow 0.2 >/dev/null
        stop_daemon clock
    """,
    # The first part of the work makes the profiler read kallsyms before the module is there.
    "module": f"""
        record module -F {RATE} -- sh -ec '
            timeout 2 cat /dev/zero >/dev/null || true
            insmod dummy.ko numdummies=50
            timeout 4 sh -c "yes /proc/net/dev | xargs cat" >/dev/null || true'
    """,
    "restricted": f"""
        sysctl -w kernel.kptr_restrict=2
        record restricted -F {RATE} -- sh -c 'head -c 50000000 /dev/zero >/dev/null; split 0.5'
        sysctl -w kernel.kptr_restrict=0
    """,
    "above_limit": f"""
        sysctl -w kernel.perf_cpu_time_max_percent=25  # At 0 the limit cannot be set.
        sysctl -w kernel.perf_event_max_sample_rate={LOWERED_RATE_LIMIT}
        record above_limit -F {LOWERED_RATE_LIMIT + 1} -d 1
    """,
    "at_limit": f"record at_limit -F {LOWERED_RATE_LIMIT} -- split 0.5",
}


@dataclass
class Recording:
    out: str
    err: str
    status: str
    stats: str = ""

    def stacks(self):
        """Samples by stack, of a run that must have succeeded."""
        assert int(self.status) == 0, self.err
        lines = (line.rsplit(" ", 1) for line in self.out.splitlines())
        return Counter({tuple(stack.split(";")): int(count) for stack, count in lines})

    def samples(self, root=".*", through=None):
        """Samples whose root matches a pattern and, if one is given, that have a frame."""
        return sum(
            count
            for stack, count in self.stacks().items()
            if re.fullmatch(root, stack[0]) and (through is None or through in stack)
        )


@pytest.fixture(scope="module", params=kernels.META_PACKAGES)
def recordings(request, tmp_path_factory):
    packaged = kernels.module(request.param, "dummy")
    module = tmp_path_factory.mktemp("module") / "dummy.ko"
    content = packaged.read_bytes()
    module.write_bytes(lzma.decompress(content) if packaged.suffix == ".xz" else content)
    result = guest.run(
        request.param,
        "\n".join([PRELUDE, *SCENARIOS.values()]),
        copy=[kernels.BUILD / "profile", kernels.BUILD / "workloads/split", module],
        fetch=[f"{name}.{output}" for name in SCENARIOS for output in OUTPUTS],
        cpus=POSSIBLE_CPUS,
        # Emulated interrupts are slow, and the kernel would answer by lowering the rate limit.
        append="maxcpus=2 sysctl.kernel.perf_cpu_time_max_percent=0",
        timeout=600,
    )
    assert result.status == 0, result.stderr
    outputs = {name: {} for name in SCENARIOS}
    for path, content in result.files.items():
        name, output = path.split(".")
        outputs[name][output] = content.decode()
    return {name: Recording(**found) for name, found in outputs.items()}


@pytest.mark.parametrize("function, share", [("burn_50", 50), ("burn_30", 30), ("burn_20", 20)])
def test_functions_get_their_shares(recordings, function, share):
    run = recordings["split"]
    measured = 100 * run.samples("split", function) / run.samples("split", "main")
    # The host takes a guest's CPU away at will, so the margin is wider than on real hardware.
    assert measured == pytest.approx(share, abs=8)


def test_a_command_is_counted_under_its_name(recordings):
    run = recordings["split"]
    assert run.samples("split", "main") > 0.9 * run.samples()


def test_whole_machine_has_processes_that_were_already_running(recordings):
    assert recordings["machine"].samples("split", "burn_50") > 0


def test_kernel_threads_are_named_and_have_only_kernel_frames(recordings):
    run = recordings["machine"]
    assert run.samples("kworker/.*", "cleanup_net") > 0
    for stack in run.stacks():
        if "worker_thread" in stack:
            assert stack[0].startswith("kworker/")
            assert stack[1].startswith("ret_from_fork")


def test_the_profiler_leaves_itself_out(recordings):
    for name in ("machine", "idle", "sparse"):
        assert recordings[name].samples() > 0
        assert recordings[name].samples("profile.*") == 0


def test_idle_is_hidden_by_default(recordings):
    # What remains is the little interrupt work of a quiet machine.
    assert recordings["quiet"].samples("swapper.*") < 0.1 * recordings["idle"].samples("swapper.*")


def test_idle_is_shown_for_each_cpu_on_request(recordings):
    assert recordings["idle"].samples("swapper/0", "do_idle") > 0
    assert recordings["idle"].samples("swapper/1", "do_idle") > RATE * SECONDS / 4


def test_interrupt_work_on_an_idle_cpu_is_kept(recordings):
    run = recordings["interrupts"]
    assert run.samples("swapper/1", "net_rx_action") > 0
    assert not re.search(r"^swapper.*(halt|default_idle) \d+$", run.out, re.M)


def test_every_online_cpu_is_sampled_when_some_are_offline(recordings):
    sampled = [cpu for cpu in range(POSSIBLE_CPUS) if recordings["sparse"].samples(f"on-cpu-{cpu}")]
    assert sampled == list(ONLINE_CPUS)


def test_every_sample_taken_is_reported(recordings):
    for name in ("idle", "split", "machine", "interrupts", "sparse"):
        run = recordings[name]
        assert run.samples() == json.loads(run.stats)["samples"], name


def test_the_daemon_follows_cpus_that_go_and_come(recordings):
    run = recordings["hotplug"]
    assert [cpu for cpu in range(3) if run.samples(f"on-cpu-{cpu}", "burn_50")] == [0, 1, 2]
    assert run.samples() == json.loads(run.stats)["samples"]


def test_jumps_of_the_clock_are_logged_and_cost_no_file(recordings):
    run = recordings["clock"]
    assert re.findall(r"clock jumped (\w+)", run.err) == ["forward", "back"]
    assert run.samples("split", "burn_50") > 0
    assert run.samples() == json.loads(run.stats)["samples"]


def test_a_program_written_before_the_clock_went_back_is_named(recordings):
    assert recordings["clock"].samples("from-tomorrow", "burn_50") > 0


def test_a_module_loaded_during_the_run_is_named(recordings):
    assert recordings["module"].samples(through="vfs_read") > 0
    assert recordings["module"].samples(through="dummy_get_stats64") > 0


def test_hidden_kernel_addresses_leave_user_stacks_and_one_warning(recordings):
    run = recordings["restricted"]
    assert run.samples("split", "burn_50") > 0
    assert run.samples(through="vfs_read") == 0
    (warning,) = (line for line in run.err.splitlines() if "warning" in line)
    assert "kptr_restrict" in warning


def test_a_rate_above_the_limit_is_one_clear_error(recordings):
    run = recordings["above_limit"]
    assert (int(run.status), run.out) == (1, "")
    (message,) = run.err.splitlines()
    assert "perf_event_max_sample_rate" in message
    assert str(LOWERED_RATE_LIMIT) in message


def test_a_rate_at_the_limit_is_accepted(recordings):
    assert recordings["at_limit"].samples("split") > 0
