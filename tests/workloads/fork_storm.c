/*
 * fork_storm DEPTH ROUNDS
 *
 * In each round, every process forks DEPTH times over, which makes 2^DEPTH. Each burns a little
 * CPU time in work() and waits for its children.
 */
#include "workload.h"

#include <stdbool.h>
#include <sys/wait.h>

#define MAX_DEPTH 12
#define SECONDS	  0.0002

static NOINLINE void work(void)
{
	BURN(SECONDS);
}

static NOINLINE void storm(int depth)
{
	bool is_child = false;

	while (depth--) {
		pid_t child = fork();

		if (child < 0)
			err(1, "fork");
		is_child |= !child;
	}
	work();
	while (wait(NULL) > 0)
		continue;
	if (is_child)
		_exit(0);
}

int main(int argc, char **argv)
{
	require_arguments(argc, 2, "fork_storm DEPTH ROUNDS");
	if (parse_number(argv[1]) > MAX_DEPTH)
		errx(2, "DEPTH is at most %d", MAX_DEPTH);
	for (long rounds = (long)parse_number(argv[2]); rounds > 0; rounds--)
		storm((int)parse_number(argv[1]));
	return 0;
}
