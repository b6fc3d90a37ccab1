"""What could lock a kernel up. A guest that does so gives no result, which fails every test."""

ROUNDS, THREADS = 2, 100
PRESSED = f"--comm pressed -- taskset -c 1 low_memory {ROUNDS} {THREADS}"
PROBE = "uprobe:low_memory:first_work"
WAKE_UP = "tracepoint:irq_vectors:irq_work_exit"

SCENARIOS = {
    # Until there are unwind tables, each sample wants to wake the reader, with this interrupt.
    "echo": f"record echo --no-cache -e cpu-clock -e {WAKE_UP} --metric {WAKE_UP} -- spin 0.3",
    # kswapd is to need the run queue of the threads that wake it, and no small zone to stand in.
    "pressed_waits": f"""
        taskset -p 2 $(pidof kswapd0) >/dev/null
        echo 1 1 1 >/proc/sys/vm/lowmem_reserve_ratio
        echo never >/sys/kernel/mm/transparent_hugepage/enabled
        launcher='taskset -c 0' record pressed_waits --off-cpu --by tid {PRESSED}
    """,
    "pressed_events": f"""
        record pressed_events -e {PROBE} --wall --wakers -e page-faults -e context-switches \
            -e tracepoint:kmem:kmalloc -e tracepoint:lock:contention_begin \
            --events /dev/null --metric {PROBE} {PRESSED}
    """,
    "pressed_machine": f"""
        start_daemon pressed_machine
        low_memory {ROUNDS} {THREADS}
        stop_daemon pressed_machine
        grep pgsteal_kswapd /proc/vmstat >pressed_machine.out
    """,
    "complaints": """
        dmesg | grep -A 40 -E 'WARNING: CPU|BUG: (scheduling|unable)' >complaints.out || true
    """,
}


def files(suite, _folder):
    return suite.workloads("spin", "low_memory")


class Checks:
    def test_waking_the_reader_sets_off_no_storm_of_interrupts(self, recordings):
        run = recordings["echo"]
        interrupts = run.folded.total
        ticks = run.stats["samples"] - interrupts
        # A tick may wake the reader, and refill the stock of each of two maps.
        assert 0 < interrupts <= 3 * ticks

    def test_the_kernel_was_short_of_memory(self, recordings):
        assert int(recordings["pressed_machine"].text("out").split()[1]) > 0

    def test_every_threads_first_wait_is_timed_while_memory_is_short(self, recordings):
        run = recordings["pressed_waits"]
        waited = len(run.folded.through("first_wait").roots)
        assert waited >= ROUNDS * (THREADS - 1), (waited, run.stats)
        assert run.stats["lost"] == 0

    def test_every_call_is_counted_while_memory_is_short(self, recordings):
        assert recordings["pressed_events"].folded.total == ROUNDS * THREADS

    def test_the_daemon_reports_every_sample_while_memory_is_short(self, recordings):
        run = recordings["pressed_machine"]
        assert run.folded.through("play").total > 0
        assert run.folded.total == run.stats["samples"]

    def test_the_kernel_has_not_complained_of_any_run(self, recordings):
        assert recordings["complaints"].text("out") == ""
