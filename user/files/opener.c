#include "files/opener.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/io.h"
#include "files/child.h"

/* A request that keeps moving may take this many times the patience. */
#define LIMIT_IN_PATIENCES 10
/* The kernel gives up with EAGAIN if anything is renamed while it resolves "..". */
#define RESOLVE_ATTEMPTS 8

struct open_request {
	enum {
		OPENER_RESOLVE,
		OPENER_OPEN,
		OPENER_COPY
	} type;
	bool wants_crc;
	u64 limit;
	char path[PATH_MAX];
};

/* Followed, unless it failed, by a message with the descriptor. */
struct open_reply {
	int error_number;
	struct file_facts facts;
};

static int resolve(int root_fd, const char *path, struct stat *status)
{
	AUTO_CLOSE int fd = resolve_in_root(root_fd, path, 0);

	for (int attempt = 1; fd < 0 && errno == EAGAIN && attempt < RESOLVE_ATTEMPTS; attempt++)
		fd = resolve_in_root(root_fd, path, 0);
	/* This also refreshes what peek_status() will see. */
	return fd < 0 || fstat(fd, status) ? -1 : take_fd(&fd);
}

static int open_with_facts(int path_fd, bool wants_crc, struct file_facts *facts)
{
	AUTO_CLOSE int fd = reopen_for_reading(path_fd);

	return file_facts_read(fd, wants_crc, facts) ? take_fd(&fd) : -1;
}

static int copy(int path_fd, u64 limit)
{
	AUTO_CLOSE int from = reopen_for_reading(path_fd);
	AUTO_CLOSE int to = from < 0 ? -1 : memfd_create("copy", MFD_CLOEXEC);
	u8 block[64 * KIB];
	ssize_t got = 0;

	while (to >= 0 && limit && (got = read(from, block, MIN(limit, sizeof(block)))) > 0) {
		if (!write_all(to, block, (size_t)got))
			return -1;
		limit -= (u64)got;
	}
	return got < 0 ? -1 : take_fd(&to);
}

int opener_main(void)
{
	struct open_request request = { 0 };
	struct open_reply reply = { 0 };
	int given, fd;

	prctl(PR_SET_NAME, OPENER_NAME);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	given = receive_with_fd(STDIN_FILENO, &request, sizeof(request), 0);
	if (request.type == OPENER_RESOLVE)
		fd = resolve(given, request.path, &reply.facts.status);
	else if (request.type == OPENER_OPEN)
		fd = open_with_facts(given, request.wants_crc, &reply.facts);
	else
		fd = copy(given, request.limit);
	reply.error_number = fd < 0 ? errno : 0;
	if (write_all(STDIN_FILENO, &reply, sizeof(reply)) && fd >= 0)
		send_with_fds(STDIN_FILENO, "", 1, &fd, 1);
	/* Before the socket closes, so that a stall here is noticed too. */
	close_fd(&fd);
	return 0;
}

static int fail(int error_number)
{
	errno = error_number;
	return -1;
}

/* Returns the socket, with the descriptor still in flight in it. */
static int run_opener(struct route route, u64 place, const struct open_request *request,
		      struct file_facts *facts)
{
	struct watchdog watchdog = { .limit_ms = LIMIT_IN_PATIENCES * route.patience_ms,
				     .patience_ms = route.patience_ms,
				     .may_stall = true };
	enum watchdog_result result = WATCHDOG_STOPPED;
	AUTO_CLOSE int socket = -1;
	struct open_reply reply;

	if (stalls_has(route.stalls, place, route.patience_ms))
		return fail(ETIMEDOUT);
	watchdog.pid = child_start(OPENER_NAME, SOCK_SEQPACKET, &socket);
	if (!watchdog.pid)
		return -1;
	watchdog.socket = socket;
	if (send_with_fds(socket, request, sizeof(*request), &route.fd, route.fd >= 0))
		result = watchdog_wait(&watchdog, 0);
	child_end(watchdog.pid);
	if (result == WATCHDOG_STALLED || result == WATCHDOG_OVERDUE) {
		stalls_add(route.stalls, place, route.patience_ms, route.path);
		return fail(ETIMEDOUT);
	}
	if (result != WATCHDOG_READY ||
	    recv(socket, &reply, sizeof(reply), MSG_DONTWAIT) != sizeof(reply))
		return fail(ECANCELED);
	stalls_remove(route.stalls, place);
	if (facts)
		*facts = reply.facts;
	return reply.error_number ? fail(reply.error_number) : take_fd(&socket);
}

int receive_if_in_flight(int fd)
{
	char byte;
	/* Peeking leaves it in flight for the next request. */
	int received = receive_with_fd(fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT);

	if (received < 0 && errno == ENOTSOCK)
		return fd;
	close_fd(&fd);
	return received;
}

int opener_resolve(struct route route, u64 place)
{
	struct open_request request = { OPENER_RESOLVE };
	int socket;

	if ((size_t)snprintf(request.path, PATH_MAX, "%s", route.path) >= PATH_MAX)
		return fail(ENAMETOOLONG);
	socket = run_opener(route, place, &request, NULL);
	return socket < 0 ? -1 : receive_if_in_flight(socket);
}

int opener_open(struct route route, bool wants_crc, struct file_facts *facts)
{
	if (!peek_status(route.fd, &facts->status))
		return -1;
	if (!is_remote(facts->status.st_dev))
		return open_with_facts(route.fd, wants_crc, facts);
	return run_opener(route, facts->status.st_dev,
			  &(struct open_request){ OPENER_OPEN, wants_crc }, facts);
}

int opener_open_or_copy(struct route route, u64 limit)
{
	struct stat status;
	int socket;

	if (!peek_status(route.fd, &status))
		return -1;
	if (!is_remote(status.st_dev))
		return reopen_for_reading(route.fd);
	socket = run_opener(route, status.st_dev,
			    &(struct open_request){ OPENER_COPY, .limit = limit }, NULL);
	return socket < 0 ? -1 : receive_if_in_flight(socket);
}
