/*
 * stopwatch FILE COMMAND [ARG...]
 *
 * Runs a command and, if it succeeds, writes to FILE when it began and ended by CLOCK_MONOTONIC and
 * the CPU time that it took, in seconds. The command stays out of our parent's resource usage, so
 * that a profiler that starts us can be measured from outside.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void time_command(const char *path, char **command)
{
	double began = now(), ended;
	pid_t pid = fork();
	struct rusage usage;
	FILE *file;
	int status;

	if (pid < 0 || (!pid && execvp(command[0], command)))
		err(1, "cannot start %s", command[0]);
	if (wait4(pid, &status, 0, &usage) < 0 || status)
		errx(1, "%s failed", command[0]);
	ended = now();
	file = fopen(path, "w");
	if (!file)
		err(1, "%s", path);
	fprintf(file, "%f %f %f\n", began, ended,
		seconds(usage.ru_utime) + seconds(usage.ru_stime));
	if (fclose(file))
		err(1, "%s", path);
}

int main(int argc, char **argv)
{
	pid_t pid;

	if (argc < 3)
		errx(2, "usage: stopwatch FILE COMMAND [ARG...]");
	/* The kernel adds up the usage of only those children that it does not reap by itself. */
	signal(SIGCHLD, SIG_IGN);
	pid = fork();
	if (pid < 0)
		err(1, "fork");
	if (pid) {
		wait(NULL);
		return access(argv[1], F_OK) ? 1 : 0;
	}
	signal(SIGCHLD, SIG_DFL);
	time_command(argv[1], argv + 2);
	return 0;
}
