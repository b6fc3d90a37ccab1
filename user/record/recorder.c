#include "record/recorder.h"

#include <inttypes.h>
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/usage.h"
#include "capture/preflight.h"
#include "record/advice.h"
#include "record/intake.h"
#include "record/metrics.h"
#include "record/targets.h"
#include "record/uprobes.h"

/* Counts are fetched and named this often, so that little is left for the end. */
#define TICK_NS (250 * NS_PER_MS)
/* Where no one waits for the end, waking less often matters more. */
#define SLOW_TICK_NS NS_PER_S
#define SWEEP_NS     NS_PER_S
/* The reader must get a CPU on a machine that is overloaded, which is when people profile. */
#define READER_NICE (-10)

struct recorder {
	struct recorder_settings settings;
	struct capture *capture;
	struct targets targets;
	struct processes processes;
	struct cgroups cgroups;
	struct catalog catalog;
	struct intake intake;
	struct tally *tally;	     /* takes the samples */
	VEC(struct tally *) ended;   /* oldest first, until they are named and taken */
	struct event_stream *stream; /* or NULL */
	struct run_stats stats;
	int epoll_fd, wake_fd;
	u64 started_ns, next_tick_ns, next_sweep_ns;
	u64 to_realtime_ns;	      /* added to a record's time, gives the time of day */
	u64 untracked_children;	      /* that have been warned of */
	u64 loading_rss, running_rss; /* the peak before the run; the most seen during it */
	bool throttled;
};

static void handle_mmap(struct recorder *recorder, const struct event *event)
{
	const struct code_event *code = &event->code;
	struct mapping_report report = {
		.start = code->start,
		.end = code->start + code->size,
		.offset = code->offset,
		.inode = code->inode,
		.shared = code->shared,
		.path = code->name,
		.seen_ns = event->time_ns + recorder->to_realtime_ns,
	};

	processes_map(&recorder->processes, event->pid, &report);
}

static void handle_kernel_code(struct recorder *recorder, const struct code_event *event)
{
	struct kernel_code code = { event->start, event->size };

	snprintf(code.name, sizeof(code.name), "%s", event->name);
	symbolizer_announce(recorder->catalog.symbolizer, &code);
}

/* It also throttles the clock of an idle CPU, whose tick has stopped, and that costs no sample. */
static void handle_throttling(struct recorder *recorder)
{
	const struct sampling_settings *sampling = recorder->settings.sampling;
	bool matters = !recorder->throttled &&
		       kernel_setting("perf_event_max_sample_rate", 0) < sampling->frequency;

	vec_for_each(trigger, &sampling->triggers)
		matters |= !recorder->throttled && trigger->kind == TRIGGER_HARDWARE;
	if (matters)
		log_warning("the kernel held sampling back, so counts are too low; lower -F, or "
			    "raise -c");
	recorder->throttled |= matters;
}

/* While a cut is made, samples of both epochs arrive. */
static struct tally *tally_of(const struct recorder *recorder, u32 epoch)
{
	return epoch == recorder->tally->epoch || !recorder->ended.len ? recorder->tally
								       : vec_last(&recorder->ended);
}

static void handle_event(void *context, const struct event *event)
{
	struct recorder *recorder = context;
	struct placement *placement =
		recorder->stream ? event_stream_take(recorder->stream, event) : NULL;

	switch (event->type) {
	case EVENT_SAMPLE:
		intake_sample(&recorder->intake, tally_of(recorder, event->sample.record->epoch),
			      &event->sample, placement);
		break;
	case EVENT_COUNT:
		if (!event->count->is_echo)
			tally_count(tally_of(recorder, event->count->epoch), &event->count->key,
				    event->count->count);
		break;
	case EVENT_STACK_PIECE:
		intake_stack_piece(&recorder->intake, event);
		break;
	case EVENT_FORK:
		processes_fork(&recorder->processes, event->parent, event->pid);
		break;
	case EVENT_EXEC:
		processes_exec(&recorder->processes, event->pid);
		break;
	case EVENT_MMAP:
		handle_mmap(recorder, event);
		break;
	case EVENT_PROCESS_EXIT:
		processes_exit(&recorder->processes, event->pid);
		targets_note_exit(&recorder->targets, event);
		break;
	case EVENT_THREAD_EXIT:
		targets_note_exit(&recorder->targets, event);
		break;
	case EVENT_TASK_CHANGE:
		break;
	case EVENT_KERNEL_CODE:
		handle_kernel_code(recorder, &event->code);
		break;
	case EVENT_LOST:
		recorder->stats.lost_records += event->lost_records;
		processes_distrust(&recorder->processes);
		break;
	case EVENT_THROTTLED:
		handle_throttling(recorder);
		break;
	}
}

