#include "files/child.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/task.h"

#define GLANCE_MS 50  /* between looks at a child that has not answered */
#define DYING_MS  100 /* that a killed child is waited for */

union fd_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(MAX_PASSED_FDS * sizeof(int))];
};

static int spawn_self(pid_t *pid, const char *role, int socket)
{
	char *arguments[] = { (char *)role, NULL }, *environment[] = { NULL };
	posix_spawn_file_actions_t actions;
	int code;

	posix_spawn_file_actions_init(&actions);
	code = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
	code = code ?: posix_spawn_file_actions_addclosefrom_np(&actions, STDIN_FILENO + 1);
	code = code ?: posix_spawn(pid, "/proc/self/exe", &actions, NULL, arguments, environment);
	posix_spawn_file_actions_destroy(&actions);
	return code;
}

pid_t child_start(const char *role, int socket_type, int *socket)
{
	int sockets[2], code;
	pid_t pid = 0;

	if (socketpair(AF_UNIX, socket_type | SOCK_CLOEXEC, 0, sockets))
		return 0;
	code = spawn_self(&pid, role, sockets[1]);
	close(sockets[1]);
	if (code)
		close_fd(&sockets[0]);
	*socket = sockets[0];
	errno = code;
	return code ? 0 : pid;
}

static void *reap(void *pid)
{
	waitpid((pid_t)(intptr_t)pid, NULL, 0);
	return NULL;
}

u64 child_end(pid_t pid)
{
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	struct rusage usage;
	pthread_t reaper;

	kill(pid, SIGKILL);
	poll(&(struct pollfd){ pidfd, POLLIN }, 1, DYING_MS);
	if (wait4(pid, NULL, WNOHANG, &usage) > 0)
		return rusage_cpu_ns(&usage);
	if (!pthread_create(&reaper, NULL, reap, (void *)(intptr_t)pid))
		pthread_detach(reaper);
	return 0;
}

u64 child_cpu_ns(pid_t pid)
{
	clockid_t clock;

	return clock_getcpuclockid(pid, &clock) ? 0 : clock_ns(clock);
}

enum watchdog_result watchdog_wait(struct watchdog *watchdog, short events)
{
	while (watchdog->waited_ns < watchdog->limit_ms * NS_PER_MS) {
		u64 before = monotonic_ns(), cpu_ns = watchdog->cpu_ns;
		int ready = poll(&(struct pollfd){ watchdog->socket, events }, 1, GLANCE_MS);
		u64 elapsed = monotonic_ns() - before;
		struct task_status child = { 0 };

		elapsed = MIN(elapsed, 2 * GLANCE_MS * NS_PER_MS);
		watchdog->waited_ns += elapsed;
		if (ready > 0)
			return WATCHDOG_READY;
		/* One that reads slowly uses some CPU time, and one that is starved is runnable. */
		task_status_read(watchdog->pid, &child);
		watchdog->cpu_ns = child_cpu_ns(watchdog->pid);
		if (watchdog->cpu_ns != cpu_ns || child.state == 'R' ||
		    (child.state != 'T' && !watchdog->may_stall))
			watchdog->idle_ns = 0;
		else if ((watchdog->idle_ns += elapsed) >= watchdog->patience_ms * NS_PER_MS)
			return child.state == 'T' ? WATCHDOG_STOPPED : WATCHDOG_STALLED;
	}
	return WATCHDOG_OVERDUE;
}

bool send_with_fds(int socket, const void *data, size_t size, const int *fds, size_t count)
{
	union fd_message control = { .header = { .cmsg_len = CMSG_LEN(count * sizeof(int)),
						 .cmsg_level = SOL_SOCKET,
						 .cmsg_type = SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ (void *)data, size },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_SPACE(count * sizeof(int)) };

	memcpy(control.bytes + CMSG_LEN(0), fds, count * sizeof(int));
	return sendmsg(socket, &message, MSG_NOSIGNAL) == (ssize_t)size;
}

int receive_with_fd(int socket, void *data, size_t size, int flags)
{
	union fd_message control;
	struct msghdr message = { .msg_iov = &(struct iovec){ data, size },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(int)) };
	int fd = -1;

	if (recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC) > 0 &&
	    message.msg_controllen >= CMSG_LEN(sizeof(int)))
		memcpy(&fd, control.bytes + CMSG_LEN(0), sizeof(fd));
	return fd;
}
