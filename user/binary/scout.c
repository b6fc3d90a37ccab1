#include "binary/scout.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/io.h"
#include "binary/child.h"

/* An errand that keeps moving may take this many times the patience. */
#define LIMIT_IN_PATIENCES 10
/* The kernel gives up with EAGAIN if anything is renamed while it resolves "..". */
#define RESOLVE_ATTEMPTS 8

struct errand {
	enum {
		ERRAND_RESOLVE,
		ERRAND_OPEN,
		ERRAND_COPY
	} type;
	bool wants_crc;
	u64 limit;
	char path[PATH_MAX];
};

/* Followed, unless it failed, by a message with the descriptor. */
struct report {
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

int scout_main(void)
{
	struct errand errand = { 0 };
	struct report report = { 0 };
	int given, fd;

	prctl(PR_SET_NAME, SCOUT_NAME);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	given = receive_with_fd(STDIN_FILENO, &errand, sizeof(errand), 0);
	if (errand.type == ERRAND_RESOLVE)
		fd = resolve(given, errand.path, &report.facts.status);
	else if (errand.type == ERRAND_OPEN)
		fd = open_with_facts(given, errand.wants_crc, &report.facts);
	else
		fd = copy(given, errand.limit);
	report.error_number = fd < 0 ? errno : 0;
	if (write_all(STDIN_FILENO, &report, sizeof(report)) && fd >= 0)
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

/* Returns the socket, with the descriptor still parked in it. */
static int send_scout(struct route route, u64 place, const struct errand *errand,
		      struct file_facts *facts)
{
	struct vigil vigil = { .limit_ms = LIMIT_IN_PATIENCES * route.patience_ms,
			       .patience_ms = route.patience_ms,
			       .may_stall = true };
	enum vigil_result result = VIGIL_STOPPED;
	AUTO_CLOSE int socket = -1;
	struct report report;

	if (stalls_has(route.stalls, place, route.patience_ms))
		return fail(ETIMEDOUT);
	vigil.pid = child_start(SCOUT_NAME, SOCK_SEQPACKET, &socket);
	if (!vigil.pid)
		return -1;
	vigil.socket = socket;
	if (send_with_fds(socket, errand, sizeof(*errand), &route.fd, route.fd >= 0))
		result = vigil_wait(&vigil, 0);
	child_end(vigil.pid);
	if (result == VIGIL_STALLED || result == VIGIL_OVERDUE) {
		stalls_add(route.stalls, place, route.patience_ms, route.path);
		return fail(ETIMEDOUT);
	}
	if (result != VIGIL_READY ||
	    recv(socket, &report, sizeof(report), MSG_DONTWAIT) != sizeof(report))
		return fail(ECANCELED);
	stalls_remove(route.stalls, place);
	if (facts)
		*facts = report.facts;
	return report.error_number ? fail(report.error_number) : take_fd(&socket);
}

int unpark(int fd)
{
	char byte;
	/* Peeking leaves it parked for the next request. */
	int parked = receive_with_fd(fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT);

	if (parked < 0 && errno == ENOTSOCK)
		return fd;
	close_fd(&fd);
	return parked;
}

int scout_resolve(struct route route, u64 place)
{
	struct errand errand = { ERRAND_RESOLVE };
	int socket;

	if ((size_t)snprintf(errand.path, PATH_MAX, "%s", route.path) >= PATH_MAX)
		return fail(ENAMETOOLONG);
	socket = send_scout(route, place, &errand, NULL);
	return socket < 0 ? -1 : unpark(socket);
}

int scout_open(struct route route, bool wants_crc, struct file_facts *facts)
{
	if (!peek_status(route.fd, &facts->status))
		return -1;
	if (!is_remote(facts->status.st_dev))
		return open_with_facts(route.fd, wants_crc, facts);
	return send_scout(route, facts->status.st_dev, &(struct errand){ ERRAND_OPEN, wants_crc },
			  facts);
}

int scout_fetch(struct route route, u64 limit)
{
	struct stat status;
	int socket;

	if (!peek_status(route.fd, &status))
		return -1;
	if (!is_remote(status.st_dev))
		return reopen_for_reading(route.fd);
	socket = send_scout(route, status.st_dev, &(struct errand){ ERRAND_COPY, .limit = limit },
			    NULL);
	return socket < 0 ? -1 : unpark(socket);
}
