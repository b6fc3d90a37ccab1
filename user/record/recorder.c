#include "record/recorder.h"

#include <malloc.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/priority.h"
#include "base/usage.h"
#include "capture/limits.h"
#include "capture/preflight.h"
#include "collect/dispatch.h"
#include "collect/eviction.h"
#include "collect/metrics.h"
#include "record/advice.h"
#include "record/background.h"
#include "record/owned_cgroups.h"
#include "record/targets.h"
#include "record/uprobes.h"

/* Counts are fetched and named this often, so that little is left for the end. */
#define TICK_NS (250 * NS_PER_MS)
/* Where no one waits for the end, waking less often matters more. */
#define SLOW_TICK_NS NS_PER_S
#define SWEEP_NS     NS_PER_S
#define PRUNE_NS     (8 * NS_PER_S)

struct recorder {
	struct recorder_settings settings;
	struct memory_budget memory;
	struct symbol_settings symbols; /* with their share of that */
	struct capture *capture;
	struct targets targets;
	struct processes processes;
	struct cgroups cgroups;
	struct pods pods;
	struct owned_cgroups owned;
	struct cache *cache; /* or NULL */
	struct background background;
	const struct services *services; /* theirs */
	struct catalog catalog;
	struct intake intake;
	struct epochs epochs;
	struct dispatch dispatch;
	struct stream *stream; /* or NULL */
	struct run_stats stats;
	int epoll_fd, wake_fd, cgroup_fd;
	u64 next_tick_ns, next_sweep_ns, next_prune_ns;
	u64 map_bytes;		      /* at the start */
	u64 loading_rss, running_rss; /* the peak before the run; the most seen during it */
	u64 peak_with_workers;	      /* once they have been let go */
};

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

static struct error *create_capture(struct recorder *recorder, struct capture_settings *wanted)
{
	struct error *no_cache = cache_open(&recorder->cache, &recorder->symbols.cache, true);
	struct error *error;

	wanted->cache = recorder->cache;
	error = capture_create(&recorder->capture, *wanted, dispatch_handlers(&recorder->dispatch));
	/* A run that cannot start says only why. */
	if (no_cache && !error)
		log_warning("%s", no_cache->message);
	error_free(no_cache);
	return error;
}

static struct error *set_up(struct recorder *recorder)
{
	const struct recorder_settings *settings = &recorder->settings;
	struct capture_settings wanted = { settings->target, settings->sampling,
					   .memory = &recorder->memory.shares };
	bool use_tables = !settings->sampling->frame_pointers_only;

	TRY(check_procfs());
	TRY(memory_budget_check(&recorder->memory));
	TRY(claim_descriptors(settings->sampling));
	TRY(targets_init(&recorder->targets, settings->target));
	if (settings->target->cgroup)
		TRY(cgroups_open(&recorder->cgroups, settings->target->cgroup, &recorder->cgroup_fd,
				 &wanted.cgroup_id));
	wanted.cgroup_fd = recorder->cgroup_fd;
	TRY(create_capture(recorder, &wanted));
	recorder->owned = (struct owned_cgroups){ .capture = recorder->capture,
						  .cgroups = &recorder->cgroups,
						  .pods = &recorder->pods };
	TRY(owned_cgroups_init(&recorder->owned, settings->target, settings->goes_on));
	epochs_init(&recorder->epochs, recorder->capture, settings->sampling);
	TRY(create_wait_set(recorder));
	recorder->memory.in_kernel = recorder->map_bytes = capture_map_memory(recorder->capture);
	TRY(background_init(
		&recorder->background,
		(struct background_settings){ recorder->capture, &recorder->symbols,
					      &recorder->memory, recorder->cache, use_tables,
					      reads_scripts(settings->sampling) &&
						      capture_has_bpf(recorder->capture),
					      recorder->wake_fd }));
	TRY(targets_register(&recorder->targets, recorder->capture, &recorder->processes,
			     settings->command));
	/* It gets the descriptors that the targets' events have left. */
	catalog_init(&recorder->catalog, *recorder->services, &recorder->memory, use_tables);
	intake_init(&recorder->intake, &recorder->catalog, &recorder->processes,
		    &recorder->cgroups);
	return place_uprobes(&wanted, recorder->capture, &recorder->catalog);
}

static struct placement *observe(void *context, const struct record *record)
{
	struct recorder *recorder = context;

	targets_note_exit(&recorder->targets, record);
	owned_cgroups_note(&recorder->owned, record);
	return recorder->stream && !recorder->dispatch.has_stopped
		       ? stream_take(recorder->stream, record)
		       : NULL;
}

