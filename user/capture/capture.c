#include "capture/capture.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/buffer_set.h"
#include "capture/kernel_bugs.h"
#include "capture/late_walkers.h"
#include "capture/preflight.h"
#include "capture/programs.h"
#include "capture/task_maps.h"

#define COUNT_BATCH 512
/* So many of the largest records of a census fit the smallest buffer. */
#define CENSUS_BATCH 32

struct capture {
	struct capture_settings settings;
	struct programs programs;
	struct late_walkers late_walkers;
	struct probes probes;
	struct capture_handlers handlers;
	struct buffer_set buffers;
	union bpf_phase phase;
	s64 clock_offset_ns;
	u64 inserted_at_flip;
	u32 verifier_steps;
	u64 untimed_waits; /* that have been warned of */
	bool warned_of_tree;
	struct ring_merge merge;
};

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

static struct error *check_engine(const struct sampling_settings *sampling)
{
	if (sampling->engine == ENGINE_BPF)
		return NULL;
	TRY(check_stack_reads());
	vec_for_each(trigger, &sampling->triggers)
		if (trigger->kind == TRIGGER_UPROBE)
			return check_uprobe_output();
	return NULL;
}

static struct error *set_up(struct capture *capture)
{
	struct cache *cache = capture->settings.cache;
	language_set expected =
		reads_scripts(capture->settings.sampling) ? late_walkers_expected(cache) : 0;

	TRY(buffer_set_init(&capture->buffers, &capture->settings));
	TRY(check_engine(capture->settings.sampling));
	TRY(check_capabilities());
	TRY(check_btf());
	TRY(check_frequency(capture->settings.sampling->frequency));
	TRY(buffer_set_open(&capture->buffers));
	TRY(programs_init(&capture->programs, &capture->settings, &capture->buffers.sizing,
			  expected));
	late_walkers_init(&capture->late_walkers, &capture->programs, cache, expected);
	capture->verifier_steps = programs_verifier_steps(&capture->programs);
	TRY(buffer_set_connect(&capture->buffers, &capture->programs));
	TRY(probes_add_tracepoints(&capture->probes, &capture->programs,
				   capture->settings.sampling));
	return programs_attach_tracepoints(&capture->programs);
}

struct error *capture_create(struct capture **result, struct capture_settings settings,
			     struct capture_handlers handlers)
{
	struct capture *capture = must_calloc(1, sizeof(*capture));
	struct error *error;

	capture->handlers = handlers;
	capture->settings = settings;
	capture->clock_offset_ns = monotonic_offset_ns();
	error = set_up(capture);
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
	probes_deinit(&capture->probes);
	buffer_set_deinit(&capture->buffers);
	programs_deinit(&capture->programs);
	ring_merge_deinit(&capture->merge);
	free(capture);
}

struct error *capture_want(struct capture *capture, u32 id, u32 want)
{
	int map = bpf_map__fd(capture->programs.bpf->maps.wanted);
	u32 before = 0;

	bpf_map_lookup_elem(map, &id, &before);
	want |= before;
	if (bpf_map_update_elem(map, &id, &want, BPF_ANY))
		return error_errno("cannot add %u to the targets", id);
	return NULL;
}

void capture_list_targets(struct capture *capture,
			  void (*take)(void *context, struct process_verdict verdict),
			  void *context)
{
	AUTO_CLOSE int fd =
		bpf_iter_create(bpf_link__fd(capture->programs.bpf->links.list_targets));
	struct process_verdict verdicts[512];
	ssize_t size;

	while ((size = read(fd, verdicts, sizeof(verdicts))) > 0 || (size && errno == EAGAIN))
		for (ssize_t i = 0; i < size / (ssize_t)sizeof(*verdicts); i++)
			take(context, verdicts[i]);
	if (size)
		log_warning("the mappings of processes older than the run are not streamed: %m");
}

struct error *capture_add_uprobes(struct capture *capture, const struct uprobe_set *set)
{
	return probes_add_uprobes(&capture->probes, &capture->programs, capture->settings.sampling,
				  set);
}

int capture_fd(const struct capture *capture)
{
	return capture->buffers.epoll_fd;
}

