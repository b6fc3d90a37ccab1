/*
 * remap COUNT
 *
 * Maps a page of its own program as executable COUNT times. Each time, perf writes a record of
 * more than 64 bytes. Gate: before the work.
 */
#include "workload.h"

#include <fcntl.h>
#include <sys/mman.h>

int main(int argc, char **argv)
{
	require_arguments(argc, 1, "remap COUNT");
	int program = open("/proc/self/exe", O_RDONLY);

	gate();
	for (long left = (long)parse_number(argv[1]); left > 0; left--) {
		void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, program, 0);

		if (page == MAP_FAILED)
			err(1, "mmap");
		munmap(page, 1);
	}
	return 0;
}
