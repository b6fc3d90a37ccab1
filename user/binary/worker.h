/*
 * Has ELF and DWARF parsed in a process without privileges. It starts when first needed, and again
 * after it crashed or overran its deadline. One thread at a time may use a struct worker.
 */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "base/jobs.h"
#include "base/memory_budget.h"
#include "base/vec.h"
#include "tables/request.h"

struct worker {
	const struct memory_budget *memory; /* or NULL */
	struct worker_turns *turns;	    /* or NULL */
	int socket;
	u64 ended_cpu_ns;
	bool stalled; /* the last request failed for want of an answer from a file system */
	bool starved; /* or for want of memory */
	/* For any thread to read: */
	_Atomic pid_t pid;	      /* 0 while none runs */
	_Atomic u64 peak_rss, cpu_ns; /* of all so far, as of the last answer */
	_Atomic u64 answered_ns;      /* 0 once it has been dismissed */
};

/* Shared by workers that there is not the memory to run at once. Each stops the one before. */
struct worker_turns {
	pthread_mutex_t lock;
	struct worker *last;
};

/* For an answer that need not be in memory. */
struct reply_sink {
	/* May take all of @reply, which begins at @offset. A request that is repeated starts at 0.
	 */
	void (*drain)(struct reply_sink *sink, u64 offset, byte_vec *reply);
};

struct request {
	enum request_type type;
	u32 binary;
	int fds[MOST_REQUEST_FILES]; /* -1 where there is none */
	const u64 *arguments;
	size_t argument_count;
	bool may_stall;		 /* one of the files is remote */
	struct reply_sink *sink; /* or NULL */
};

/* All zeroes is a worker that has not started. _stop leaves it so, but for the figures. */
void worker_stop(struct worker *worker);

/* An idle worker holds memory and files. This has the thread of @jobs, which uses it, stop it. */
void worker_dismiss_if_idle(struct worker *worker, struct jobs *jobs, u64 now);

/*
 * For tables from elsewhere, which compete with workers for memory. Returns whether @size bytes
 * fit, if need be once the worker is stopped. Allocate them before _end, which must follow anyway.
 */
bool worker_yield_begin(struct worker *worker, u64 size);
void worker_yield_end(struct worker *worker);

/* Replaces @reply with what no sink took. An answer is whole: one that memory cut short is an
 * error. */
struct error *worker_ask(struct worker *worker, const struct request *request, byte_vec *reply);