u64 capture_now(const struct capture *capture)
{
	return monotonic_ns() - (u64)capture->clock_offset_ns;
}

static void read_records(struct capture *capture)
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

/* When this returns, no sample is still at work under the phase before. */
static void publish_phase(struct capture *capture, union bpf_phase phase)
{
	const struct programs *programs = &capture->programs;

	capture->phase = phase;
	__atomic_store_n(&programs->bpf->bss->phase.word, phase.word, __ATOMIC_SEQ_CST);
	for (u32 i = 0; i < programs->workspaces; i++) {
		const __u64 *turn = &programs->statuses[i].turn;
		u64 held = __atomic_load_n(turn, __ATOMIC_SEQ_CST);

		while ((held & 1) && __atomic_load_n(turn, __ATOMIC_SEQ_CST) == held)
			sched_yield();
	}
}

static void empty_table(struct capture *capture, union bpf_phase phase)
{
	struct profile_bpf *bpf = capture->programs.bpf;
	int table = bpf_map__fd(phase.side ? bpf->maps.counts_1 : bpf->maps.counts_0);
	struct count_key keys[COUNT_BATCH];
	struct count counts[COUNT_BATCH];
	u32 position, *from = NULL;
	int status;

	do {
		u32 found = COUNT_BATCH;

		status = bpf_map_lookup_and_delete_batch(table, from, &position, keys, counts,
							 &found, NULL);
		if (status && errno != ENOENT) {
			log_warning("cannot read the kernel's counts: %m");
			return;
		}
		for (u32 i = 0; i < found; i++)
			capture->handlers.count(capture->handlers.context, phase.epoch, &keys[i],
						counts[i]);
		from = &position;
	} while (!status);
}

static u64 total_inserted(const struct capture *capture)
{
	u64 inserted = 0;

	for (u32 i = 0; i < capture->programs.workspaces; i++)
		inserted += capture->programs.statuses[i].inserted;
	return inserted;
}

static void warn_of_strange_tree(struct capture *capture)
{
	if (capture->warned_of_tree || !capture->programs.bpf->bss->losses.strange_tree)
		return;
	capture->warned_of_tree = true;
	log_warning("this kernel keeps mappings in a new way, so all stacks are unwound in "
		    "userspace, which costs more; update profile");
}

/* Moves to @next on the other side, and hands over all that was taken before. */
static void flip(struct capture *capture, union bpf_phase next)
{
	union bpf_phase before = capture->phase;

	next.side = !before.side;
	publish_phase(capture, next);
	capture->inserted_at_flip = total_inserted(capture);
	read_records(capture);
	empty_table(capture, before);
	warn_of_strange_tree(capture);
}

void capture_read(struct capture *capture)
{
	if (total_inserted(capture) - capture->inserted_at_flip >
	    capture->buffers.sizing.counts / 2)
		capture_drain(capture);
	else
		read_records(capture);
}

void capture_drain(struct capture *capture)
{
	flip(capture, capture->phase);
}

static void run_census_round(struct capture *capture, const struct bpf_link *round)
{
	AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(round));
	char records[CENSUS_BATCH];
	ssize_t count;

	/* The kernel pauses, with EAGAIN, after a million tasks that gave no record. */
	while ((count = read(fd, records, sizeof(records))) > 0 || (count && errno == EAGAIN)) {
		read_records(capture);
		if (capture->handlers.pace_census)
			capture->handlers.pace_census(capture->handlers.context);
	}
	if (count)
		log_warning("threads that wait for long are not counted: %m");
}

/* Nobody knows how long they were, so [lost] cannot show them. */
static void warn_of_untimed_waits(struct capture *capture)
{
	const struct profile_bpf *bpf = capture->programs.bpf;
	u64 untimed = bpf->bss->losses.untimed;

	if (untimed > capture->untimed_waits)
		log_warning("%" PRIu64 " waits were not timed, as the target has grown beyond %u "
			    "threads; narrow it, or start again while they exist",
			    untimed - capture->untimed_waits,
			    bpf_map__max_entries(bpf->maps.waits));
	capture->untimed_waits = untimed;
}

