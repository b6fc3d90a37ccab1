/* The userspace half of the BPF programs. bpf/profile.bpf.c describes how the halves cooperate. */
#include "capture/engine.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>
#include <sched.h>

#include "base/log.h"
#include "capture/bpf/late_walkers.h"
#include "capture/bpf/outputs.h"
#include "capture/bpf/task_maps.h"

#define COUNT_BATCH 512
/* So many of the largest records of a census fit the smallest buffer. */
#define CENSUS_BATCH 32

struct bpf_capture {
	struct capture capture;
	struct programs programs;
	struct late_walkers late_walkers;
	struct probes probes;
	union bpf_phase phase;
	u64 inserted_at_flip;
	u32 verifier_steps;
	u64 untimed_waits; /* that have been warned of */
	bool warned_of_tree;
};

static struct bpf_capture *engine_of(const struct capture *capture)
{
	return container_of(capture, struct bpf_capture, capture);
}

static struct error *init(struct capture *capture)
{
	const struct capture_settings *settings = &capture->settings;
	struct bpf_capture *engine = engine_of(capture);
	language_set expected =
		reads_scripts(settings->sampling) ? late_walkers_expected(settings->cache) : 0;
	struct error *error;

	/* Root in a user namespace has every capability, and gets no further than this. */
	error = outputs_open_buffers(&capture->buffers);
	capture->is_refused = error != NULL;
	TRY(error);
	error = programs_init(&engine->programs, settings, &capture->buffers.sizing, expected);
	capture->is_refused = engine->programs.were_refused;
	TRY(error);
	late_walkers_init(&engine->late_walkers, &engine->programs, settings->cache, expected);
	engine->verifier_steps = programs_verifier_steps(&engine->programs);
	TRY(outputs_connect(&capture->buffers, &engine->programs));
	TRY(probes_add_tracepoints(&engine->probes, &engine->programs, settings->sampling));
	return programs_attach_tracepoints(&engine->programs);
}

static void deinit(struct capture *capture)
{
	probes_deinit(&engine_of(capture)->probes);
	programs_deinit(&engine_of(capture)->programs);
}

static struct error *want_task(struct capture *capture, u32 id, u32 want)
{
	int map = bpf_map__fd(engine_of(capture)->programs.bpf->maps.wanted);
	u32 before = 0;

	bpf_map_lookup_elem(map, &id, &before);
	want |= before;
	if (bpf_map_update_elem(map, &id, &want, BPF_ANY))
		return error_errno("cannot add %u to the targets", id);
	return NULL;
}

static struct error *choose_cgroup(struct capture *capture, u64 id, bool is_chosen)
{
	const struct bpf_map *chosen = engine_of(capture)->programs.bpf->maps.chosen_cgroups;
	int map = bpf_map__fd(chosen);

	if (is_chosen ? bpf_map_update_elem(map, &id, &is_chosen, BPF_ANY)
		      : bpf_map_delete_elem(map, &id))
		return errno == E2BIG ? error_new("more than %u cgroups match; narrow the pattern, "
						  "or use --cgroup",
						  bpf_map__max_entries(chosen))
				      : error_errno("cannot add a cgroup to the targets");
	return NULL;
}

void capture_list_targets(struct capture *capture,
			  void (*take)(void *context, struct process_verdict verdict),
			  void *context)
{
	AUTO_CLOSE int fd =
		bpf_iter_create(bpf_link__fd(engine_of(capture)->programs.bpf->links.list_targets));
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
	return probes_add_uprobes(&engine_of(capture)->probes, &engine_of(capture)->programs,
				  capture->settings.sampling, set);
}

/* When this returns, no sample is still at work under the phase before. */
static void publish_phase(struct capture *capture, union bpf_phase phase)
{
	const struct programs *programs = &engine_of(capture)->programs;

	engine_of(capture)->phase = phase;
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
	struct profile_bpf *bpf = engine_of(capture)->programs.bpf;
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

	for (u32 i = 0; i < engine_of(capture)->programs.workspaces; i++)
		inserted += engine_of(capture)->programs.statuses[i].inserted;
	return inserted;
}

static void warn_of_strange_tree(struct capture *capture)
{
	if (engine_of(capture)->warned_of_tree ||
	    !engine_of(capture)->programs.bpf->bss->losses.strange_tree)
		return;
	engine_of(capture)->warned_of_tree = true;
	log_warning("this kernel keeps mappings in a new way, so all stacks are unwound in "
		    "userspace, which costs more; update profile");
}

/* Moves to @next on the other side, and hands over all that was taken before. */
static void flip(struct capture *capture, union bpf_phase next)
{
	union bpf_phase before = engine_of(capture)->phase;

	next.side = !before.side;
	capture->counted.from_ns = capture->counting_since_ns;
	capture->counting_since_ns = capture_now(capture);
	publish_phase(capture, next);
	capture->counted.to_ns = capture_now(capture);
	engine_of(capture)->inserted_at_flip = total_inserted(capture);
	capture_read_records(capture);
	empty_table(capture, before);
	warn_of_strange_tree(capture);
}

static void drain(struct capture *capture)
{
	flip(capture, engine_of(capture)->phase);
}

static void read_some(struct capture *capture)
{
	if (total_inserted(capture) - engine_of(capture)->inserted_at_flip >
	    capture->buffers.sizing.counts / 2)
		drain(capture);
	else
		capture_read_records(capture);
}

