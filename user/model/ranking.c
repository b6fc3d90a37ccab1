#include "model/ranking.h"

#include "base/hash.h"
#include "model/culprit.h"

/* This many processes of one name are a crowd: their sum says more than their pids. */
#define SMALLEST_CROWD 4

/* All that a frame of a sample touches. It is small, so that millions of samples stay in cache. */
struct label_tally {
	string_id text;
	u32 function; /* 0 for what is not code */
};

struct function_tally {
	u64 total;
	u32 last_sample; /* the last that added to the total, plus 1 */
};

/* A hash stands for the path, so that depth costs no memory. */
struct path_tally {
	XXH128_hash_t hash;
	struct ranked_path path;
};

struct tally {
	struct table owners, functions, paths;
	struct label_tally *labels;
	struct function_tally *totals; /* in step with the functions */
	u32_vec texts;		       /* of the current sample */
	/* Paths that wait to be looked up together: */
	XXH128_hash_t hashes[TABLE_BATCH];
	struct ranked_path batch[TABLE_BATCH];
	size_t batched;
};

static void tally_owner(struct tally *tally, const struct view *view, const struct sample *sample)
{
	const struct task *task = profile_task(view->profile, sample->task);
	struct ranked_owner key = { task->process ?: task->comm, task->pid, .count = 1 };

	if (view->options.by == ROOT_TID)
		key = (struct ranked_owner){ task->comm, task->pid, task->tid, .count = 1 };
	else if (view->options.by == ROOT_CGROUP)
		key = (struct ranked_owner){ task->cgroup, .count = 1 };
	((struct ranked_owner *)table_insert(&tally->owners, &key, NULL))->value += sample->value;
}

static void tally_functions(struct tally *tally, const struct view_sample *sample, u32 index,
			    u32 culprit)
{
	u32 own = tally->labels[sample->labels[culprit]].function;

	for (u32 level = 0; level < sample->depth; level++) {
		struct function_tally *entry =
			&tally->totals[tally->labels[sample->labels[level]].function];

		entry->total += entry->last_sample == index + 1 ? 0 : sample->value;
		entry->last_sample = index + 1;
	}
	((struct ranked_function *)table_at(&tally->functions, own))->self += sample->value;
}

static void flush_paths(struct tally *tally)
{
	table_prefetch(&tally->paths, tally->hashes, tally->batched);
	for (size_t i = 0; i < tally->batched; i++) {
		struct path_tally *entry = table_insert(&tally->paths, &tally->hashes[i], NULL);

		entry->path.sample = tally->batch[i].sample;
		entry->path.value += tally->batch[i].value;
	}
	tally->batched = 0;
}

static void tally_path(struct tally *tally, const struct view_sample *sample, u32 index)
{
	u32 *texts = vec_reserve(&tally->texts, sample->depth);

	for (u32 level = 0; level < sample->depth; level++)
		texts[level] = tally->labels[sample->labels[level]].text;
	tally->hashes[tally->batched] = XXH3_128bits(texts, sample->depth * sizeof(u32));
	tally->batch[tally->batched] = (struct ranked_path){ index, sample->value };
	if (++tally->batched == TABLE_BATCH)
		flush_paths(tally);
}

static void add_to_totals(struct ranking *ranking, const struct view *view,
			  const struct view_sample *sample, u32 culprit)
{
	const struct sample *source = sample->source;

	ranking->kept += sample->value;
	ranking->in_state[source->state] += sample->value;
	if (source->kernel_stack)
		ranking->in_kernel += sample->value;
	if (view_label(view, sample->labels[culprit])->unnamed)
		ranking->unnamed += sample->value;
	if (view->options.no_user_stacks)
		return;
	if (source->user_stack || source->ending != STACK_WHOLE)
		ranking->user_stacks += sample->value;
	if (source->ending != STACK_WHOLE)
		ranking->not_whole += sample->value;
}

/* Ties go by text, not by id, so that a saved profile ranks as the live one did. */
static int compare_owners(const void *left, const void *right, void *profile)
{
	const struct ranked_owner *a = left, *b = right;
	int order = COMPARE(b->value, a->value)
			    ?: strcmp(profile_string(profile, a->name),
				      profile_string(profile, b->name));

	return order ?: COMPARE((u64)a->pid << 32 | a->tid, (u64)b->pid << 32 | b->tid);
}

static int compare_functions(const void *left, const void *right, void *view)
{
	const struct ranked_function *a = left, *b = right;
	int order = COMPARE(b->self, a->self) ?: COMPARE(b->total, a->total);

	order = order ?: strcmp(view_string(view, a->text), view_string(view, b->text));
	return order ?: strcmp(view_string(view, a->module), view_string(view, b->module));
}

