/*
 * user_kernel SECONDS
 *
 * Burns half of SECONDS of CPU time in in_user(), and half in the kernel, reading /dev/zero from
 * in_kernel(). Gate: before the work.
 */
#include "workload.h"

#include <fcntl.h>

static NOINLINE void in_user(double seconds)
{
	BURN(seconds);
}

static NOINLINE void in_kernel(double seconds)
{
	static char buffer[4 << 20];
	double until = thread_cpu_seconds() + seconds;
	int zero = open("/dev/zero", O_RDONLY);

	while (thread_cpu_seconds() < until) {
		if (read(zero, buffer, sizeof(buffer)) < 0)
			err(1, "/dev/zero");
	}
	close(zero);
}

int main(int argc, char **argv)
{
	require_arguments(argc, 1, "user_kernel SECONDS");
	double seconds = parse_number(argv[1]);

	gate();
	in_user(seconds / 2);
	in_kernel(seconds / 2);
	return 0;
}
