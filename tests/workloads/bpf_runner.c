/*
 * bpf_runner keep|unload SECONDS NAME...
 *
 * For each NAME, loads a BPF program of that name and runs it for SECONDS of CPU time. It keeps
 * them until it exits, or unloads each and gives the kernel time to free it.
 * The programs are attached to nothing. Gate: between each loading and its work.
 */
#include "workload.h"

#include <linux/bpf.h>
#include <string.h>
#include <sys/syscall.h>

#define MULTIPLICATIONS 2000

static int load(const char *name)
{
	static struct bpf_insn code[MULTIPLICATIONS + 2];
	union bpf_attr program = {
		.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
		.insn_cnt = MULTIPLICATIONS + 2,
		.insns = (unsigned long)code,
		.license = (unsigned long)"",
	};
	int fd;

	code[0] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV, .imm = 1 };
	for (int i = 1; i <= MULTIPLICATIONS; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL, .imm = 12345 };
	code[MULTIPLICATIONS + 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	snprintf(program.prog_name, sizeof(program.prog_name), "%s", name);
	fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof(program));
	if (fd < 0)
		err(1, "cannot load %s", name);
	return fd;
}

static NOINLINE void run(int fd, double seconds)
{
	static const char packet[64];

	for (double until = thread_cpu_seconds() + seconds; thread_cpu_seconds() < until;) {
		union bpf_attr test = { .test = { .prog_fd = fd,
						  .data_in = (unsigned long)packet,
						  .data_size_in = sizeof(packet),
						  .repeat = 1000 } };

		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &test, sizeof(test.test)))
			err(1, "cannot run the program");
	}
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "usage: bpf_runner keep|unload SECONDS NAME...");
	for (int i = 3; i < argc; i++) {
		int fd = load(argv[i]);

		gate();
		run(fd, parse_number(argv[2]));
		if (!strcmp(argv[1], "unload")) {
			close(fd);
			usleep(200000);
		}
	}
	return 0;
}
