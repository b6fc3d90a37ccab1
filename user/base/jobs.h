/*
 * Slow work, off the thread that reads the buffers. A job's run() is called on one of the queue's
 * threads, in the order of submission; its done() on the thread that calls jobs_collect().
 */
#pragma once

#include "base/error.h"

struct job {
	void (*run)(struct job *job);
	void (*done)(struct job *job); /* may free the job */
	struct job *next;
};

struct jobs;

/* Threads start as they are needed. @wake_fd, an eventfd or -1, is written when a job has run. */
struct jobs *jobs_create(unsigned int max_threads, int wake_fd);
/* Finishes every job first. */
void jobs_destroy(struct jobs *jobs);
/*
 * The same without waiting, for a queue whose one thread has started, and may be stuck. That
 * thread finishes the jobs, done() included, if it ever can.
 */
void jobs_abandon(struct jobs *jobs);

/* For a job that has nothing to run, since it only waits for its turn; or nothing more to do. */
void job_nothing(struct job *job);
void job_free(struct job *job);

/* A queue that gets no thread runs its jobs in jobs_submit(). False, with errno, if it would. */
bool jobs_start_thread(struct jobs *jobs);
void jobs_submit(struct jobs *jobs, struct job *job);
/*
 * For a run() on a queue with one thread, so that it can do part of their work along with its own:
 * the next jobs, at most @limit, that have the same run() as @job. Returns how many there are.
 */
size_t jobs_peek_alike(struct jobs *jobs, const struct job *job, struct job **alike, size_t limit);
void jobs_collect(struct jobs *jobs);
/* Returns when there is a job to collect, or after @patience_ns. */
void jobs_await(struct jobs *jobs, u64 patience_ns);
/* Collects until no job is left, those that done() submits included. False if there was none. */
bool jobs_finish(struct jobs *jobs);
