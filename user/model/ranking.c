#include "model/ranking.h"

#include "base/hash.h"
#include "model/culprit.h"

/* This many processes of one name are a crowd: their sum says more than their pids. */
#define SMALLEST_CROWD 4

struct function_tally {
	struct ranked_function function;
	u32 last_sample; /* the last that added to the total, plus 1 */
};

/* A hash stands for the path, so that depth costs no memory. */
struct path_tally {
	XXH128_hash_t hash;
	struct ranked_path path;
};

struct tally {
	struct table owners, functions, paths;
	u32 *function_of_label;
	u32_vec texts; /* of the current sample */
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

static void tally_stack(struct tally *tally, const struct view *view,
			const struct view_sample *sample, u32 index, u32 culprit)
{
	struct path_tally *path;
	XXH128_hash_t hash;

	tally->texts.len = 0;
	for (u32 level = 0; level < sample->depth; level++) {
		u32 label = sample->labels[level];
		struct function_tally *entry;

		vec_push(&tally->texts, view_label(view, label)->text);
		if (tally->function_of_label[label] == TABLE_NONE)
			continue;
		entry = table_at(&tally->functions, tally->function_of_label[label]);
		if (entry->last_sample != index + 1)
			entry->function.total += sample->value;
		entry->last_sample = index + 1;
		if (level == culprit)
			entry->function.self += sample->value;
	}
	hash = XXH3_128bits(tally->texts.items, tally->texts.len * sizeof(u32));
	path = table_insert(&tally->paths, &hash, NULL);
	path->path.sample = index;
	path->path.value += sample->value;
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

static void tally_init(struct tally *tally, const struct view *view)
{
	*tally = (struct tally){
		.owners = TABLE_OF(struct ranked_owner, value),
		.functions = TABLE_OF(struct function_tally, function.self),
		.paths = TABLE_OF(struct path_tally, path),
		.function_of_label = must_calloc(view->labels.len, sizeof(u32)),
	};
	for (u32 i = 0; i < view->labels.len; i++) {
		const struct label *label = view_label(view, i);
		struct ranked_function key = { label->text, label->module, label->kind };

		tally->function_of_label[i] = label_is_code(label)
						      ? table_intern(&tally->functions, &key, NULL)
						      : TABLE_NONE;
	}
}

static void tally_deinit(struct tally *tally)
{
	table_deinit(&tally->owners);
	table_deinit(&tally->functions);
	table_deinit(&tally->paths);
	free(tally->function_of_label);
	vec_deinit(&tally->texts);
}

void ranking_init(struct ranking *ranking, struct view *view)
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
		tally_stack(&tally, view, &sample, i, culprit);
	}

	rank_owners(ranking, &tally.owners, view->options.by == ROOT_COMM);
	vec_sort_with(&ranking->owners, compare_owners, (void *)view->profile);
	table_for_each(struct function_tally, entry, &tally.functions) {
		if (entry->function.total)
			vec_push(&ranking->functions, entry->function);
	}
	vec_sort_with(&ranking->functions, compare_functions, view);
	table_for_each(struct path_tally, entry, &tally.paths)
		vec_push(&ranking->paths, entry->path);
	vec_sort(&ranking->paths, compare_paths);
	tally_deinit(&tally);
}

void ranking_deinit(struct ranking *ranking)
{
	vec_deinit(&ranking->owners);
	vec_deinit(&ranking->functions);
	vec_deinit(&ranking->paths);
}
