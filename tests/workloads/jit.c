/*
 * jit SECONDS ROUNDS
 *
 * In round N, burns SECONDS of CPU time in generated code at 0x10000000 + N * 0x100. Writing a
 * perf map is left to the caller. Gates: before each round, and before the exit.
 * Built with -DSHARED_VIEW, it writes the code to a file, and runs it from a read-only view.
 */
#include "workload.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#define CODE_START    0x10000000UL
#define FUNCTION_SIZE 0x100UL

/* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const unsigned char count_down[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
					    0xcf, 0x75, 0xfb, 0x5d, 0xc3 };

#ifdef SHARED_VIEW
static void share_read_only(void *code, size_t size)
{
	int writable = memfd_create("code", 0);
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", writable);
	if (write(writable, code, size) < 0 ||
	    mmap(code, size, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED, open(path, O_RDONLY),
		 0) != code)
		err(1, "cannot share the code");
}
#endif

int main(int argc, char **argv)
{
	require_arguments(argc, 2, "jit SECONDS ROUNDS");
	double seconds = parse_number(argv[1]);
	size_t rounds = (size_t)parse_number(argv[2]);
	char *code =
		mmap((void *)CODE_START, rounds * FUNCTION_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (code == MAP_FAILED)
		err(1, "mmap");
	for (; rounds; rounds--, code += FUNCTION_SIZE) {
		memcpy(code, count_down, sizeof(count_down));
#ifdef SHARED_VIEW
		share_read_only(code, FUNCTION_SIZE);
#endif
		gate();
		for (double until = thread_cpu_seconds() + seconds; thread_cpu_seconds() < until;)
			((void (*)(long))code)(SPINS_PER_CLOCK_READ);
	}
	gate();
	return 0;
}
