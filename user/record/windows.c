#include "record/windows.h"

#include "base/clock.h"
#include "base/log.h"
#include "model/sum.h"

#define STILL_OPEN UINT32_MAX
/* While this many slices are waiting for their names, a window runs on past its end. */
#define MAX_UNNAMED_SLICES 16
/* About 30 MB, and far more than a minute of 256 busy CPUs gives. */
#define MAX_PROFILE_ENTRIES (1U << 20)

struct window {
	struct window_request request;
	u64 end_ns;
	u32 first_slice, last_slice;
	struct profile *sum;
};

void windows_deinit(struct windows *windows)
{
	vec_for_each(window, &windows->all)
		profile_destroy(window->sum);
	vec_deinit(&windows->all);
}

static void cut(struct windows *windows)
{
	recorder_cut(windows->recorder);
	windows->open_slice++;
}

static void add(struct windows *windows, struct window_request request, u64 end_ns)
{
	vec_push(&windows->all, { request, end_ns, windows->open_slice, STILL_OPEN });
}

static bool may_cut(const struct windows *windows)
{
	return windows->open_slice - windows->next_taken < MAX_UNNAMED_SLICES;
}

void windows_open(struct windows *windows, struct window_request request)
{
	if (windows->has_run && may_cut(windows))
		cut(windows);
	add(windows, request, monotonic_ns() + request.duration_ns);
}

void windows_end_early(struct windows *windows, const void *context)
{
	vec_for_each(window, &windows->all)
		if (window->request.context == context)
			window->end_ns = 0;
}

int windows_timeout_ms(const struct windows *windows)
{
	int timeout = recorder_timeout_ms(windows->recorder);

	vec_for_each(window, &windows->all)
		if (window->last_slice == STILL_OPEN && may_cut(windows))
			timeout = MIN(timeout, ms_until(window->end_ns));
	return timeout;
}

static bool is_full(const struct windows *windows, const struct window *window)
{
	size_t entries = profile_entries(recorder_open_profile(windows->recorder));

	return entries + (window->sum ? profile_entries(window->sum) : 0) > MAX_PROFILE_ENTRIES;
}

/* Keeps to the beat, unless we have been stopped for longer than that. */
static u64 next_end(const struct window *window, u64 now)
{
	u64 end = window->end_ns + (window->end_ns <= now ? window->request.duration_ns : 0);

	return end > now ? end : now + window->request.duration_ns;
}

static void end_due_windows(struct windows *windows, u64 now)
{
	u32 slice = windows->open_slice;

	for (size_t i = 0, count = windows->all.len; i < count; i++) {
		struct window *window = &windows->all.items[i];

		if (window->last_slice != STILL_OPEN ||
		    (window->end_ns > now && !is_full(windows, window)))
			continue;
		if (window->end_ns > now)
			log_verbose("a profile ends early, having reached its largest size");
		if (windows->open_slice == slice)
			cut(windows);
		window->last_slice = slice;
		if (window->request.repeats)
			add(windows, window->request, next_end(window, now));
	}
}

static bool covers(const struct window *window, u32 slice)
{
	return window->first_slice <= slice && slice <= window->last_slice;
}

/* One window that begins with the slice keeps it as it is. */
static void share_out(struct windows *windows, u32 number, struct profile *slice)
{
	struct window *heir = NULL;

	vec_for_each(window, &windows->all) {
		if (!covers(window, number))
			continue;
		if (!window->sum && !heir) {
			heir = window;
			continue;
		}
		window->sum = window->sum ?: profile_create();
		sum_add_profile(window->sum, slice, NULL, NULL);
	}
	if (heir)
		heir->sum = slice;
	else
		profile_destroy(slice);
}

static void hand_over_complete(struct windows *windows)
{
	for (size_t i = 0; i < windows->all.len;) {
		struct window window = windows->all.items[i];

		if (window.last_slice >= windows->next_taken) {
			i++;
			continue;
		}
		vec_remove(&windows->all, i, 1);
		window.request.done(window.request.context, window.sum);
	}
}

static void take_slices(struct windows *windows, bool wait)
{
	struct profile *slice;

	while ((slice = recorder_take(windows->recorder, wait))) {
		share_out(windows, windows->next_taken++, slice);
		hand_over_complete(windows);
	}
}

void windows_work(struct windows *windows)
{
	windows->has_run = true;
	recorder_work(windows->recorder);
	if (may_cut(windows))
		end_due_windows(windows, monotonic_ns());
	take_slices(windows, false);
}

void windows_finish(struct windows *windows)
{
	recorder_stop(windows->recorder);
	vec_for_each(window, &windows->all)
		window->last_slice = MIN(window->last_slice, windows->open_slice);
	take_slices(windows, true);
}
