#include "binary/worker.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/io.h"
#include "files/child.h"
#include "files/stalls.h"

#define MAX_REPLY_SIZE (512 * MIB)
/* The budget's reserve has room for this. */
#define SMALL_REPLY_SIZE (256 * KIB)
#define IDLE_NS		 (60 * NS_PER_S)

static void begin_turn(struct worker *worker)
{
	if (worker->turns)
		pthread_mutex_lock(&worker->turns->lock);
}

static void end_turn(struct worker *worker)
{
	if (worker->turns)
		pthread_mutex_unlock(&worker->turns->lock);
}

static void stop(struct worker *worker)
{
	if (!worker->pid)
		return;
	/* A worker under another uid may be beyond our signals; it also ends with its socket. */
	close(worker->socket);
	worker->ended_cpu_ns += child_end(worker->pid);
	worker->cpu_ns = worker->ended_cpu_ns = MAX(worker->ended_cpu_ns, worker->cpu_ns);
	worker->pid = 0;
}

void worker_stop(struct worker *worker)
{
	begin_turn(worker);
	stop(worker);
	end_turn(worker);
}

/* Of workers that take turns, only the last one runs. */
static struct worker *running(struct worker *worker)
{
	return worker->turns && worker->turns->last ? worker->turns->last : worker;
}

static u64 free_memory(struct worker *worker)
{
	return memory_budget_room(worker->memory, running(worker)->pid);
}

bool worker_yield_begin(struct worker *worker, u64 size)
{
	begin_turn(worker);
	if (size <= free_memory(worker))
		return true;
	stop(running(worker));
	return size <= free_memory(worker);
}

void worker_yield_end(struct worker *worker)
{
	end_turn(worker);
}

struct dismissal {
	struct job job;
	struct worker *worker;
};

static void run_dismissal(struct job *job)
{
	worker_stop(container_of(job, struct dismissal, job)->worker);
}

void worker_dismiss_if_idle(struct worker *worker, struct jobs *jobs, u64 now)
{
	struct dismissal dismissal = { { run_dismissal, job_free }, worker };
	u64 answered_ns = worker->answered_ns;

	if (!answered_ns || now < answered_ns + IDLE_NS)
		return;
	worker->answered_ns = 0;
	jobs_submit(jobs, must_memdup(&dismissal, sizeof(dismissal)));
}

static void note_answer(struct worker *worker, const struct reply_header *header)
{
	worker->answered_ns = monotonic_ns();
	worker->peak_rss = MAX(worker->peak_rss, header->peak_rss);
	worker->cpu_ns = worker->ended_cpu_ns + child_cpu_ns(worker->pid);
}

static u64 room_for(struct worker *worker)
{
	u32 workers = worker->memory ? worker->memory->shares.workers : 1;

	return MIN(free_memory(worker) / workers, MOST_WORKER_MEMORY);
}

static u64 kills(const struct worker *worker)
{
	return worker->memory ? memory_limit_kills(&worker->memory->limit) : 0;
}

static struct error *starve(struct worker *worker)
{
	worker->starved = true;
	if (room_for(worker) == MOST_WORKER_MEMORY)
		return error_new("reading it takes more memory than a worker may have");
	return error_new("the cgroup's memory limit of %" PRIu64
			 " MiB leaves too little to read it; raise the limit",
			 worker->memory->limit.bytes / MIB);
}

static bool send_request(int socket, const struct request *request, u64 room)
{
	struct request_header header = { request->type, request->binary, 0,
					 (u32)request->argument_count, room };
	int fds[MOST_REQUEST_FILES];
	size_t count = 0;

	for (int file = 0; file < MOST_REQUEST_FILES; file++) {
		if (request->fds[file] < 0)
			continue;
		header.files |= 1U << file;
		fds[count++] = request->fds[file];
	}
	return send_with_fds(socket, &header, sizeof(header), fds, count) &&
	       write_all(socket, request->arguments, request->argument_count * sizeof(u64));
}

static struct error *receive(struct worker *worker, struct watchdog *watchdog, void *to,
			     size_t size)
{
	while (size) {
		ssize_t got;

		switch (watchdog_wait(watchdog, POLLIN)) {
		case WATCHDOG_OVERDUE:
			return error_new("reading it took more than %d s", REQUEST_DEADLINE_S);
		case WATCHDOG_STOPPED:
			return error_new("the worker that read it was stopped");
		case WATCHDOG_STALLED:
			worker->stalled = true;
			return error_new("its file system does not answer");
		case WATCHDOG_READY:
			break;
		}
		got = recv(worker->socket, to, size, MSG_DONTWAIT);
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
	struct watchdog watchdog = { worker->pid, worker->socket, REQUEST_DEADLINE_S * 1000,
				     JOB_PATIENCE_MS, request->may_stall };

	if (!send_request(worker->socket, request, room_for(worker)))
		return error_errno("cannot reach the worker");
	for (u64 total = 0;;) {
		TRY(receive(worker, &watchdog, header, sizeof(*header)));
		if (header->size > MAX_REPLY_SIZE - total)
			return error_new("its tables take more than %zu MiB", MAX_REPLY_SIZE / MIB);
		if (header->outcome != OUTCOME_PIECE)
			note_answer(worker, header);
		if (header->outcome == OUTCOME_FAILURE)
			reply->len = 0;
		if (header->outcome == OUTCOME_NO_MEMORY ||
		    (reply->len + header->size > SMALL_REPLY_SIZE &&
		     header->size > free_memory(worker)))
			return starve(worker);
		TRY(receive(worker, &watchdog, vec_extend(reply, header->size), header->size));
		if (header->outcome != OUTCOME_PIECE)
			return NULL;
		/* A worker that never stops sending comes to the limit above. */
		if (header->size < PIECE_SIZE)
			return error_new("the worker that read it has gone astray");
		total += header->size;
		if (request->sink)
			request->sink->drain(request->sink, total - reply->len, reply);
	}
}

static struct error *ask_once(struct worker *worker, const struct request *request, byte_vec *reply)
{
	struct reply_header header = { 0 };
	u64 kills_before = kills(worker);
	struct error *error;

	worker->stalled = worker->starved = false;
	reply->len = 0;
	if (!worker->pid)
		worker->pid = child_start(WORKER_NAME, SOCK_STREAM, &worker->socket);
	if (!worker->pid)
		return error_errno("cannot start a worker");
	error = exchange(worker, request, &header, reply);
	if (error && kills(worker) != kills_before) {
		error_free(error);
		error = starve(worker);
	}
	if (error)
		stop(worker);
	else if (header.outcome != OUTCOME_TABLES)
		error = error_new("%.*s", (int)MIN(reply->len, 200), (const char *)reply->items);
	if (error)
		vec_deinit(reply);
	return error;
}

struct error *worker_ask(struct worker *worker, const struct request *request, byte_vec *reply)
{
	struct worker_turns *turns = worker->turns;
	struct error *error;
	bool holds_files;

	begin_turn(worker);
	if (turns && turns->last && turns->last != worker)
		stop(turns->last);
	if (turns)
		turns->last = worker;
	/* A worker that died between requests is not this file's fault. */
	if (worker->pid && poll(&(struct pollfd){ worker->socket, POLLIN }, 1, 0) > 0)
		stop(worker);
	holds_files = worker->pid;
	error = ask_once(worker, request, reply);
	/* Nor is the memory that it held for other files. */
	if (worker->starved && holds_files) {
		error_free(error);
		error = ask_once(worker, request, reply);
	}
	end_turn(worker);
	return error;
}
