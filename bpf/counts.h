/*
 * Where a sample goes: into a count table if userspace knows all its ids, else through the buffer.
 * A full table sends it through the buffer too. Only a full buffer loses it, and that is counted.
 */
#pragma once

#include "frames.h"
#include "native/rules.h"
#include "updates.h"

/* Userspace empties one while the other is in use. */
struct count_table {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct count_key);
	__type(value, struct count);
} counts_0 SEC(".maps"), counts_1 SEC(".maps");

/* The ids that userspace has been sent. A collision forgets one, which only costs a record. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, __u64);
} seen SEC(".maps");

/* Says whether @id has been sent in this phase, and if @mark, notes that it now has. */
static __always_inline bool check_seen(__u64 id, __u64 phase_word, bool mark)
{
	union bpf_phase now = { .word = phase_word };
	__u64 tag = id ^ mix(now.epoch, (__u64)now.memory << 32), *slot;

	slot = bpf_map_lookup_elem(&seen, &(__u32){ id >> settings.seen_shift });
	/* All CPUs read the slots of common ids; even an idle write takes their line away. */
	if (slot && mark && *slot != tag)
		*slot = tag;
	return slot && *slot == tag;
}

/* The same, where a call costs less than the verifier's time. */
__noinline bool was_seen(__u64 id, __u64 phase_word, bool mark)
{
	return !id || check_seen(id, phase_word, mark);
}

static __always_inline bool ids_seen(const struct lease *lease, bool mark)
{
	const struct count_key *key = &lease->workspace->sample.key;
	__u64 now = lease->phase.word;

	return was_seen(key->task, now, mark) && was_seen(key->user_callers, now, mark) &&
	       was_seen(key->user_leaf.code, now, mark) &&
	       was_seen(key->kernel_callers, now, mark) && was_seen(key->script, now, mark);
}

static __always_inline void lose_weight(__u32 epoch, __u8 metric, __u64 weight)
{
	__sync_fetch_and_add(&losses.lost_weight[epoch & 1][metric], weight);
}

static __always_inline struct count *find_count(const struct lease *lease,
						const struct count_key *key)
{
	return lease->phase.side ? bpf_map_lookup_elem(&counts_1, key)
				 : bpf_map_lookup_elem(&counts_0, key);
}

static __always_inline void add_to(struct count *sum, __u64 samples, __u64 weight)
{
	__sync_fetch_and_add(&sum->samples, samples);
	__sync_fetch_and_add(&sum->weight, weight);
}

/* A key is of one thread, whose waits end one after the other. */
static __always_inline void add_wait_to(struct count *sum, const struct count *wait)
{
	sum->for_cpu += wait->for_cpu;
	if (wait->longest > sum->longest) {
		sum->longest = wait->longest;
		sum->longest_start = wait->longest_start;
	}
}

static __always_inline bool add_to_table(struct lease *lease, const struct count_record *record)
{
	struct count *sum = find_count(lease, &record->key);

	if (sum) {
		add_to(sum, record->count.samples, record->count.weight);
		if (settings.times_waits && record->key.is_wait)
			add_wait_to(sum, &record->count);
		return true;
	}
	if (lease->phase.side ? !try_add_entry(&counts_1, &record->key, &record->count)
			      : !try_add_entry(&counts_0, &record->key, &record->count))
		return false;
	lease->status->inserted++;
	return true;
}

/* The tables hold only the present epoch. */
static __noinline void add_count(void *ctx, struct lease *lease, struct count_record *record)
{
	record->type = RECORD_COUNT;
	record->is_echo = record->epoch == lease->phase.epoch && add_to_table(lease, record);
	if (record->is_echo) {
		if (settings.echo_counts)
			send(ctx, record, sizeof(*record), false);
	} else if (send(ctx, record, sizeof(*record), false)) {
		lease->status->sent++;
	} else {
		lease->status->dropped += record->count.samples;
		lose_weight(record->epoch, record->key.metric, record->count.weight);
	}
}

static __always_inline struct count_record *begin_count(struct workspace *workspace, __u32 epoch)
{
	__builtin_memset(&workspace->count, 0, sizeof(workspace->count));
	workspace->count.epoch = epoch;
	return &workspace->count;
}

