#include "binary/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/io.h"

#define MAX_REPLY_SIZE (512 * MIB)
#define IDLE_NS	       (60 * NS_PER_S)

static struct error *start(struct worker *worker)
{
	char *arguments[] = { WORKER_NAME, NULL }, *environment[] = { NULL };
	posix_spawn_file_actions_t actions;
	pid_t pid;
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return error_errno("cannot start a worker");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, sockets[1], STDIN_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDIN_FILENO + 1);
	errno = posix_spawn(&pid, "/proc/self/exe", &actions, NULL, arguments, environment);
	worker->pid = errno ? 0 : pid;
	posix_spawn_file_actions_destroy(&actions);
	close(sockets[1]);
	worker->socket = sockets[0];
	if (!errno)
		return NULL;
	close(worker->socket);
	return error_errno("cannot start a worker");
}

static u64 timeval_ns(struct timeval time)
{
	return (u64)time.tv_sec * NS_PER_S + (u64)time.tv_usec * NS_PER_US;
}

void worker_stop(struct worker *worker)
{
	struct rusage usage;

	if (!worker->pid)
		return;
	/* A worker under another uid may be beyond our signals; it also ends with its socket. */
	close(worker->socket);
	kill(worker->pid, SIGKILL);
	if (wait4(worker->pid, NULL, 0, &usage) > 0)
		worker->ended_cpu_ns += timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
	worker->cpu_ns = worker->ended_cpu_ns;
	worker->pid = 0;
}

struct dismissal {
	struct job job;
	struct worker *worker;
};

static void run_dismissal(struct job *job)
{
	worker_stop(container_of(job, struct dismissal, job)->worker);
}

static void free_dismissal(struct job *job)
{
	free(container_of(job, struct dismissal, job));
}

void worker_dismiss_if_idle(struct worker *worker, struct jobs *jobs, u64 now)
{
	struct dismissal dismissal = { { run_dismissal, free_dismissal }, worker };
	u64 answered_ns = worker->answered_ns;

	if (!answered_ns || now < answered_ns + IDLE_NS)
		return;
	worker->answered_ns = 0;
	jobs_submit(jobs, must_memdup(&dismissal, sizeof(dismissal)));
}

static void note_answer(struct worker *worker, const struct reply_header *header)
{
	clockid_t clock;

	worker->answered_ns = monotonic_ns();
	worker->peak_rss = MAX(worker->peak_rss, header->peak_rss);
	if (!clock_getcpuclockid(worker->pid, &clock))
		worker->cpu_ns = worker->ended_cpu_ns + clock_ns(clock);
}

static bool send_request(int socket, const struct request *request)
{
	struct request_header header = { request->type, request->binary, 0,
					 (u32)request->argument_count };
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(request->fds))];
	} control = { .header = { .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS } };
	struct iovec data = { &header, sizeof(header) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control };
	size_t size = 0;

	for (int file = 0; file < REQUEST_FILES; file++) {
		if (request->fds[file] < 0)
			continue;
		header.files |= 1U << file;
		memcpy(control.bytes + CMSG_LEN(size), &request->fds[file], sizeof(int));
		size += sizeof(int);
	}
	control.header.cmsg_len = CMSG_LEN(size);
	message.msg_controllen = CMSG_SPACE(size);
	return sendmsg(socket, &message, MSG_NOSIGNAL) == sizeof(header) &&
	       write_all(socket, request->arguments, request->argument_count * sizeof(u64));
}

static struct error *receive(int socket, void *to, size_t size, u64 deadline)
{
	struct pollfd readable = { .fd = socket, .events = POLLIN };

	while (size) {
		u64 now = monotonic_ns();
		ssize_t got;

		if (now >= deadline || !poll(&readable, 1, (int)((deadline - now) / NS_PER_MS)))
			return error_new("reading it took more than %d s", REQUEST_DEADLINE_S);
		got = recv(socket, to, size, MSG_DONTWAIT);
		if (got < 0 && (errno == EINTR || errno == EAGAIN))
			continue;
		if (got <= 0)
			return error_new("it is damaged, too large, or changed while it was read");
		to = (u8 *)to + got;
		size -= (size_t)got;
	}
	return NULL;
}

static struct error *exchange(struct worker *worker, const struct request *request,
			      struct reply_header *header, byte_vec *reply)
{
	u64 deadline = monotonic_ns() + REQUEST_DEADLINE_S * NS_PER_S;

	if (!send_request(worker->socket, request))
		return error_errno("cannot reach the worker");
	TRY(receive(worker->socket, header, sizeof(*header), deadline));
	if (header->size > MAX_REPLY_SIZE)
		return error_new("its tables take more than %zu MiB", MAX_REPLY_SIZE / MIB);
	note_answer(worker, header);
	return receive(worker->socket, vec_extend(reply, header->size), header->size, deadline);
}

struct error *worker_ask(struct worker *worker, const struct request *request, byte_vec *reply)
{
	struct pollfd hung_up = { .fd = worker->socket, .events = POLLIN };
	struct reply_header header = { 0 };
	struct error *error;

	/* A worker that died between requests is not this file's fault. */
	if (worker->pid && poll(&hung_up, 1, 0) > 0)
		worker_stop(worker);
	if (!worker->pid)
		TRY(start(worker));
	reply->len = 0;
	error = exchange(worker, request, &header, reply);
	if (error)
		worker_stop(worker);
	else if (header.failed)
		error = error_new("%.*s", (int)MIN(reply->len, 200), (const char *)reply->items);
	if (error)
		reply->len = 0;
	return error;
}
