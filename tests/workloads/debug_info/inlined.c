/*
 * inlined SECONDS
 *
 * Spins in inner(), which is inlined into middle(), which is inlined into outer(). Tests find
 * each line by the comment on it.
 */
#include "../workload.h"

#define INLINE static inline __attribute__((always_inline))

INLINE void inner(void)
{
	SPIN(SPINS_PER_CLOCK_READ); /* in inner */
}

INLINE void middle(void)
{
	inner(); /* in middle */
}

static NOINLINE void outer(double seconds)
{
	while (thread_cpu_seconds() < seconds)
		middle(); /* in outer */
}

int main(int argc, char **argv)
{
	require_arguments(argc, 1, "inlined SECONDS");
	outer(parse_number(argv[1])); /* in main */
	return 0;
}
