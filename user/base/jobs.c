#include "base/jobs.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/vec.h"

struct job_list {
	struct job *first, *last;
};

struct jobs {
	pthread_mutex_t lock;
	pthread_cond_t submitted, finished;
	struct job_list waiting, ran;
	unsigned int unfinished; /* waiting or running */
	bool closing, is_abandoned;
	VEC(pthread_t) threads;
	unsigned int max_threads;
	int wake_fd;
};

static void append(struct job_list *list, struct job *job)
{
	job->next = NULL;
	*(list->first ? &list->last->next : &list->first) = job;
	list->last = job;
}

/* Called with the lock held, which it drops while the job runs. */
static void run_first(struct jobs *jobs)
{
	struct job *job = jobs->waiting.first;

	jobs->waiting.first = job->next;
	pthread_mutex_unlock(&jobs->lock);
	job->run(job);
	pthread_mutex_lock(&jobs->lock);
	append(&jobs->ran, job);
	jobs->unfinished--;
	pthread_cond_signal(&jobs->finished);
	if (jobs->wake_fd >= 0)
		eventfd_write(jobs->wake_fd, 1);
}

static void free_queue(struct jobs *jobs)
{
	vec_deinit(&jobs->threads);
	free(jobs);
}

static void *serve(void *argument)
{
	struct jobs *jobs = argument;
	bool is_abandoned;

	pthread_mutex_lock(&jobs->lock);
	while (!jobs->closing || jobs->waiting.first) {
		if (jobs->waiting.first)
			run_first(jobs);
		else
			pthread_cond_wait(&jobs->submitted, &jobs->lock);
	}
	is_abandoned = jobs->is_abandoned;
	pthread_mutex_unlock(&jobs->lock);
	if (is_abandoned) {
		jobs_collect(jobs);
		free_queue(jobs);
	}
	return NULL;
}

struct jobs *jobs_create(unsigned int max_threads, int wake_fd)
{
	struct jobs *jobs = must_calloc(1, sizeof(*jobs));

	pthread_mutex_init(&jobs->lock, NULL);
	pthread_cond_init(&jobs->submitted, NULL);
	pthread_cond_init(&jobs->finished, NULL);
	jobs->max_threads = max_threads;
	jobs->wake_fd = wake_fd;
	return jobs;
}

void jobs_destroy(struct jobs *jobs)
{
	if (!jobs)
		return;
	jobs_finish(jobs);
	pthread_mutex_lock(&jobs->lock);
	jobs->closing = true;
	pthread_cond_broadcast(&jobs->submitted);
	pthread_mutex_unlock(&jobs->lock);
	vec_for_each(thread, &jobs->threads)
		pthread_join(*thread, NULL);
	free_queue(jobs);
}

void jobs_abandon(struct jobs *jobs)
{
	pthread_detach(jobs->threads.items[0]);
	pthread_mutex_lock(&jobs->lock);
	jobs->closing = jobs->is_abandoned = true;
	pthread_cond_signal(&jobs->submitted);
	pthread_mutex_unlock(&jobs->lock);
}

void job_nothing(struct job *job)
{
	(void)job;
}

void job_free(struct job *job)
{
	free(job);
}

static bool add_thread(struct jobs *jobs)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, serve, jobs);
	if (errno)
		return false;
	vec_push(&jobs->threads, thread);
	return true;
}

bool jobs_start_thread(struct jobs *jobs)
{
	return jobs->threads.len || add_thread(jobs);
}

void jobs_submit(struct jobs *jobs, struct job *job)
{
	pthread_mutex_lock(&jobs->lock);
	append(&jobs->waiting, job);
	jobs->unfinished++;
	if (jobs->threads.len < MIN(jobs->unfinished, jobs->max_threads))
		add_thread(jobs);
	/* With no thread to be had, late is better than never. */
	if (!jobs->threads.len)
		run_first(jobs);
	pthread_cond_signal(&jobs->submitted);
	pthread_mutex_unlock(&jobs->lock);
}

size_t jobs_peek_alike(struct jobs *jobs, const struct job *job, struct job **alike, size_t limit)
{
	size_t count = 0;

	pthread_mutex_lock(&jobs->lock);
	for (struct job *next = jobs->waiting.first; next && count < limit; next = next->next)
		if (next->run == job->run)
			alike[count++] = next;
	pthread_mutex_unlock(&jobs->lock);
	return count;
}

/* Returns whether there was a job to collect. */
static bool collect(struct jobs *jobs, bool wait)
{
	struct job *first;

	pthread_mutex_lock(&jobs->lock);
	while (wait && jobs->unfinished && !jobs->ran.first)
		pthread_cond_wait(&jobs->finished, &jobs->lock);
	first = jobs->ran.first;
	jobs->ran.first = NULL;
	pthread_mutex_unlock(&jobs->lock);

	for (struct job *job = first, *next; job; job = next) {
		next = job->next;
		job->done(job);
	}
	return first != NULL;
}

void jobs_collect(struct jobs *jobs)
{
	collect(jobs, false);
}

void jobs_await(struct jobs *jobs, u64 patience_ns)
{
	u64 until = monotonic_ns() + patience_ns;

	pthread_mutex_lock(&jobs->lock);
	if (!jobs->ran.first)
		pthread_cond_clockwait(
			&jobs->finished, &jobs->lock, CLOCK_MONOTONIC,
			&(struct timespec){ (time_t)(until / NS_PER_S), (long)(until % NS_PER_S) });
	pthread_mutex_unlock(&jobs->lock);
}

bool jobs_finish(struct jobs *jobs)
{
	bool had_any = false;

	while (collect(jobs, true))
		had_any = true;
	return had_any;
}