static void run_census_round(struct capture *capture, const struct bpf_link *round)
{
	AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(round));
	char records[CENSUS_BATCH];
	ssize_t count;

	/* The kernel pauses, with EAGAIN, after a million tasks that gave no record. */
	while ((count = read(fd, records, sizeof(records))) > 0 || (count && errno == EAGAIN)) {
		capture_read_records(capture);
		if (capture->handlers.pace_census)
			capture->handlers.pace_census(capture->handlers.context);
	}
	if (count)
		log_warning("threads that wait for long are not counted: %m");
}

/* Nobody knows how long they were, so [lost] cannot show them. */
static void warn_of_untimed_waits(struct capture *capture)
{
	const struct profile_bpf *bpf = engine_of(capture)->programs.bpf;
	u64 untimed = bpf->bss->losses.untimed;

	if (untimed > engine_of(capture)->untimed_waits)
		log_warning("%" PRIu64 " waits were not timed, as the target has grown beyond %u "
			    "threads; narrow it, or start again while they exist",
			    untimed - engine_of(capture)->untimed_waits,
			    bpf_map__max_entries(bpf->maps.waits));
	engine_of(capture)->untimed_waits = untimed;
}

/* See bpf/triggers/waits.h. */
static void take_census(struct capture *capture)
{
	const struct profile_bpf *bpf = engine_of(capture)->programs.bpf;

	if (!engine_of(capture)->programs.times_waits)
		return;
	if (engine_of(capture)->phase.stage != STAGE_OFF)
		run_census_round(capture, bpf->links.describe_waiting);
	run_census_round(capture, bpf->links.settle_waiting);
	/* Outwait any thread that came back to a CPU just before its turn. */
	drain(capture);
	warn_of_untimed_waits(capture);
}

static void begin_epoch(struct capture *capture, u32 epoch, enum stage stage)
{
	struct bpf_timeline *timeline = &engine_of(capture)->programs.bpf->bss->timeline;
	union bpf_phase next = engine_of(capture)->phase;

	next.epoch = epoch;
	next.stage = stage;
	timeline->origin_ns[epoch & 1] = timeline->epoch_ns = capture_now(capture);
	flip(capture, next);
	take_census(capture);
}

static void next_epoch(struct capture *capture)
{
	begin_epoch(capture, engine_of(capture)->phase.epoch + 1, STAGE_SAMPLING);
}

static void forget_ids(struct capture *capture)
{
	union bpf_phase next = engine_of(capture)->phase;

	next.memory++;
	flip(capture, next);
}

static void start(struct capture *capture)
{
	struct bpf_timeline *timeline = &engine_of(capture)->programs.bpf->bss->timeline;
	union bpf_phase next;

	begin_epoch(capture, 0, STAGE_PREPARING);
	next = engine_of(capture)->phase;
	next.stage = STAGE_SAMPLING;
	timeline->origin_ns[0] = timeline->start_ns = capture_now(capture);
	publish_phase(capture, next);
}

static void stop(struct capture *capture)
{
	engine_of(capture)->programs.bpf->bss->timeline.end_ns = capture_now(capture);
	begin_epoch(capture, engine_of(capture)->phase.epoch + 1, STAGE_OFF);
	late_walkers_conclude(&engine_of(capture)->late_walkers);
}

static struct capture_totals add_up(const struct capture *capture)
{
	const struct programs *programs = &engine_of(capture)->programs;
	const struct bpf_losses *losses = &programs->bpf->bss->losses;
	struct capture_totals totals = {
		.lost.by_cause[DROP_NESTED] = losses->busy,
		.lost.by_cause[DROP_TOO_MANY_THREADS] = losses->untimed,
		.untracked_children = losses->untracked,
		.verifier_steps = engine_of(capture)->verifier_steps,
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

static u64 take_lost_weight(struct capture *capture, u32 epoch, u32 metric)
{
	return __atomic_exchange_n(
		&engine_of(capture)->programs.bpf->bss->losses.lost_weight[epoch & 1][metric], 0,
		__ATOMIC_RELAXED);
}

static u64 map_memory(const struct capture *capture)
{
	return programs_map_memory(&engine_of(capture)->programs);
}

static void prune_processes(struct capture *capture)
{
	task_maps_prune(&engine_of(capture)->programs);
}

static u32 tracked_threads(const struct capture *capture)
{
	return task_maps_count_threads(&engine_of(capture)->programs);
}

bool capture_want_scripts(struct capture *capture, enum language language, struct jobs *jobs)
{
	return late_walkers_want(&engine_of(capture)->late_walkers, language, jobs);
}

int capture_files_map(const struct capture *capture)
{
	return bpf_map__fd(engine_of(capture)->programs.bpf->maps.files);
}

int capture_runtimes_map(const struct capture *capture)
{
	return bpf_map__fd(engine_of(capture)->programs.bpf->maps.runtimes);
}

int capture_tables_map(const struct capture *capture)
{
	return bpf_map__fd(engine_of(capture)->programs.bpf->maps.tables);
}

int capture_copies_map(const struct capture *capture)
{
	return bpf_map__fd(engine_of(capture)->programs.bpf->maps.copies);
}

const struct capture_engine bpf_engine = {
	.name = "bpf",
	.size = sizeof(struct bpf_capture),
	.init = init,
	.deinit = deinit,
	.want = want_task,
	.choose_cgroup = choose_cgroup,
	.read = read_some,
	.drain = drain,
	.next_epoch = next_epoch,
	.forget_ids = forget_ids,
	.start = start,
	.stop = stop,
	.totals = add_up,
	.take_lost_weight = take_lost_weight,
	.map_memory = map_memory,
	.prune_processes = prune_processes,
	.tracked_threads = tracked_threads,
};