static void handle_count(void *context, u32 epoch, const struct count_key *key, struct count count)
{
	tally_count(tally_of(context, epoch), key, count);
}

static void raise_descriptor_limit(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

static struct error *create_wait_set(struct recorder *recorder)
{
	struct epoll_event readable = { .events = EPOLLIN };

	recorder->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	recorder->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (epoll_ctl(recorder->epoll_fd, EPOLL_CTL_ADD, recorder->wake_fd, &readable) ||
	    epoll_ctl(recorder->epoll_fd, EPOLL_CTL_ADD, capture_fd(recorder->capture), &readable))
		return error_errno("cannot wait for the buffers");
	return NULL;
}

static struct error *set_up(struct recorder *recorder)
{
	const struct recorder_settings *settings = &recorder->settings;
	struct capture_settings wanted = { settings->target, settings->sampling };

	TRY(check_procfs());
	TRY(targets_init(&recorder->targets, settings->target));
	if (settings->target->cgroup)
		TRY(cgroups_find(&recorder->cgroups, settings->target->cgroup, &wanted.cgroup_id));
	raise_descriptor_limit();
	TRY(capture_create(&recorder->capture, wanted,
			   (struct capture_handlers){ handle_event, handle_count, recorder }));
	TRY(create_wait_set(recorder));
	TRY(catalog_init(&recorder->catalog, recorder->capture, settings->symbols,
			 !settings->sampling->frame_pointers_only, recorder->wake_fd));
	TRY(targets_register(&recorder->targets, recorder->capture, &recorder->processes,
			     settings->command));
	return place_uprobes(&wanted, recorder->capture, &recorder->catalog, &recorder->processes);
}

struct error *recorder_create(struct recorder **result, struct recorder_settings settings)
{
	struct recorder *recorder = must_calloc(1, sizeof(*recorder));
	struct error *error;

	recorder->settings = settings;
	recorder->epoll_fd = recorder->wake_fd = -1;
	recorder->intake =
		(struct intake){ &recorder->catalog, &recorder->processes, &recorder->cgroups };
	processes_init(&recorder->processes, !names_tasks(settings.target));
	cgroups_init(&recorder->cgroups);
	run_stats_init(&recorder->stats);
	error = set_up(recorder);
	if (error)
		recorder_destroy(recorder);
	else
		*result = recorder;
	return error;
}

void recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return;
	catalog_deinit(&recorder->catalog);
	tally_destroy(recorder->tally);
	vec_for_each(tally, &recorder->ended)
		tally_destroy(*tally);
	vec_deinit(&recorder->ended);
	capture_destroy(recorder->capture);
	intake_deinit(&recorder->intake);
	targets_deinit(&recorder->targets);
	processes_deinit(&recorder->processes);
	cgroups_deinit(&recorder->cgroups);
	run_stats_deinit(&recorder->stats);
	close_fd(&recorder->epoll_fd);
	close_fd(&recorder->wake_fd);
	free(recorder);
}

void recorder_stream_to(struct recorder *recorder, struct event_stream *stream)
{
	recorder->stream = stream;
}