struct error *recorder_create(struct recorder **result, struct recorder_settings settings)
{
	struct recorder *recorder = must_calloc(1, sizeof(*recorder));
	struct error *error;

	recorder->settings = settings;
	memory_budget_init(&recorder->memory);
	recorder->symbols = *settings.symbols;
	recorder->symbols.budget = recorder->memory.shares.symbols;
	recorder->epoll_fd = recorder->wake_fd = recorder->cgroup_fd = -1;
	recorder->services = &recorder->background.services;
	recorder->dispatch =
		(struct dispatch){ &recorder->epochs,  &recorder->intake, &recorder->processes,
				   recorder->services, observe,		  recorder };
	processes_init(&recorder->processes, !names_tasks(settings.target),
		       &recorder->background.inspector);
	recorder->processes.stalls = &recorder->catalog.pool.stalls;
	recorder->processes.catch_up = dispatch_catch_up;
	recorder->processes.context = &recorder->dispatch;
	cgroups_init(&recorder->cgroups);
	pods_init(&recorder->pods);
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
	recorder->processes.catch_up = NULL;
	background_deinit(&recorder->background);
	cache_close(recorder->cache);
	catalog_deinit(&recorder->catalog);
	epochs_deinit(&recorder->epochs);
	capture_destroy(recorder->capture);
	intake_deinit(&recorder->intake);
	targets_deinit(&recorder->targets);
	processes_deinit(&recorder->processes);
	cgroups_deinit(&recorder->cgroups);
	owned_cgroups_deinit(&recorder->owned);
	pods_deinit(&recorder->pods);
	run_stats_deinit(&recorder->stats);
	memory_budget_deinit(&recorder->memory);
	close_fd(&recorder->epoll_fd);
	close_fd(&recorder->wake_fd);
	close_fd(&recorder->cgroup_fd);
	free(recorder);
}

void recorder_stream_to(struct recorder *recorder, struct stream *stream)
{
	recorder->stream = stream;
}