static int compare_paths(const void *left, const void *right)
{
	const struct ranked_path *a = left, *b = right;

	return COMPARE(b->value, a->value) ?: COMPARE(a->sample, b->sample);
}

/* A crowd becomes one row, except for a member that outweighs all the others together. */
static void rank_owners(struct ranking *ranking, const struct table *owners, bool merge_crowds)
{
	struct namesakes {
		string_id name;
		u32 count;
		u64 value;
		struct ranked_owner crowd;
	};
	struct table names = TABLE_OF(struct namesakes, count);

	table_for_each(struct ranked_owner, owner, owners) {
		struct namesakes *all = table_insert(&names, &owner->name, NULL);

		all->count++;
		all->value += owner->value;
	}
	table_for_each(struct ranked_owner, owner, owners) {
		struct namesakes *all = table_find(&names, &owner->name);

		if (!merge_crowds || all->count < SMALLEST_CROWD || owner->value > all->value / 2) {
			vec_push(&ranking->owners, *owner);
			continue;
		}
		all->crowd.name = owner->name;
		all->crowd.count++;
		all->crowd.value += owner->value;
	}
	table_for_each(struct namesakes, all, &names) {
		if (all->crowd.count)
			vec_push(&ranking->owners, all->crowd);
	}

	table_deinit(&names);
}

/* Of millions of paths few are wanted, so those that cannot be among them are never sorted. */
static void rank_paths(struct ranking *ranking, const struct table *paths, size_t wanted)
{
	struct ranked_path lightest = { 0 };

	table_for_each(struct path_tally, entry, paths) {
		if (compare_paths(&entry->path, &lightest) > 0)
			continue;
		vec_push(&ranking->paths, entry->path);
		if (ranking->paths.len / 2 < wanted)
			continue;
		vec_sort(&ranking->paths, compare_paths);
		ranking->paths.len = wanted;
		lightest = vec_last(&ranking->paths);
	}
	vec_sort(&ranking->paths, compare_paths);
	ranking->paths.len = MIN(ranking->paths.len, wanted);
}

static void tally_init(struct tally *tally, const struct view *view)
{
	*tally = (struct tally){
		.owners = TABLE_OF(struct ranked_owner, value),
		.functions = TABLE_OF(struct ranked_function, self),
		.paths = TABLE_OF(struct path_tally, path),
		.labels = must_calloc(view->labels.len, sizeof(*tally->labels)),
	};
	table_intern(&tally->functions, &(struct ranked_function){ 0 }, NULL);
	for (u32 i = 0; i < view->labels.len; i++) {
		const struct label *label = view_label(view, i);
		struct ranked_function key = { label->text, label->module, label->kind };

		tally->labels[i].text = label->text;
		if (label_is_code(label))
			tally->labels[i].function = table_intern(&tally->functions, &key, NULL);
	}
	tally->totals = must_calloc(tally->functions.len, sizeof(*tally->totals));
}

static void tally_deinit(struct tally *tally)
{
	table_deinit(&tally->owners);
	table_deinit(&tally->functions);
	table_deinit(&tally->paths);
	free(tally->labels);
	free(tally->totals);
	vec_deinit(&tally->texts);
}

void ranking_init(struct ranking *ranking, struct view *view, size_t paths)
{
	struct tally tally;

	*ranking = (struct ranking){ .recorded = view->metric.lost };
	table_for_each(const struct sample, sample, &view->profile->samples) {
		if (sample->metric == view->metric_index)
			ranking->recorded += sample->value;
	}

	tally_init(&tally, view);
	for (u32 i = 0; i < view_size(view); i++) {
		struct view_sample sample;
		u32 culprit;

		if (!view_get(view, i, &sample))
			continue;
		ranking->total += sample.value;
		if (!sample.source)
			continue;
		culprit = culprit_level(view, &sample);
		add_to_totals(ranking, view, &sample, culprit);
		tally_owner(&tally, view, sample.source);
		tally_functions(&tally, &sample, i, culprit);
		if (paths)
			tally_path(&tally, &sample, i);
	}
	flush_paths(&tally);

	rank_owners(ranking, &tally.owners, view->options.by == ROOT_COMM);
	vec_sort_with(&ranking->owners, compare_owners, (void *)view->profile);
	for (u32 i = 1; i < tally.functions.len; i++) {
		struct ranked_function *function = table_at(&tally.functions, i);

		function->total = tally.totals[i].total;
		if (function->total)
			vec_push(&ranking->functions, *function);
	}
	vec_sort_with(&ranking->functions, compare_functions, view);
	rank_paths(ranking, &tally.paths, paths);
	tally_deinit(&tally);
}

void ranking_deinit(struct ranking *ranking)
{
	vec_deinit(&ranking->owners);
	vec_deinit(&ranking->functions);
	vec_deinit(&ranking->paths);
}