void recorder_start(struct recorder *recorder)
{
	/* For this thread alone, and only if we may. */
	setpriority(PRIO_PROCESS, gettid(), MIN(READER_NICE, getpriority(PRIO_PROCESS, 0)));
	recorder->loading_rss = peak_rss();
	malloc_trim(0); /* libbpf has read all of the kernel's BTF */
	recorder->tally = tally_create(0);
	if (recorder->stream)
		event_stream_attach(recorder->stream, recorder->capture, recorder->tally,
				    recorder->catalog.symbolizer);
	capture_start(recorder->capture);
	recorder->started_ns = monotonic_ns();
	recorder->next_tick_ns = recorder->started_ns + TICK_NS;
}

int recorder_fd(const struct recorder *recorder)
{
	return recorder->epoll_fd;
}

int recorder_timeout_ms(const struct recorder *recorder)
{
	return ms_until(recorder->next_tick_ns);
}

static void sweep(struct recorder *recorder)
{
	targets_sweep(&recorder->targets);
	processes_sweep(&recorder->processes);
}

static void tick(struct recorder *recorder, u64 now)
{
	recorder->next_tick_ns = now + (recorder->settings.goes_on ? SLOW_TICK_NS : TICK_NS);
	capture_drain(recorder->capture);
	if (capture_follow_cpus(recorder->capture))
		processes_distrust(&recorder->processes);
	tally_name_locations(recorder->tally, recorder->catalog.symbolizer, false);
	recorder->running_rss = MAX(recorder->running_rss, present_rss(getpid()));
	if (now < recorder->next_sweep_ns)
		return;
	recorder->next_sweep_ns = now + SWEEP_NS;
	sweep(recorder);
	if (catalog_trim(&recorder->catalog, now))
		capture_forget_ids(recorder->capture);
}

void recorder_work(struct recorder *recorder)
{
	u64 now = monotonic_ns();
	size_t modules = recorder->tally->modules.len;
	eventfd_t finished_jobs;

	recorder->to_realtime_ns = realtime_ns() - capture_now(recorder->capture);
	if (!eventfd_read(recorder->wake_fd, &finished_jobs))
		catalog_collect(&recorder->catalog);
	if (now >= recorder->next_tick_ns)
		tick(recorder, now);
	else
		capture_read(recorder->capture);
	/* A new file is read at once, before anything can overwrite it. */
	if (recorder->tally->modules.len > modules)
		tally_name_locations(recorder->tally, recorder->catalog.symbolizer, false);
}

bool recorder_targets_gone(const struct recorder *recorder)
{
	return targets_gone(&recorder->targets, &recorder->processes);
}

u64 recorder_samples_taken(const struct recorder *recorder)
{
	return capture_totals(recorder->capture).taken;
}

const struct profile *recorder_open_profile(const struct recorder *recorder)
{
	return recorder->tally->profile;
}

/* Ends the open tally's time. Its last samples are still to be fetched. */
static struct tally *end_tally(struct recorder *recorder)
{
	struct run_info *info = &recorder->tally->profile->info;
	u64 now = monotonic_ns();

	info->duration_ns = now - recorder->started_ns;
	info->start_ns = realtime_ns() - info->duration_ns;
	info->cpus = capture_sampled_cpus(recorder->capture);
	recorder->started_ns = now;
	recorder->to_realtime_ns = realtime_ns() - capture_now(recorder->capture);
	vec_push(&recorder->ended, recorder->tally);
	recorder->tally = tally_create(recorder->tally->epoch + 1);
	return vec_last(&recorder->ended);
}

static void take_losses(struct recorder *recorder, struct tally *tally)
{
	u64 untracked = capture_totals(recorder->capture).untracked_children;

	for (u32 metric = 0; metric < recorder->settings.sampling->triggers.len; metric++)
		tally->lost_weight[metric] +=
			capture_take_lost_weight(recorder->capture, tally->epoch, metric);
	if (untracked > recorder->untracked_children)
		log_warning("%" PRIu64 " processes were not followed: the kernel's table was full",
			    untracked - recorder->untracked_children);
	recorder->untracked_children = untracked;
}

