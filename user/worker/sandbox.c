#include "worker/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"
#include "tables/request.h"

#define NOBODY 65534

#define LOAD(member)   BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(name)    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), RETURN(SECCOMP_RET_ALLOW)

/* Other calls fail rather than kill: libdw looks for more files by itself, and does without. */
static const struct sock_filter allowed_calls[] = {
	LOAD(arch),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
	RETURN(SECCOMP_RET_KILL_PROCESS),
	LOAD(nr),
	ALLOW(recvmsg),
	ALLOW(recvfrom),
	ALLOW(write),
	ALLOW(pread64),
	ALLOW(close),
	ALLOW(fstat),
	ALLOW(newfstatat),
	ALLOW(fcntl),
	ALLOW(mmap),
	ALLOW(mremap),
	ALLOW(munmap),
	ALLOW(madvise),
	ALLOW(brk),
	ALLOW(getrlimit),
	ALLOW(setrlimit),
	ALLOW(futex),
	ALLOW(alarm),
	ALLOW(exit_group),
	RETURN(SECCOMP_RET_ERRNO | EACCES),
};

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

bool sandbox_enter(void)
{
	struct sock_fprog filter = { ARRAY_SIZE(allowed_calls), (void *)allowed_calls };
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
	memory.rlim_cur = memory.rlim_max = MIN(memory.rlim_cur, MOST_WORKER_MEMORY);
	return !setrlimit(RLIMIT_DATA, &memory) && drop_privileges() &&
	       /* EINVAL: a kernel built without seccomp */
	       (!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) || errno == EINVAL);
}

/* The C library would use prlimit(), which can reach other processes. */
void sandbox_limit_memory(u64 size)
{
	struct rlimit memory = { 0 };

	syscall(SYS_getrlimit, RLIMIT_DATA, &memory);
	memory.rlim_cur = MIN(size, memory.rlim_max);
	syscall(SYS_setrlimit, RLIMIT_DATA, &memory);
}

void sandbox_renew_deadline(void)
{
	alarm(REQUEST_DEADLINE_S + 1);
}

void sandbox_cancel_deadline(void)
{
	alarm(0);
}
