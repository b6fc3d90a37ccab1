/* Chooses an engine, and does for capture.h what both have in common. */
#include "capture/engine.h"

#include <sys/epoll.h>

#include "base/log.h"
#include "capture/kernel_bugs.h"
#include "capture/perf/rights.h"
#include "capture/preflight.h"

static struct error *create_with(struct capture **result, const struct capture_engine *engine,
				 struct capture_settings settings, struct capture_handlers handlers)
{
	struct capture *capture = *result = must_calloc(1, engine->size);

	capture->engine = engine;
	capture->settings = settings;
	capture->handlers = handlers;
	capture->clock_offset_ns = monotonic_offset_ns();
	TRY(buffer_set_init(&capture->buffers, &capture->settings));
	TRY(check_frequency(settings.sampling->frequency));
	return engine->init(capture);
}

/* Why BPF is not to be tried, or NULL. */
static struct error *obstacle_to_bpf(const struct sampling_settings *sampling)
{
	if (sampling->engine == ENGINE_AUTO) {
		TRY(check_kernel_age());
		TRY(check_stack_reads());
		vec_for_each(trigger, &sampling->triggers)
			if (trigger->kind == TRIGGER_UPROBE)
				TRY(check_uprobe_output());
	}
	TRY(check_capabilities());
	return check_btf();
}

/* Takes @obstacle, which is NULL if the user has asked for this engine. */
static struct error *create_without_bpf(struct capture **result, struct capture_settings settings,
					struct capture_handlers handlers, struct error *obstacle)
{
	struct perf_rights rights;
	struct error *error = check_perf_engine(&settings, &rights, obstacle);

	if (!error)
		error = create_with(result, &perf_engine, settings, handlers);
	if (!error)
		(*result)->notice = describe_perf_engine(&rights, obstacle);
	error_free(obstacle);
	return error;
}

static struct error *create(struct capture **result, struct capture_settings settings,
			    struct capture_handlers handlers)
{
	enum engine engine = settings.sampling->engine;
	struct error *obstacle;

	if (engine == ENGINE_PERF)
		return create_without_bpf(result, settings, handlers, NULL);
	obstacle = obstacle_to_bpf(settings.sampling)
			   ?: create_with(result, &bpf_engine, settings, handlers);
	if (!obstacle || engine == ENGINE_BPF || (*result && !(*result)->is_refused))
		return obstacle;
	capture_destroy(*result);
	*result = NULL;
	return create_without_bpf(result, settings, handlers, obstacle);
}

struct error *capture_create(struct capture **result, struct capture_settings settings,
			     struct capture_handlers handlers)
{
	struct capture *capture = NULL;
	struct error *error = create(&capture, settings, handlers);

	if (error)
		capture_destroy(capture);
	else
		*result = capture;
	return error;
}

void capture_destroy(struct capture *capture)
{
	if (!capture)
		return;
	buffer_set_deinit(&capture->buffers);
	capture->engine->deinit(capture);
	ring_merge_deinit(&capture->merge);
	free(capture->notice);
	free(capture);
}

bool capture_has_bpf(const struct capture *capture)
{
	return capture->engine == &bpf_engine;
}

struct error *capture_want(struct capture *capture, u32 id, u32 want)
{
	return capture->engine->want(capture, id, want);
}

int capture_fd(const struct capture *capture)
{
	return capture->buffers.epoll_fd;
}

u64 capture_now(const struct capture *capture)
{
	return monotonic_ns() - (u64)capture->clock_offset_ns;
}

struct period capture_counted(const struct capture *capture)
{
	return capture->counted;
}

void capture_read_records(struct capture *capture)
{
	struct epoll_event ready[64];
	struct merge_round round;

	/* Polling a perf event is what clears its readiness. */
	while (epoll_wait(capture_fd(capture), ready, ARRAY_SIZE(ready), 0) == ARRAY_SIZE(ready))
		continue;
	round.before_adding = capture_now(capture);
	vec_for_each(buffer, &capture->buffers.buffers)
		ring_merge_add(&capture->merge, &buffer->ring);
	round.after_adding = capture_now(capture);
	ring_merge_run(&capture->merge, round, capture->handlers.record, capture->handlers.context);
}

static void warn_of_limits(const struct capture *capture)
{
	long frames = kernel_setting("perf_event_max_stack", MAX_KERNEL_FRAMES);

	if (frames < MAX_KERNEL_FRAMES && !capture->settings.sampling->no_kernel_stacks)
		log_warning("kernel stacks are cut to their innermost %ld frames; "
			    "raise the sysctl kernel.perf_event_max_stack to %d",
			    frames, MAX_KERNEL_FRAMES);
	if (capture->buffers.short_of_memory)
		log_warning("the limit on locked memory leaves buffers of only %zu KiB, so bursts "
			    "of samples may be lost; raise it with ulimit -l",
			    capture->buffers.sizing.buffer_size / KIB);
}

void capture_start(struct capture *capture)
{
	if (capture->notice)
		log_notice("%s", capture->notice);
	warn_of_limits(capture);
	capture->engine->start(capture);
}

struct error *capture_choose_cgroup(struct capture *capture, u64 id, bool is_chosen)
{
	return capture->engine->choose_cgroup(capture, id, is_chosen);
}

void capture_read(struct capture *capture)
{
	capture->engine->read(capture);
}

void capture_drain(struct capture *capture)
{
	capture->engine->drain(capture);
}

void capture_next_epoch(struct capture *capture)
{
	capture->engine->next_epoch(capture);
}

void capture_forget_ids(struct capture *capture)
{
	capture->engine->forget_ids(capture);
}

u32 capture_remembered_ids(const struct capture *capture)
{
	return 1U << capture->buffers.sizing.seen_bits;
}

void capture_stop(struct capture *capture)
{
	capture->engine->stop(capture);
}

struct capture_totals capture_totals(const struct capture *capture)
{
	struct capture_totals totals = capture->engine->totals(capture);

	totals.engine = capture->engine->name;
	totals.buffer_bytes = capture->merge.bytes;
	return totals;
}

u64 capture_take_lost_weight(struct capture *capture, u32 epoch, u32 metric)
{
	return capture->engine->take_lost_weight(capture, epoch, metric);
}

bool capture_follow_cpus(struct capture *capture)
{
	return buffer_set_follow(&capture->buffers);
}

void capture_prune_processes(struct capture *capture)
{
	capture->engine->prune_processes(capture);
}

u32 capture_sampled_cpus(const struct capture *capture)
{
	return buffer_set_sampled(&capture->buffers);
}

u64 capture_map_memory(const struct capture *capture)
{
	return capture->engine->map_memory(capture);
}

u32 capture_tracked_threads(const struct capture *capture)
{
	return capture->engine->tracked_threads(capture);
}