void recorder_cut(struct recorder *recorder)
{
	struct tally *ended = end_tally(recorder);

	capture_next_epoch(recorder->capture);
	take_losses(recorder, ended);
}

void recorder_stop(struct recorder *recorder)
{
	struct tally *ended = end_tally(recorder);

	capture_stop(recorder->capture);
	take_losses(recorder, ended);
	/* No event is left to come, so one sweep may follow the other. */
	sweep(recorder);
	sweep(recorder);
}

/* Sets off what the tally still needs. */
static bool is_complete(struct recorder *recorder, struct tally *tally)
{
	tally_name_locations(tally, recorder->catalog.symbolizer, true);
	return !tally->unfinished;
}

struct profile *recorder_take(struct recorder *recorder, bool wait)
{
	const struct recorder_settings *settings = &recorder->settings;
	struct tally **ended = recorder->ended.items, *tally;
	AUTO_FREE char *target = NULL;
	struct profile *profile;
	struct utsname system;

	if (!recorder->ended.len)
		return NULL;
	for (tally = ended[0]; !is_complete(recorder, tally); catalog_finish(&recorder->catalog))
		if (!wait)
			return NULL;
	memmove(ended, ended + 1, --recorder->ended.len * vec_item_size(&recorder->ended));

	if (recorder->stream)
		event_stream_detach(recorder->stream);
	profile = tally->profile;
	target = describe_targets(settings->target);
	profile->info.target = profile_intern(profile, target);
	profile->info.host = profile_intern(profile, uname(&system) ? "" : system.nodename);
	finish_metrics(tally, settings->sampling);
	give_advice(tally, settings->target, settings->sampling);
	run_stats_add_tally(&recorder->stats, tally);
	tally->profile = NULL;
	tally_destroy(tally);
	return profile;
}

/* Our own peak is often that of loading, which is over before any worker starts. */
static u64 peak_rss_with(const struct recorder *recorder, u64 workers_peak)
{
	u64 peak = peak_rss(), running = MAX(recorder->running_rss, present_rss(getpid()));

	return peak > recorder->loading_rss ? peak + workers_peak
					    : MAX(peak, running + workers_peak);
}

const struct run_stats *recorder_stats(struct recorder *recorder)
{
	struct capture_totals totals = capture_totals(recorder->capture);
	u64 map_bytes = capture_map_memory(recorder->capture);
	struct run_stats *stats = &recorder->stats;
	u64 workers_peak = 0;

	stats->samples = totals.taken;
	stats->samples_sent = totals.sent;
	stats->lost_to_full_buffer = totals.lost_to_full_buffer;
	stats->lost_to_nesting = totals.lost_to_nesting;
	stats->events_lost = recorder->stream ? event_stream_lost(recorder->stream) : 0;
	stats->user_stacks = totals.user_stacks;
	stats->unwound_in_kernel = totals.walked_in_kernel;
	stats->unwound_in_user = recorder->intake.handed_over;
	stats->verifier_steps = totals.verifier_steps;
	stats->buffer_bytes = totals.buffer_bytes;
	stats->bpf_map_bytes = map_bytes + known_files_peak_memory(recorder->catalog.known_files);
	stats->present.bpf_map_bytes =
		map_bytes + known_files_memory(recorder->catalog.known_files);
	stats->present.rss_bytes = present_rss(getpid());
	stats->present.worker_rss_bytes = catalog_worker_rss(&recorder->catalog);
	stats->files_parsed = recorder->catalog.totals.files_parsed;
	stats->units_parsed = recorder->catalog.totals.units_parsed;
	stats->cache_hits = recorder->catalog.totals.cache_hits;
	stats->pinned_files = binaries_count(&recorder->catalog.binaries);
	stats->tracked_processes = recorder->processes.by_pid.len;
	stats->tracked_threads = capture_tracked_threads(recorder->capture);
	stats->own_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	catalog_add_worker_usage(&recorder->catalog, &stats->own_cpu_ns, &workers_peak);
	stats->peak_rss_bytes = peak_rss_with(recorder, workers_peak);
	return stats;
}
