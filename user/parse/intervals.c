#include "parse/intervals.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"

void intervals_init(struct intervals *intervals, const struct folder *folder,
		    const struct time_range *range)
{
	*intervals = (struct intervals){ .folder = folder, .jobs = jobs_create(1, -1) };
	for (size_t i = 0; i < folder->starts.len; i++)
		if (folder_may_overlap(folder, i, range) && !intervals->count++)
			intervals->first = i;
}

void intervals_deinit(struct intervals *intervals)
{
	jobs_destroy(intervals->jobs);
	for (size_t i = 0; i < INTERVALS_AHEAD; i++) {
		free(intervals->ring[i].path);
		input_deinit(&intervals->ring[i].input);
		error_free(intervals->ring[i].error);
	}
}

static void read_interval(struct job *job)
{
	struct interval *interval = container_of(job, struct interval, job);
	AUTO_CLOSE int fd = open(interval->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	interval->is_gone = fd < 0 && errno == ENOENT;
	if (interval->is_gone)
		return;
	interval->error = input_read(&interval->input, fd, interval->path);
	if (!interval->error && !interval->input.is_pprof)
		interval->error =
			error_new("%s: it is not a whole pprof file; move it out of the folder",
				  interval->path);
}

static void mark_ready(struct job *job)
{
	container_of(job, struct interval, job)->is_ready = true;
}

static void ask_for_next(struct intervals *intervals)
{
	struct interval *interval = &intervals->ring[intervals->asked % INTERVALS_AHEAD];

	free(interval->path);
	interval->path = folder_file(intervals->folder, intervals->first + intervals->asked++);
	interval->job = (struct job){ read_interval, mark_ready };
	interval->is_ready = false;
	jobs_submit(intervals->jobs, &interval->job);
}

struct error *intervals_take(struct intervals *intervals, const struct interval **interval)
{
	struct interval *next = &intervals->ring[intervals->taken % INTERVALS_AHEAD];
	struct error *error;

	while (intervals->asked < MIN(intervals->taken + INTERVALS_AHEAD, intervals->count))
		ask_for_next(intervals);
	while (!next->is_ready) {
		jobs_await(intervals->jobs, NS_PER_S);
		jobs_collect(intervals->jobs);
	}
	intervals->taken++;
	*interval = next->is_gone ? NULL : next;
	error = next->error;
	next->error = NULL;
	return error;
}
