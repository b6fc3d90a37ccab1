/*
 * refault COUNT
 *
 * Takes COUNT page faults in touch(), all on one page. Gates: before the work, and after it.
 */
#include "workload.h"

#include <sys/mman.h>

static NOINLINE void touch(volatile char *page)
{
	*page = 1;
}

int main(int argc, char **argv)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require_arguments(argc, 1, "refault COUNT");
	if (page == MAP_FAILED)
		err(1, "mmap");
	gate();
	for (long left = (long)parse_number(argv[1]); left > 0; left--) {
		touch(page);
		if (madvise(page, 1, MADV_DONTNEED))
			err(1, "madvise");
	}
	gate();
	return 0;
}
