"""What needs a machine of its own: all its tasks, and changes to its CPUs, clock and modules."""

import lzma
import re

import kernels

RATE = 199
POSSIBLE_CPUS = 8
ONLINE_CPUS = (0, 1, 3, 4, 7)
TIMED = f"-F {RATE} -d 2"

SCENARIOS = {
    "quiet": f"record quiet {TIMED}",
    # Emulated, the profiler's own work takes seconds, so keep it off the CPU that should idle.
    "idle": f"launcher='taskset -c 0' record idle {TIMED} -I",
    # A kworker takes each network namespace apart, and the forks give the profiler work to do.
    "machine": f"""
        beside sh -c 'while :; do unshare -n true; done'
        beside split 60
        record machine {TIMED}
        stop
    """,
    # Packet steering makes CPU 1, which has no task to run, receive all that CPU 0 sends. Each
    # ping follows the last reply at once, so the work keeps its share of a host of any speed.
    "interrupts": """
        echo 2 >/sys/class/net/lo/queues/rx-0/rps_cpus
        beside taskset -c 0 ping -A -q -s 60000 127.0.0.1
        launcher='taskset -c 0' record interrupts -F 499 -d 2
        stop
    """,
    "sparse": f"""
        for cpu in {" ".join(map(str, ONLINE_CPUS[2:]))}; do
            echo 1 >/sys/devices/system/cpu/cpu$cpu/online
        done
        for cpu in {" ".join(map(str, ONLINE_CPUS))}; do
            cp split /tmp/on-cpu-$cpu
        done
        record sparse -F {RATE} -U -- sh -ec '
            for program in /tmp/on-cpu-*; do taskset -c ${{program##*-}} $program 0.1; done'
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
        stop_daemon hotplug
        for cpu in 2 3 4 7; do switch $cpu 0; done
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
    "module": """
        record module -e tracepoint:skb:consume_skb -- sh -ec '
            ping -c 2 127.0.0.1
            insmod dummy.ko numdummies=1
            ifconfig dummy0 192.0.2.1 up
            ping -c 1 -W 1 192.0.2.2 || true'
    """,
}


def files(suite, folder):
    packaged = kernels.module(suite.kernel, "dummy")
    content = packaged.read_bytes()
    module = folder / "dummy.ko"
    module.write_bytes(lzma.decompress(content) if packaged.suffix == ".xz" else content)
    return [module, *suite.workloads("split")]


def samples(run, root=".*", through=None):
    """Those whose root matches a pattern and, if one is given, that have a frame."""
    return run.folded.where(lambda stack: re.fullmatch(root, stack[0])
                            and (through is None or through in stack)).total


class Checks:
    cpus = POSSIBLE_CPUS

    def test_whole_machine_has_processes_that_were_already_running(self, recordings):
        assert samples(recordings["machine"], "split", "burn_50") > 0

    def test_kernel_threads_are_named_and_have_only_kernel_frames(self, recordings):
        run = recordings["machine"]
        assert samples(run, "kworker/.*", "cleanup_net") > 0
        for stack in run.folded:
            if "worker_thread" in stack:
                assert stack[0].startswith("kworker/")
                assert stack[1].startswith("ret_from_fork")

    def test_the_profiler_leaves_itself_out(self, recordings):
        for name in ("machine", "idle"):
            assert recordings[name].folded.total > 0
            assert samples(recordings[name], "profile.*") == 0

    def test_idle_is_hidden_by_default(self, recordings):
        # What remains is the little interrupt work of a quiet machine.
        hidden, shown = (samples(recordings[name], "swapper.*") for name in ("quiet", "idle"))
        assert hidden < 0.1 * shown

    def test_idle_is_shown_for_each_cpu_on_request(self, recordings):
        assert samples(recordings["idle"], "swapper/0", "do_idle") > 0
        assert samples(recordings["idle"], "swapper/1", "do_idle") > 0

    def test_interrupt_work_on_an_idle_cpu_is_kept(self, recordings):
        run = recordings["interrupts"]
        assert samples(run, "swapper/1", "net_rx_action") > 0
        assert not re.search(r"^swapper.*(halt|default_idle) \d+$", run.text("folded"), re.M)

    def test_every_online_cpu_is_sampled_when_some_are_offline(self, recordings):
        run = recordings["sparse"]
        sampled = [cpu for cpu in range(POSSIBLE_CPUS) if samples(run, f"on-cpu-{cpu}")]
        assert sampled == list(ONLINE_CPUS)

    def test_every_sample_taken_is_reported(self, recordings):
        for name in ("idle", "machine", "interrupts", "sparse"):
            run = recordings[name]
            assert run.folded.total == run.stats["samples"], name

    def test_the_daemon_follows_cpus_that_go_and_come(self, recordings):
        run = recordings["hotplug"]
        assert [cpu for cpu in range(3) if samples(run, f"on-cpu-{cpu}", "burn_50")] == [0, 1, 2]
        assert run.folded.total == run.stats["samples"]

    def test_jumps_of_the_clock_are_logged_and_cost_no_file(self, recordings):
        run = recordings["clock"]
        assert re.findall(r"clock jumped (\w+)", run.text("err")) == ["forward", "back"]
        assert samples(run, "split", "burn_50") > 0
        assert run.folded.total == run.stats["samples"]

    def test_a_program_written_before_the_clock_went_back_is_named(self, recordings):
        assert samples(recordings["clock"], "from-tomorrow", "burn_50") > 0

    def test_a_module_loaded_during_the_run_is_named(self, recordings):
        assert samples(recordings["module"], through="raw_recvmsg") > 0
        assert samples(recordings["module"], through="dummy_xmit") > 0
