/*
 * many_stacks SECONDS
 *
 * Spreads SECONDS of CPU time evenly, in random order, over 16,384 stacks: main(), then 14 frames
 * that are each left() or right(), then leaf(). Gate: before the work.
 */
#include "workload.h"

#define DEPTH		      14
#define SPINS_PER_VISIT	      50000
#define VISITS_PER_CLOCK_READ 32

static void left(unsigned long path, int depth);
static void right(unsigned long path, int depth);

static NOINLINE void leaf(unsigned long path, int depth)
{
	/* Without this, gcc gives a function that calls nothing no frame. */
	__asm__ volatile("" : : "r"(__builtin_frame_address(0)), "r"(path), "r"(depth));
	SPIN(SPINS_PER_VISIT);
}

/* One call site in each function, so that one list of names is one list of addresses. */
#define DESCEND(path, depth) \
	((depth) == DEPTH ? leaf : (path)&1 ? right : left)((path) >> 1, (depth) + 1)

static NOINLINE void left(unsigned long path, int depth)
{
	DESCEND(path, depth);
}

static NOINLINE void right(unsigned long path, int depth)
{
	DESCEND(path, depth);
}

int main(int argc, char **argv)
{
	require_arguments(argc, 1, "many_stacks SECONDS");
	gate();
	double until = thread_cpu_seconds() + parse_number(argv[1]);

	while (thread_cpu_seconds() < until) {
		for (int i = 0; i < VISITS_PER_CLOCK_READ; i++) {
			unsigned long path = (unsigned long)random();

			DESCEND(path, 0);
		}
	}
	return 0;
}
