/*
 * table_cost FILE [thorough]
 *
 * Builds FILE's unwind table as a worker does. Prints the nanoseconds taken, its rows and its
 * bytes.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "unwind_row.h"
#include "worker/unwind_table.h"

int main(int argc, char **argv)
{
	int fds[REQUEST_FILES] = { [FILE_DEBUG] = -1, [FILE_SHARED_DEBUG] = -1 };
	struct elf_set set;
	byte_vec flat = { 0 };
	u64 start, elapsed, bytes;

	if (argc < 2 || argc > 3)
		errx(2, "usage: table_cost FILE [thorough]");
	fds[FILE_MAIN] = open(argv[1], O_RDONLY);
	if (fds[FILE_MAIN] < 0)
		err(1, "%s", argv[1]);

	elf_version(EV_CURRENT);
	start = monotonic_ns();
	if (elf_set_init(&set, fds))
		errx(1, "%s: not an ELF file", argv[1]);
	(argc == 3 ? build_thorough_table : build_unwind_table)(&set, &(struct outlet){ &flat });
	elapsed = monotonic_ns() - start;

	bytes = flat.len;
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", elapsed, bytes / sizeof(struct unwind_row),
	       bytes);
	vec_deinit(&flat);
	elf_set_deinit(&set);
	return 0;
}
