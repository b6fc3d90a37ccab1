/*
 * renamed SECONDS NAME...
 *
 * A second thread takes each NAME in turn and burns SECONDS of CPU time under it, always on the
 * same stack, which ends in work(). Gate: before the work.
 */
#include "workload.h"

#include <pthread.h>
#include <sys/prctl.h>

static NOINLINE void work(double seconds)
{
	BURN(seconds);
}

static void *work_under_each_name(void *arguments)
{
	char **argv = arguments;

	for (char **name = argv + 2; *name; name++) {
		if (prctl(PR_SET_NAME, *name))
			err(1, "prctl");
		work(parse_number(argv[1]));
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 3)
		errx(2, "usage: renamed SECONDS NAME...");
	gate();
	if (pthread_create(&thread, NULL, work_under_each_name, argv))
		errx(1, "cannot start a thread");
	pthread_join(thread, NULL);
	return 0;
}
