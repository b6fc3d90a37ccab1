#include "worker/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/io.h"
#include "tables/request.h"

#define NOBODY 65534

static const int allowed_calls[] = {
	SCMP_SYS(recvmsg),   SCMP_SYS(recvfrom),   SCMP_SYS(write),	 SCMP_SYS(pread64),
	SCMP_SYS(close),     SCMP_SYS(fstat),	   SCMP_SYS(newfstatat), SCMP_SYS(fcntl),
	SCMP_SYS(mmap),	     SCMP_SYS(mremap),	   SCMP_SYS(munmap),	 SCMP_SYS(madvise),
	SCMP_SYS(brk),	     SCMP_SYS(getrlimit),  SCMP_SYS(setrlimit),	 SCMP_SYS(futex),
	SCMP_SYS(setitimer), SCMP_SYS(exit_group),
};

/* Other calls fail rather than kill: libdw looks for more files by itself, and does without. */
static bool filter_calls(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EACCES));
	int failure = !filter || seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, true);

	for (size_t i = 0; !failure && i < ARRAY_SIZE(allowed_calls); i++)
		failure = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_calls[i], 0);
	if (!failure) {
		int status = seccomp_load(filter);

		failure = status && status != -EINVAL; /* a kernel built without seccomp */
	}
	seccomp_release(filter);
	return !failure;
}

static bool drop_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	/* Without CAP_SETUID we stay who we are, and the filter does the work. */
	if (!geteuid() && !setgroups(0, NULL) && !setgid(NOBODY) && setuid(NOBODY) &&
	    errno != EPERM)
		return false;
	return !syscall(SYS_capset, &header, none) && !prctl(PR_SET_DUMPABLE, 0) &&
	       !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

/* If memory runs out, a worker costs one file's names. Any other victim costs more. */
static void volunteer_for_oom_killer(void)
{
	AUTO_CLOSE int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	write_all(fd, "1000", strlen("1000"));
}

bool sandbox_enter(u64 most_data)
{
	struct rlimit memory;
	sigset_t alarm_only;

	prctl(PR_SET_NAME, WORKER_NAME);
	/* Ctrl-C reaches the whole process group, and the profile still needs its names. */
	signal(SIGINT, SIG_IGN);
	signal(SIGALRM, SIG_DFL);
	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);

	volunteer_for_oom_killer();
	getrlimit(RLIMIT_DATA, &memory);
	memory.rlim_cur = memory.rlim_max = MIN(memory.rlim_cur, most_data);
	return !setrlimit(RLIMIT_DATA, &memory) && drop_privileges() && filter_calls();
}

/* The C library would use prlimit(), which can reach other processes. */
void sandbox_limit_memory(u64 size)
{
	struct rlimit memory = { 0 };

	syscall(SYS_getrlimit, RLIMIT_DATA, &memory);
	memory.rlim_cur = MIN(size, memory.rlim_max);
	syscall(SYS_setrlimit, RLIMIT_DATA, &memory);
}

/* Not every architecture has a system call for alarm(). */
static void set_deadline(time_t seconds)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_sec = seconds }, NULL);
}

void sandbox_renew_deadline(void)
{
	set_deadline(REQUEST_DEADLINE_S + 1);
}

void sandbox_cancel_deadline(void)
{
	set_deadline(0);
}
