/*
 * empty_tick HZ
 *
 * Runs an empty BPF program at each tick of every CPU's cpu-clock event until it is killed. No
 * profiler that samples this way can cost less.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void attach(int program, int cpu, long frequency)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 1000000000 / frequency,
	};
	int event = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0);

	if (event < 0 && errno == ENODEV) /* offline */
		return;
	if (event < 0 || ioctl(event, PERF_EVENT_IOC_SET_BPF, program))
		err(1, "cannot sample CPU %d", cpu);
}

int main(int argc, char **argv)
{
	static const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	long frequency = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	int program;

	if (frequency <= 0)
		errx(2, "usage: empty_tick HZ");
	program = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "empty_tick", "Dual BSD/GPL", return_zero,
				sizeof(return_zero) / sizeof(*return_zero), NULL);
	if (program < 0)
		err(1, "cannot load the program");
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++)
		attach(program, cpu, frequency);
	fputs("attached\n", stderr);
	return poll(NULL, 0, -1);
}
