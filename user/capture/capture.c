#include "capture/capture.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sched.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/cpu_events.h"
#include "capture/cpus.h"
#include "capture/preflight.h"
#include "capture/programs.h"

#define COUNT_BATCH 512

struct capture {
	struct programs programs;
	struct capture_handlers handlers;
	VEC(struct cpu_events) cpus;
	u32 sampled_cpus;
	int epoll_fd;
	union bpf_phase phase;
	s64 clock_offset_ns;
	u32 table_size;
	u64 inserted_at_flip;
	struct ring_merge merge;
};

/*
 * A buffer holds what arrives while we wait for a CPU, which at worst is one stack copy for each
 * sample. Large machines get less for each CPU, to keep the sum within 64 MiB.
 */
static size_t choose_buffer_size(u32 frequency, size_t cpus)
{
	size_t size = frequency > 2000 ? 4 * MIB : (frequency > 200 ? 2 * MIB : MIB);

	while (size > 256 * KIB && size * cpus > 64 * MIB)
		size /= 2;
	return size;
}

static struct error *add_cpu(struct capture *capture, u32 cpu, size_t buffer_size)
{
	struct profile_bpf *bpf = capture->programs.bpf;
	struct cpu_events *events = vec_extend(&capture->cpus, 1);
	struct epoll_event readable = { .events = EPOLLIN };

	TRY(cpu_events_init(events, cpu, buffer_size));
	if (bpf_map_update_elem(bpf_map__fd(bpf->maps.records), &cpu, &events->output_fd, 0) ||
	    bpf_map_update_elem(bpf_map__fd(bpf->maps.urgent_records), &cpu, &events->urgent_fd,
				0) ||
	    epoll_ctl(capture->epoll_fd, EPOLL_CTL_ADD, events->output_fd, &readable))
		return error_errno("cannot connect the buffer of CPU %u", cpu);
	return NULL;
}

static struct error *set_up(struct capture *capture, const struct target_settings *target,
			    const struct sampling_settings *sampling, u32_vec *online)
{
	size_t buffer_size;

	TRY(read_online_cpus(online));
	vec_for_each(cpu, &target->cpus)
		if (!contains_id(online, *cpu))
			return error_new("CPU %u is not online; lscpu lists those that are", *cpu);
	TRY(check_capabilities());
	TRY(check_btf());
	TRY(check_frequency(sampling->frequency));

	buffer_size = choose_buffer_size(sampling->frequency, online->len);
	TRY(programs_init(&capture->programs, target, sampling, buffer_size));
	capture->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (capture->epoll_fd < 0)
		return error_errno("cannot create an epoll descriptor");

	/* Every CPU gets a buffer, sampled or not: a target may map code on any of them. */
	vec_for_each(cpu, online) {
		TRY(add_cpu(capture, *cpu, buffer_size));
		if (target->cpus.len && !contains_id(&target->cpus, *cpu))
			continue;
		TRY(cpu_events_add_clock(&vec_last(&capture->cpus), sampling->frequency,
					 bpf_program__fd(capture->programs.bpf->progs.on_tick)));
		capture->sampled_cpus++;
	}
	return programs_attach_tracepoints(&capture->programs);
}

struct error *capture_create(struct capture **result, const struct target_settings *target,
			     const struct sampling_settings *sampling,
			     struct capture_handlers handlers)
{
	struct capture *capture = must_calloc(1, sizeof(*capture));
	u32_vec online = { 0 };
	struct error *error;

	capture->handlers = handlers;
	capture->table_size = sampling->stack_storage;
	capture->clock_offset_ns = monotonic_offset_ns();
	capture->epoll_fd = -1;
	error = set_up(capture, target, sampling, &online);
	vec_deinit(&online);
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
	vec_for_each(events, &capture->cpus)
		cpu_events_deinit(events);
	vec_deinit(&capture->cpus);
	programs_deinit(&capture->programs);
	ring_merge_deinit(&capture->merge);
	close_fd(&capture->epoll_fd);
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

struct error *capture_want_cgroup(struct capture *capture, int cgroup_fd)
{
	int map = bpf_map__fd(capture->programs.bpf->maps.target_cgroup);