/* See bpf/triggers/waits.h. */
static void take_census(struct capture *capture)
{
	const struct profile_bpf *bpf = capture->programs.bpf;

	if (!capture->programs.times_waits)
		return;
	if (capture->phase.stage != STAGE_OFF)
		run_census_round(capture, bpf->links.describe_waiting);
	run_census_round(capture, bpf->links.settle_waiting);
	/* Outwait any thread that came back to a CPU just before its turn. */
	capture_drain(capture);
	warn_of_untimed_waits(capture);
}

static void begin_epoch(struct capture *capture, u32 epoch, enum stage stage)
{
	union bpf_phase next = capture->phase;

	next.epoch = epoch;
	next.stage = stage;
	capture->programs.bpf->bss->timeline.epoch_ns = capture_now(capture);
	flip(capture, next);
	take_census(capture);
}

void capture_next_epoch(struct capture *capture)
{
	begin_epoch(capture, capture->phase.epoch + 1, STAGE_SAMPLING);
}

void capture_forget_ids(struct capture *capture)
{
	union bpf_phase next = capture->phase;

	next.memory++;
	flip(capture, next);
}

u32 capture_remembered_ids(const struct capture *capture)
{
	return 1U << capture->buffers.sizing.seen_bits;
}

void capture_start(struct capture *capture)
{
	union bpf_phase next;

	warn_of_limits(capture);
	begin_epoch(capture, 0, STAGE_PREPARING);
	next = capture->phase;
	next.stage = STAGE_SAMPLING;
	capture->programs.bpf->bss->timeline.start_ns = capture_now(capture);
	publish_phase(capture, next);
}

void capture_stop(struct capture *capture)
{
	capture->programs.bpf->bss->timeline.end_ns = capture_now(capture);
	begin_epoch(capture, capture->phase.epoch + 1, STAGE_OFF);
	late_walkers_conclude(&capture->late_walkers);
}

struct capture_totals capture_totals(const struct capture *capture)
{
	const struct programs *programs = &capture->programs;
	const struct bpf_losses *losses = &programs->bpf->bss->losses;
	struct capture_totals totals = {
		.engine = "bpf",
		.lost.by_cause[DROP_NESTED] = losses->busy,
		.lost.by_cause[DROP_TOO_MANY_THREADS] = losses->untimed,
		.untracked_children = losses->untracked,
		.buffer_bytes = capture->merge.bytes,
		.verifier_steps = capture->verifier_steps,
	};

	totals.taken = drops_sum(&totals.lost);
	for (u32 i = 0; i < programs->workspaces; i++) {
		const struct workspace_status *status = &programs->statuses[i];

		totals.taken += status->taken;
		totals.sent += status->sent;
		totals.lost.by_cause[DROP_BUFFER_FULL] += status->dropped;
		totals.user_stacks += status->user_stacks;
		totals.walked_in_kernel += status->walked;
	}
	return totals;
}

u64 capture_take_lost_weight(struct capture *capture, u32 epoch, u32 metric)
{
	return __atomic_exchange_n(
		&capture->programs.bpf->bss->losses.lost_weight[epoch & 1][metric], 0,
		__ATOMIC_RELAXED);
}

bool capture_follow_cpus(struct capture *capture)
{
	return buffer_set_follow(&capture->buffers);
}

u32 capture_sampled_cpus(const struct capture *capture)
{
	return buffer_set_sampled(&capture->buffers);
}

u64 capture_map_memory(const struct capture *capture)
{
	return programs_map_memory(&capture->programs);
}

void capture_prune_processes(const struct capture *capture)
{
	task_maps_prune(&capture->programs);
}

u32 capture_tracked_threads(const struct capture *capture)
{
	return task_maps_count_threads(&capture->programs);
}

bool capture_want_scripts(struct capture *capture, enum language language, struct jobs *jobs)
{
	return late_walkers_want(&capture->late_walkers, language, jobs);
}

int capture_files_map(const struct capture *capture)
{
	return bpf_map__fd(capture->programs.bpf->maps.files);
}

int capture_runtimes_map(const struct capture *capture)
{
	return bpf_map__fd(capture->programs.bpf->maps.runtimes);
}

int capture_tables_map(const struct capture *capture)
{
	return bpf_map__fd(capture->programs.bpf->maps.tables);
}