void recorder_start(struct recorder *recorder)
{
	/* People profile when the machine is overloaded, and the buffers must still be read. */
	raise_this_thread_alone();
	recorder->loading_rss = peak_rss();
	malloc_trim(0); /* we may have read all of the kernel's BTF */
	keep_large_blocks_out_of_heap();
	if (recorder->stream)
		stream_attach(recorder->stream, recorder->capture, recorder->epochs.open,
			      recorder->services);
	/* Otherwise that waits for a task whose cgroup is not found. */
	if (recorder->settings.goes_on)
		cgroups_warn_if_partial(&recorder->cgroups);
	pods_refresh(&recorder->pods);
	epochs_start(&recorder->epochs);
	recorder->next_tick_ns = monotonic_ns() + TICK_NS;
	recorder->next_prune_ns = monotonic_ns() + PRUNE_NS;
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

static void evict(struct recorder *recorder, u64 now, bool must_forget)
{
	if (!eviction_begin(&recorder->catalog, now) && !must_forget)
		return;
	capture_forget_ids(recorder->capture);
	tally_name_locations(recorder->epochs.open, recorder->services, false);
}

static void trim(struct recorder *recorder, u64 now)
{
	/* With twice as many as the kernel can hold, it has been forgetting them anyway. */
	evict(recorder, now,
	      tally_age_callers(recorder->epochs.open,
				2 * capture_remembered_ids(recorder->capture)));
	background_dismiss_idle(&recorder->background, now);
}

static void tick(struct recorder *recorder, u64 now)
{
	recorder->next_tick_ns = now + (recorder->settings.goes_on ? SLOW_TICK_NS : TICK_NS);
	capture_drain(recorder->capture);
	tally_name_locations(recorder->epochs.open, recorder->services, false);
	if (now >= recorder->next_prune_ns) {
		recorder->next_prune_ns = now + PRUNE_NS;
		capture_prune_processes(recorder->capture);
	}
	if (now < recorder->next_sweep_ns)
		return;
	recorder->next_sweep_ns = now + SWEEP_NS;
	if (capture_follow_cpus(recorder->capture))
		processes_note_gap(&recorder->processes, capture_now(recorder->capture));
	recorder->running_rss = MAX(recorder->running_rss, present_rss(getpid()));
	sweep(recorder);
	pods_refresh(&recorder->pods);
	trim(recorder, now);
}

void recorder_work(struct recorder *recorder)
{
	u64 now = monotonic_ns();
	size_t modules = recorder->epochs.open->modules.len;
	eventfd_t finished_jobs;

	if (!eventfd_read(recorder->wake_fd, &finished_jobs))
		services_collect(recorder->services);
	if (now >= recorder->next_tick_ns)
		tick(recorder, now);
	else
		capture_read(recorder->capture);
	owned_cgroups_update(&recorder->owned);
	if (eviction_is_urgent(&recorder->catalog, now))
		evict(recorder, now, false);
	/* A count that is held may lie in code that is leaving. */
	if (!recorder->intake.held_counts)
		eviction_finish(&recorder->catalog);
	recorder->memory.in_kernel =
		recorder->map_bytes + known_files_memory(recorder->services->known_files);
	/* A new file is read at once, before anything can overwrite it. */
	if (recorder->epochs.open->modules.len > modules)
		tally_name_locations(recorder->epochs.open, recorder->services, false);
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
	return recorder->epochs.open->profile;
}

void recorder_cut(struct recorder *recorder)
{
	epochs_cut(&recorder->epochs);
}

void recorder_stop(struct recorder *recorder)
{
	epochs_stop(&recorder->epochs);
	recorder->dispatch.has_stopped = true;
	memory_budget_warn_of_kills(&recorder->memory);
	/* No record is left to come, so one sweep may follow the other. */
	sweep(recorder);
	sweep(recorder);
}

struct profile *recorder_take(struct recorder *recorder, bool wait)
{
	const struct recorder_settings *settings = &recorder->settings;
	struct tally *tally = epochs_take(&recorder->epochs, recorder->services, wait);
	AUTO_FREE char *target = NULL;
	struct profile *profile;
	struct utsname system;

	if (!tally)
		return NULL;
	if (recorder->stream)
		stream_detach(recorder->stream);
	profile = tally->profile;
	target = describe_targets(settings->target);
	profile->info.target = profile_intern(profile, target);
	profile->info.host = profile_intern(profile, uname(&system) ? "" : system.nodename);
	pods_label(&recorder->pods, profile);
	finish_metrics(tally, settings->sampling);
	give_advice(tally, settings->target, settings->sampling);
	run_stats_add_tally(&recorder->stats, tally);
	tally->profile = NULL;
	tally_destroy(tally);
	return profile;
}

/* Our own peak is often that of loading, which is over before any worker starts. */
static u64 peak_rss_with_workers(const struct recorder *recorder)
{
	u64 peak = peak_rss(), running = MAX(recorder->running_rss, present_rss(getpid()));
	u64 workers = background_peak_rss(&recorder->background);

	if (recorder->peak_with_workers)
		return MAX(peak, recorder->peak_with_workers);
	return peak > recorder->loading_rss ? peak + workers : MAX(peak, running + workers);
}

void recorder_let_workers_go(struct recorder *recorder)
{
	background_stop(&recorder->background);
	recorder->peak_with_workers = peak_rss_with_workers(recorder);
}

const struct run_stats *recorder_stats(struct recorder *recorder)
{
	struct capture_totals totals = capture_totals(recorder->capture);
	u64 map_bytes = capture_map_memory(recorder->capture);
	struct run_stats *stats = &recorder->stats;

	stats->engine = totals.engine;
	stats->samples = totals.taken;
	stats->samples_sent = totals.sent;
	stats->lost_in_kernel = totals.lost;
	stats->lost_records = recorder->dispatch.lost_records;
	stats->events_lost = recorder->stream ? stream_lost(recorder->stream) : 0;
	stats->user_stacks = totals.user_stacks;
	stats->unwound_in_kernel = totals.walked_in_kernel;
	stats->unwound_in_user = recorder->intake.handed_over;
	stats->verifier_steps = totals.verifier_steps;
	stats->buffer_bytes = totals.buffer_bytes;
	stats->bpf_map_bytes = map_bytes + known_files_peak_memory(recorder->services->known_files);
	stats->present.bpf_map_bytes =
		map_bytes + known_files_memory(recorder->services->known_files);
	stats->present.rss_bytes = present_rss(getpid());
	stats->present.worker_rss_bytes = background_present_rss(&recorder->background);
	stats->files_parsed = recorder->background.totals.files_parsed;
	stats->units_parsed = recorder->background.totals.units_parsed;
	stats->cache_hits = recorder->background.totals.cache_hits;
	stats->pinned_files = recorder->catalog.pool.pinned;
	stats->tracked_processes = recorder->processes.by_pid.len;
	stats->tracked_threads = capture_tracked_threads(recorder->capture);
	stats->own_cpu_ns =
		clock_ns(CLOCK_PROCESS_CPUTIME_ID) + background_cpu_ns(&recorder->background);
	stats->peak_rss_bytes = peak_rss_with_workers(recorder);
	return stats;
}
