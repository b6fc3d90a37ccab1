/*
 * many_threads THREADS SECONDS
 *
 * Starts THREADS threads that sleep, then burns SECONDS of CPU time in busy() on the main thread.
 * Gate: when all threads exist, before the work.
 */
#include "workload.h"

#include <pthread.h>
#include <string.h>

#define STACK_BYTES 65536

static void *idle(void *unused)
{
	pause();
	return unused;
}

static NOINLINE void busy(double seconds)
{
	BURN(seconds);
}

int main(int argc, char **argv)
{
	require_arguments(argc, 2, "many_threads THREADS SECONDS");
	long count = (long)parse_number(argv[1]);
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	for (long i = 0; i < count; i++) {
		pthread_t thread;
		int error = pthread_create(&thread, &attributes, idle, NULL);

		if (error)
			errx(1, "thread %ld: %s", i, strerror(error));
	}
	gate();
	busy(parse_number(argv[2]));
	return 0;
}
