/*
 * churn FORKS THREADS
 *
 * Starts FORKS processes and then THREADS threads, which all end at once. Only a few exist at a
 * time. Gates: before the work, and after it.
 */
#include "workload.h"

#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

/* Waiting for each task by itself would cost two context switches a task. */
#define BATCH	    16
#define STACK_BYTES 65536

static void *do_nothing(void *unused)
{
	return unused;
}

static NOINLINE void churn_processes(long count)
{
	for (long i = 0; i < count; i++) {
		pid_t child = fork();

		if (child < 0)
			err(1, "fork");
		if (child == 0)
			_exit(0);
	}
	for (long i = 0; i < count; i++)
		wait(NULL);
}

static NOINLINE void churn_threads(long count)
{
	pthread_t threads[BATCH];
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	for (long i = 0; i < count; i++) {
		int error = pthread_create(&threads[i], &attributes, do_nothing, NULL);

		if (error)
			errx(1, "pthread_create: %s", strerror(error));
	}
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	pthread_attr_destroy(&attributes);
}

int main(int argc, char **argv)
{
	require_arguments(argc, 2, "churn FORKS THREADS");
	gate();
	for (long left = (long)parse_number(argv[1]); left > 0; left -= BATCH)
		churn_processes(left < BATCH ? left : BATCH);
	for (long left = (long)parse_number(argv[2]); left > 0; left -= BATCH)
		churn_threads(left < BATCH ? left : BATCH);
	gate();
	return 0;
}