	if (bpf_map_update_elem(map, &(u32){ 0 }, &cgroup_fd, BPF_ANY))
		return error_errno("cannot filter by that cgroup");
	return NULL;
}

int capture_fd(const struct capture *capture)
{
	return capture->epoll_fd;
}

u64 capture_now(const struct capture *capture)
{
	return monotonic_ns() - (u64)capture->clock_offset_ns;
}

static void read_events(struct capture *capture)
{
	struct epoll_event ready[64];
	u64 now;

	/* Polling a perf event is what clears its readiness. */
	while (epoll_wait(capture->epoll_fd, ready, ARRAY_SIZE(ready), 0) == ARRAY_SIZE(ready))
		continue;
	now = capture_now(capture);
	vec_for_each(events, &capture->cpus)
		ring_merge_add(&capture->merge, &events->ring, now);
	ring_merge_run(&capture->merge, now, capture->handlers.event, capture->handlers.context);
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
	u64 counts[COUNT_BATCH];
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

/* Moves to @next on the other side, and hands over all that was taken before. */
static void flip(struct capture *capture, union bpf_phase next)
{
	union bpf_phase before = capture->phase;

	next.side = !before.side;
	publish_phase(capture, next);
	capture->inserted_at_flip = total_inserted(capture);
	read_events(capture);
	empty_table(capture, before);
}

void capture_read(struct capture *capture)
{
	if (total_inserted(capture) - capture->inserted_at_flip > capture->table_size / 2)
		capture_drain(capture);
	else
		read_events(capture);
}

void capture_drain(struct capture *capture)
{
	flip(capture, capture->phase);
}

void capture_next_epoch(struct capture *capture)
{
	union bpf_phase next = capture->phase;

	next.epoch++;
	flip(capture, next);
}

void capture_forget_ids(struct capture *capture)
{
	union bpf_phase next = capture->phase;

	next.memory++;
	flip(capture, next);
}

void capture_start(struct capture *capture)
{
	publish_phase(capture, (union bpf_phase){ .sampling = true });
}

void capture_stop(struct capture *capture)
{
	union bpf_phase next = capture->phase;

	next.sampling = false;
	flip(capture, next);
}

struct capture_totals capture_totals(const struct capture *capture)
{
	const struct programs *programs = &capture->programs;
	const struct bpf_mishaps *mishaps = &programs->bpf->bss->mishaps;
	struct capture_totals totals = {
		.taken = mishaps->busy,
		.lost_to_nesting = mishaps->busy,
		.untracked_children = mishaps->untracked,
		.buffer_bytes = capture->merge.bytes,
	};

	memcpy(totals.lost_weight, mishaps->busy_weight, sizeof(totals.lost_weight));
	for (u32 i = 0; i < programs->workspaces; i++) {
		const struct workspace_status *status = &programs->statuses[i];

		totals.taken += status->taken;
		totals.sent += status->sent;
		totals.lost_to_full_buffer += status->dropped;
		totals.user_stacks += status->user_stacks;
		totals.walked_in_kernel += status->walked;
		for (u32 metric = 0; metric < MAX_METRICS; metric++) {
			totals.lost_weight[0][metric] += status->dropped_weight[0][metric];
			totals.lost_weight[1][metric] += status->dropped_weight[1][metric];
		}
	}
	return totals;
}

u32 capture_sampled_cpus(const struct capture *capture)
{
	return capture->sampled_cpus;
}

u64 capture_map_memory(const struct capture *capture)
{
	return programs_map_memory(&capture->programs);
}

u32 capture_tracked_threads(const struct capture *capture)
{
	const struct bpf_map *threads = capture->programs.bpf->maps.threads;
	u32 key, count = 0;

	/* The iteration starts over if its key is deleted meanwhile, so bound it. */
	while (count < bpf_map__max_entries(threads) &&
	       !bpf_map_get_next_key(bpf_map__fd(threads), count ? &key : NULL, &key))
		count++;
	return count;
}

int capture_files_map(const struct capture *capture)
{
	return bpf_map__fd(capture->programs.bpf->maps.files);
}

int capture_tables_map(const struct capture *capture)
{
	return bpf_map__fd(capture->programs.bpf->maps.tables);
}
