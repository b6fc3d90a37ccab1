/*
 * as_pid PID PROGRAM [ARG...]
 *
 * Runs PROGRAM as a child with that pid, which must be free, and fails if it does. The pid is asked
 * for in the fork itself: one that is set up through ns_last_pid goes to whichever task comes
 * first.
 */
#include "workload.h"

#include <linux/sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
	pid_t pid;
	struct clone_args args = {
		.exit_signal = SIGCHLD,
		.set_tid = (unsigned long)&pid,
		.set_tid_size = 1,
	};
	long child;
	int status;

	if (argc < 3)
		errx(2, "usage: as_pid PID PROGRAM [ARG...]");
	pid = (pid_t)parse_number(argv[1]);
	child = syscall(SYS_clone3, &args, sizeof(args));
	if (child < 0)
		err(1, "cannot fork as pid %d", pid);
	if (!child) {
		execv(argv[2], argv + 2);
		err(1, "%s", argv[2]);
	}
	if (waitpid(pid, &status, 0) != pid)
		err(1, "no child with pid %d", pid);
	return status != 0;
}
