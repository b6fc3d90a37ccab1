#include "collect/dated_samples.h"

static int compare_keys(const struct dated_sample *a, const struct dated_sample *b)
{
	return memcmp(&a->sample, &b->sample, offsetof(struct sample, value));
}

static int by_key_and_time(const void *a, const void *b)
{
	const struct dated_sample *first = a, *second = b;

	return compare_keys(first, second) ?: COMPARE(first->when.from_ns, second->when.from_ns);
}

static void add_count(struct count *sum, const struct count *count)
{
	sum->samples += count->samples;
	sum->weight += count->weight;
	sum->for_cpu += count->for_cpu;
	if (count->longest > sum->longest) {
		sum->longest = count->longest;
		sum->longest_start = count->longest_start;
	}
}

void dated_samples_merge(dated_samples *samples, u64 grain_ns)
{
	struct dated_sample *last = samples->items;

	if (!samples->len)
		return;
	vec_sort(samples, by_key_and_time);
	for (const struct dated_sample *next = last + 1; next <= &vec_last(samples); next++) {
		if (compare_keys(last, next) || next->when.to_ns - last->when.from_ns > grain_ns) {
			*++last = *next;
			continue;
		}
		add_count(&last->count, &next->count);
		last->when.to_ns = MAX(last->when.to_ns, next->when.to_ns);
	}
	samples->len = (size_t)(last + 1 - samples->items);
}