static __noinline void add_sample(void *ctx, struct lease *lease)
{
	const struct sample_record *sample = &lease->workspace->sample;
	struct count_record *record = begin_count(lease->workspace, sample->epoch);

	record->key = sample->key;
	record->count.samples = 1;
	record->count.weight = sample->weight;
	add_count(ctx, lease, record);
}

/* Script frames may have left room for native ones that did not come. The copy runs upwards. */
static __always_inline void close_up_frames(struct workspace *workspace)
{
	__u64 to = native_frames_size(&workspace->sample), from = workspace->script_at;
	__u64 size = workspace->sample.script_frames * sizeof(struct script_frame);

	opaque(to);
	opaque(from);
	opaque(size);
	if (to != from && to <= FURTHEST_SCRIPT_FRAMES && from <= FURTHEST_SCRIPT_FRAMES &&
	    size <= MAX_FRAMES_SIZE - FURTHEST_SCRIPT_FRAMES)
		bpf_probe_read_kernel((char *)workspace->tail + to, size,
				      (char *)workspace->tail + from);
}

/* Puts the ranges and the handover after the frames. Returns the size of the whole record. */
__noinline __u64 pack_sample(struct workspace *workspace)
{
	__u64 frames, ranges, size;
	void *end;

	if (!workspace)
		return 0;
	close_up_frames(workspace);
	frames = native_frames_size(&workspace->sample) +
		 workspace->sample.script_frames * sizeof(struct script_frame);
	ranges = workspace->sample.ranges * sizeof(struct code_range);
	opaque(frames);
	opaque(ranges);
	if (frames > MAX_FRAMES_SIZE || ranges > sizeof(workspace->walker.ranges))
		return 0;
	end = (char *)workspace->tail + frames;
	bpf_probe_read_kernel(end, ranges, workspace->walker.ranges);
	size = sizeof(workspace->sample) + frames + ranges;
	if (!(workspace->sample.flags & SAMPLE_HANDED_OVER))
		return size;
	bpf_probe_read_kernel(end + ranges, sizeof(workspace->handover), &workspace->handover);
	return size + sizeof(workspace->handover);
}

/*
 * 0 unless the sample should wake the reader. That takes an interrupt, which may hit a tracepoint
 * that we sample, whose sample would raise the next one. So a thread must have moved on since.
 */
__noinline __u64 wake_id(struct workspace *workspace)
{
	__u64 id;

	if (!workspace || !workspace->urgent)
		return 0;
	id = workspace->sample.key.task ^
	     id_of_words(&workspace->handover.start, sizeof(workspace->handover.start));
	return id == workspace->woke_for ? 0 : id;
}

static __always_inline bool send_sample(void *ctx, struct lease *lease)
{
	struct workspace *workspace = lease->workspace;
	__u64 wake = wake_id(workspace), size = pack_sample(workspace);

	opaque(size);
	if (size > sizeof(workspace->sample) + sizeof(workspace->tail) ||
	    !send(ctx, &workspace->sample, size, wake))
		return false;
	if (wake)
		workspace->woke_for = wake;
	lease->status->sent++;
	return true;
}

/* A count has no time. An image that userspace has yet to meet may turn out to want that. */
__noinline bool needs_time(const struct workspace *workspace)
{
	const struct known_file *image;

	if (!workspace)
		return false;
	image = bpf_map_lookup_elem(&files, &(__u64){ workspace->sample.task.image });
	return !image || image->table == WANTS_TIMES;
}

static __always_inline void count_sample(void *ctx, struct lease *lease, __u64 weight)
{
	struct sample_record *sample = &lease->workspace->sample;
	bool handed_over = sample->flags & SAMPLE_HANDED_OVER;
	bool must_send = handed_over ||
			 (lease->workspace->has_generated_frames && needs_time(lease->workspace));
	struct count *sum =
		must_send || settings.echo_counts ? NULL : find_count(lease, &sample->key);

	sample->weight = weight;
	/* A key got into the table only after its ids had been seen. */
	if (sum) {
		add_to(sum, 1, weight);
	} else if (!must_send && ids_seen(lease, false)) {
		add_sample(ctx, lease);
	} else if (!send_sample(ctx, lease)) {
		lease->status->dropped++;
		lose_weight(sample->epoch, sample->key.metric, weight);
	} else if (!handed_over) {
		ids_seen(lease, true);
	}
}
