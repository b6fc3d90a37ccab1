#include "top/top.h"

#include <inttypes.h>
#include <malloc.h>

#include "base/clock.h"
#include "base/log.h"
#include "record/windows.h"
#include "top/printer.h"
#include "top/screen.h"

struct top {
	const struct top_settings *settings;
	struct windows windows;
	struct browser browser;
	struct screen *screen;
	struct printer printer;
	bool prints;
	int stop_fd;
	bool (*should_stop)(int stop_fd);
	bool interrupted, finishing;
};

struct error *top_create(struct top **result, const struct top_settings *settings)
{
	struct screen *screen = NULL;
	struct top *top;

	if (screen_is_possible())
		TRY(screen_create(&screen));
	top = must_calloc(1, sizeof(*top));
	*top = (struct top){ settings, .screen = screen, .prints = !screen };
	browser_init(&top->browser, &settings->view);
	if (settings->starts_with_owners)
		browser_switch(&top->browser);
	*result = top;
	return NULL;
}

void top_destroy(struct top *top)
{
	if (!top)
		return;
	screen_destroy(top->screen);
	printer_deinit(&top->printer);
	browser_deinit(&top->browser);
	windows_deinit(&top->windows);
	free(top);
}

static void take_interval(void *context, struct profile *profile)
{
	struct top *top = context;
	/* The moment between the last beat and the end would only repeat the table before it. */
	bool is_sliver = top->finishing && top->browser.recent.elapsed_ns &&
			 profile->info.duration_ns < top->settings->interval_ns / 10;

	if (!is_sliver)
		browser_add(&top->browser, profile);
	profile_destroy(profile);
	if (top->screen) {
		screen_outdate(top->screen);
	} else if (top->prints && !is_sliver) {
		printer_add(&top->printer, &top->browser, top->settings->rows);
		/* Several intervals may come at once. A failure will repeat in the loop. */
		error_free(printer_write(&top->printer));
	}
	malloc_trim(0);
}

static void wait_for_work(struct top *top, int recorder, int timeout_ms)
{
	struct pollfd waits[3 + SCREEN_WAITS] = {
		{ top->stop_fd, POLLIN },
		{ recorder, POLLIN },
		{ top->printer.text ? STDOUT_FILENO : -1, POLLOUT },
	};

	if (top->screen)
		screen_fill_waits(top->screen, &waits[3]);
	poll(waits, top->screen ? ARRAY_SIZE(waits) : 3, timeout_ms);
	if (waits[0].revents && top->should_stop(top->stop_fd))
		top->interrupted = true;
}

static struct error *follow(struct top *top, struct recorder *recorder)
{
	u64 duration_ns = top->settings->duration_ns;
	u64 end = duration_ns ? monotonic_ns() + duration_ns : UINT64_MAX;
	bool quit = false;

	while (!recorder_targets_gone(recorder)) {
		TRY(top->screen ? screen_work(top->screen, &top->browser, &quit)
				: printer_write(&top->printer));
		if (quit || top->printer.reader_left)
			break;
		wait_for_work(top, recorder_fd(recorder),
			      MIN(windows_timeout_ms(&top->windows), ms_until(end)));
		if (top->interrupted || monotonic_ns() >= end)
			break;
		windows_work(&top->windows);
	}
	return NULL;
}

/* Only a signal keeps the last table from a slow reader. */
static struct error *finish_printing(struct top *top)
{
	TRY(printer_write(&top->printer));
	while (top->printer.text && !top->interrupted) {
		wait_for_work(top, -1, -1);
		TRY(printer_write(&top->printer));
	}
	if (top->printer.skipped)
		log_warning("%" PRIu64 " tables were left out, as stdout was not being read; "
			    "read it faster, or raise --interval",
			    top->printer.skipped);
	return NULL;
}

struct error *top_run(struct top *top, struct recorder *recorder, int stop_fd,
		      bool (*should_stop)(int stop_fd))
{
	struct error *error;

	top->stop_fd = stop_fd;
	top->should_stop = should_stop;
	recorder_start(recorder);
	top->windows.recorder = recorder;
	windows_open(&top->windows, (struct window_request){ top->settings->interval_ns, true,
							     take_interval, top });
	error = follow(top, recorder);
	screen_destroy(top->screen);
	top->screen = NULL;
	if (error)
		return error;
	if (!top->prints && recorder_targets_gone(recorder))
		log_notice("the target has ended");
	top->finishing = true;
	windows_finish(&top->windows);
	return finish_printing(top);
}
