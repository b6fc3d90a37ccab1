/*
 * A child process that runs this program in another role, with a socket to us as its stdin. It may
 * get stuck where not even SIGKILL reaches it, so nothing here waits for it without a limit.
 */
#pragma once

#include <sys/types.h>

#include "base/compiler.h"

#define MAX_PASSED_FDS 4

/* @role becomes its argv[0]. Returns 0, with errno, on failure. */
pid_t child_start(const char *role, int socket_type, int *socket);
/* Kills it. Returns the CPU time that it used, or 0 if it is stuck and will be reaped later. */
u64 child_end(pid_t pid);
u64 child_cpu_ns(pid_t pid);

/* The wait for one answer. Time in which we ourselves are stopped does not count. */
struct watchdog {
	pid_t pid;
	int socket;
	u32 limit_ms;
	u32 patience_ms; /* for a child that is stopped, */
	bool may_stall;	 /* or, with this, asleep */
	u64 waited_ns, idle_ns, cpu_ns;
};

enum watchdog_result {
	WATCHDOG_READY,
	WATCHDOG_OVERDUE,
	WATCHDOG_STOPPED,
	WATCHDOG_STALLED,
};

/* Waits until the socket has @events or is hung up. */
enum watchdog_result watchdog_wait(struct watchdog *watchdog, short events);

bool send_with_fds(int socket, const void *data, size_t size, const int *fds, size_t count);
/* The descriptor that came with the next message, or -1. @flags are those of recvmsg(). */
int receive_with_fd(int socket, void *data, size_t size, int flags);
