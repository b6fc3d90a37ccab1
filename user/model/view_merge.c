/*
 * Merges the samples that a view shows alike. A build has millions, of thousands of processes, but
 * they differ mostly in pids and addresses that no label shows.
 *
 * One pass hashes the labels of every stack, each from its callers' hash. A sample then costs a
 * lookup in place of a walk.
 */
#include "base/hash.h"
#include "model/view.h"

/* With more stacks than this for each sample, few are alike, and the pass would cost more. */
#define MOST_STACKS_PER_SAMPLE 4

struct merged {
	u64 hash;
	struct sample sample;
};

struct hashes {
	u64 *of_task, *of_stack;
};

static u64 *hash_runs(const struct label_runs *runs)
{
	u64 *hashes = must_calloc(runs->only.len, sizeof(*hashes));
	const u32 *starts = runs->starts.items;

	for (size_t i = 0; i < runs->only.len; i++)
		hashes[i] = XXH3_64bits(runs->labels.items + starts[i],
					(starts[i + 1] - starts[i]) * sizeof(u32));
	return hashes;
}

static u64 *hash_stacks(const struct view *view)
{
	AUTO_FREE u64 *of_location = hash_runs(&view->of_location);
	u64 *hashes = must_calloc(view->profile->stacks.len, sizeof(*hashes));

	for (u32 i = 1; i < view->profile->stacks.len; i++) {
		const struct stack *stack = profile_stack(view->profile, i);

		hashes[i] = XXH3_64bits_withSeed(&hashes[stack->callers], sizeof(u64),
						 of_location[stack->location]);
	}
	return hashes;
}

static u64 hash_sample(const struct hashes *hashes, const struct sample *sample)
{
	const u64 parts[] = {
		hashes->of_task[sample->task],
		hashes->of_stack[sample->user_stack],
		hashes->of_stack[sample->kernel_stack],
		(u64)sample->waker << 32 | (u64)sample->metric << 16 | sample->ending << 8 |
			sample->state,
	};

	return XXH3_64bits(parts, sizeof(parts));
}

static void merge_batch(struct view *view, struct table *merged, const struct hashes *hashes,
			u32 first)
{
	const struct sample *samples = view->samples + first;
	u32 count = MIN(view->sample_count - first, TABLE_BATCH);
	u64 keys[TABLE_BATCH];

	for (u32 i = 0; i < count; i++)
		keys[i] = hash_sample(hashes, &samples[i]);
	table_prefetch(merged, keys, sizeof(*keys), count);
	for (u32 i = 0; i < count; i++) {
		bool added;
		u32 index = table_intern(merged, &keys[i], &added);
		struct merged *entry = table_at(merged, index);

		if (added)
			entry->sample = samples[i];
		else
			entry->sample.value += samples[i].value;
		view->merged_into[first + i] = index;
	}
}

void view_merge_alike(struct view *view)
{
	CLEANUP(table_deinit) struct table merged = TABLE_OF(struct merged, sample);
	struct hashes hashes;

	if (view->merged ||
	    view->profile->stacks.len > MOST_STACKS_PER_SAMPLE * (u64)view->sample_count)
		return;
	hashes = (struct hashes){ hash_runs(&view->of_task), hash_stacks(view) };
	view->merged_into = must_calloc(view->sample_count, sizeof(*view->merged_into));
	for (u64 first = 0; first < view->sample_count; first += TABLE_BATCH)
		merge_batch(view, &merged, &hashes, (u32)first);
	free(hashes.of_task);
	free(hashes.of_stack);

	view->merged = must_calloc(merged.len, sizeof(*view->merged));
	for (u32 i = 0; i < merged.len; i++)
		view->merged[i] = ((const struct merged *)table_at(&merged, i))->sample;
	view->samples = view->merged;
	view->sample_count = merged.len;
}
