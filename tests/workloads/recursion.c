/*
 * recursion DEPTH SECONDS
 *
 * Burns SECONDS of CPU time in bottom(), below main() and DEPTH frames of descend().
 * Gate: before the work.
 */
#include "workload.h"

static NOINLINE void bottom(double seconds)
{
	BURN(seconds);
}

static NOINLINE void descend(long depth, double seconds)
{
	if (depth > 1)
		descend(depth - 1, seconds);
	else
		bottom(seconds);
}

int main(int argc, char **argv)
{
	require_arguments(argc, 2, "recursion DEPTH SECONDS");
	gate();
	descend((long)parse_number(argv[1]), parse_number(argv[2]));
	return 0;
}
