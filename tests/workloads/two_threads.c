/*
 * two_threads MAIN_SECONDS SECOND_SECONDS
 *
 * The main thread burns CPU time in main_work() and a second thread in second_work(). Either may
 * end before the other. Gate: when both exist, before the work.
 */
#include "workload.h"

#include <pthread.h>

static pthread_barrier_t start;

static NOINLINE void main_work(double seconds)
{
	BURN(seconds);
}

static NOINLINE void second_work(double seconds)
{
	BURN(seconds);
}

static void *second_thread(void *seconds)
{
	pthread_barrier_wait(&start);
	second_work(parse_number(seconds));
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	require_arguments(argc, 2, "two_threads MAIN_SECONDS SECOND_SECONDS");
	pthread_barrier_init(&start, NULL, 2);
	if (pthread_create(&thread, NULL, second_thread, argv[2]))
		errx(1, "cannot start a thread");
	gate();
	pthread_barrier_wait(&start);
	main_work(parse_number(argv[1]));
	pthread_exit(NULL);
}
