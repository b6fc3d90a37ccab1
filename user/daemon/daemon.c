#include "daemon/daemon.h"

#include <malloc.h>
#include <math.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/jobs.h"
#include "base/log.h"
#include "daemon/server.h"
#include "record/windows.h"

/* NTP slews the clock by far less than this between two looks at it. */
#define SMALLEST_JUMP_S 1.0

struct daemon {
	const struct daemon_settings *settings;
	struct archive *archive;
	struct server *server;
	struct pusher *pusher;
	struct windows windows;
	struct jobs *encoder;
	int wake_fd;
	u64 clock_offset_ns; /* of the time of day from the monotonic clock */
};

struct finished_interval {
	struct job job;
	struct daemon *daemon;
	struct profile *profile;
};

static void send_interval(struct job *job)
{
	struct finished_interval *interval = container_of(job, struct finished_interval, job);
	struct daemon *daemon = interval->daemon;

	if (daemon->archive)
		archive_add(daemon->archive, interval->profile);
	if (daemon->pusher)
		pusher_add(daemon->pusher, interval->profile);
	profile_destroy(interval->profile);
	malloc_trim(0);
}

static void forget_interval(struct job *job)
{
	free(container_of(job, struct finished_interval, job));
}

static void take_interval(void *context, struct profile *profile)
{
	struct finished_interval interval = { { send_interval, forget_interval },
					      context,
					      profile };

	jobs_submit(interval.daemon->encoder, must_memdup(&interval, sizeof(interval)));
}

static void gather_figures(void *context, struct daemon_figures *figures)
{
	struct daemon *daemon = context;

	figures->run = *recorder_stats(daemon->windows.recorder);
	figures->has_folder = daemon->archive;
	if (daemon->archive)
		figures->folder = archive_totals(daemon->archive);
	figures->has_push = daemon->pusher;
	if (daemon->pusher)
		figures->push = pusher_totals(daemon->pusher);
}

static struct error *set_up(struct daemon *daemon)
{
	const struct daemon_settings *settings = daemon->settings;

	daemon->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (daemon->wake_fd < 0)
		return error_errno("cannot create an eventfd");
	daemon->encoder = jobs_create(1, daemon->wake_fd);
	if (settings->listen.any.sa_family)
		TRY(server_create(&daemon->server, &settings->listen,
				  (struct server_source){ &daemon->windows, gather_figures, daemon,
							  daemon->wake_fd }));
	if (settings->archive.folder)
		TRY(archive_create(&daemon->archive, &settings->archive));
	if (settings->push.url)
		TRY(pusher_create(&daemon->pusher, &settings->push));
	return NULL;
}

struct error *daemon_create(struct daemon **result, const struct daemon_settings *settings)
{
	struct daemon *daemon = must_calloc(1, sizeof(*daemon));
	struct error *error;

	daemon->settings = settings;
	error = set_up(daemon);
	if (error)
		error_free(daemon_close(daemon));
	else
		*result = daemon;
	return error;
}

struct error *daemon_close(struct daemon *daemon)
{
	struct error *error;

	if (!daemon)
		return NULL;
	server_destroy(daemon->server);
	jobs_destroy(daemon->encoder);
	error = archive_close(daemon->archive);
	error = keep_last_error(error, pusher_close(daemon->pusher));
	windows_deinit(&daemon->windows);
	close_fd(&daemon->wake_fd);
	free(daemon);
	return error;
}

/* Intervals go by the monotonic clock, so only the times in the files jump. */
static void watch_clock(struct daemon *daemon)
{
	u64 before = monotonic_ns(), offset = realtime_ns() - before;
	double jump = (double)(s64)(offset - daemon->clock_offset_ns) / NS_PER_S;

	if (monotonic_ns() - before > NS_PER_MS)
		return; /* we were stopped between the two readings */
	if (daemon->clock_offset_ns && fabs(jump) >= SMALLEST_JUMP_S)
		log_warning(
			"the clock jumped %s by %.0f s; profiles carry the new time from here on",
			jump > 0 ? "forward" : "back", fabs(jump));
	daemon->clock_offset_ns = offset;
}

void daemon_run(struct daemon *daemon, struct recorder *recorder, int stop_fd,
		bool (*should_stop)(int stop_fd))
{
	const struct daemon_settings *settings = daemon->settings;
	struct pollfd waits[] = { { stop_fd, POLLIN },
				  { daemon->wake_fd, POLLIN },
				  { recorder_fd(recorder), POLLIN } };
	u64 end;

	recorder_start(recorder);
	end = settings->duration_ns ? monotonic_ns() + settings->duration_ns : UINT64_MAX;
	daemon->windows.recorder = recorder;
	windows_open(&daemon->windows,
		     (struct window_request){ settings->interval_ns, true, take_interval, daemon });
	while (!recorder_targets_gone(recorder)) {
		eventfd_t wakes;

		watch_clock(daemon);
		poll(waits, ARRAY_SIZE(waits),
		     MIN(windows_timeout_ms(&daemon->windows), ms_until(end)));
		if ((waits[0].revents && should_stop(stop_fd)) || monotonic_ns() >= end)
			break;
		if (waits[1].revents && !eventfd_read(daemon->wake_fd, &wakes))
			jobs_collect(daemon->encoder);
		windows_work(&daemon->windows);
		if (daemon->server)
			server_work(daemon->server);
	}
	windows_finish(&daemon->windows);
}
