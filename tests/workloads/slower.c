/*
 * slower SECONDS FACTOR
 *
 * Burns SECONDS of CPU time: 50% in steady_50(), 30% in steady_30() and 20% in suspect(), except
 * that suspect() takes FACTOR times as long.
 */
#include "workload.h"

#define ROUND_SECONDS 0.1

static NOINLINE void steady_50(double seconds)
{
	BURN(seconds);
}

static NOINLINE void steady_30(double seconds)
{
	BURN(seconds);
}

static NOINLINE void suspect(double seconds)
{
	BURN(seconds);
}

int main(int argc, char **argv)
{
	require_arguments(argc, 2, "slower SECONDS FACTOR");
	long rounds = (long)(parse_number(argv[1]) / ROUND_SECONDS);
	double factor = parse_number(argv[2]);

	for (long i = 0; i < rounds; i++) {
		steady_50(ROUND_SECONDS * 0.5);
		steady_30(ROUND_SECONDS * 0.3);
		suspect(ROUND_SECONDS * 0.2 * factor);
	}
	return 0;
}
