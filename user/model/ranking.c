#include "model/ranking.h"

#include "base/hash.h"
#include "base/prefix.h"
#include "model/culprit.h"
#include "model/traits.h"

/* All that a frame of a sample touches. It is small, so that millions of samples stay in cache. */
struct label_sum {
	string_id text;
	u32 function; /* 0 for what is not code */
};

struct functions {
	struct table table; /* of struct ranked_function */
	struct label_sum *labels;
};

struct function_sum {
	u64 self, total, as_caller;
	u64 under_named_caller;
	u32 last_sample; /* the last that added to the total, plus 1 */
};

/* A hash stands for the path, so that depth costs no memory. */
struct path_sum {
	XXH128_hash_t hash;
	struct ranked_path path;
};

struct named_caller {
	u32 function;
	string_id caller;
	u64 value;
};

struct ranker {
	struct view *view;
	struct ranking *sums;
	struct functions functions;
	bool *shown; /* for each sample of the view */
	struct table paths;
	struct function_sum *totals; /* in step with the functions */
	bool has_callers;
	u64 *blamed; /* for each label: as the culprit, or else as the caller */
	struct table named_callers;
	u32_vec levels, texts; /* of the current sample */
	/* Paths that wait to be looked up together: */
	XXH128_hash_t hashes[TABLE_BATCH];
	struct ranked_path batch[TABLE_BATCH];
	size_t batched;
};

static void note_named_caller(struct ranker *ranker, const struct view_sample *sample, u32 level)
{
	const struct label_sum *labels = ranker->functions.labels;
	u32 caller = named_caller_level(ranker->view, sample, level);
	struct named_caller key = { labels[sample->labels[level]].function,
				    caller ? labels[sample->labels[caller]].text : 0 };
	struct named_caller *entry = table_insert(&ranker->named_callers, &key, NULL);
	struct function_sum *sum = &ranker->totals[key.function];

	entry->value += sample->value;
	if (entry->value <= sum->under_named_caller)
		return;
	sum->under_named_caller = entry->value;
	((struct ranked_function *)table_at(&ranker->functions.table, key.function))->named_caller =
		key.caller;
}

static void sum_functions(struct ranker *ranker, const struct view_sample *sample, u32 index,
			  u32 culprit)
{
	const struct label_sum *labels = ranker->functions.labels;

	for (u32 level = 0; level < sample->own_depth; level++) {
		struct function_sum *entry =
			&ranker->totals[labels[sample->labels[level]].function];

		entry->total += entry->last_sample == index + 1 ? 0 : sample->value;
		entry->last_sample = index + 1;
	}
	ranker->totals[labels[sample->labels[culprit]].function].self += sample->value;
	if (ranker->has_callers) {
		culprit = caller_level(ranker->view, sample);
		ranker->totals[labels[sample->labels[culprit]].function].as_caller += sample->value;
	}
	ranker->blamed[sample->labels[culprit]] += sample->value;
	if (view_label(ranker->view, sample->labels[culprit])->unnamed)
		note_named_caller(ranker, sample, culprit);
}

static u32 common_start(const struct view *view, string_id a, string_id b)
{
	const char *left = view_string(view, a), *right = view_string(view, b);
	u32 length = 0;

	while (left[length] && left[length] == right[length])
		length++;
	return length;
}

static void flush_paths(struct ranker *ranker)
{
	table_prefetch(&ranker->paths, ranker->hashes, sizeof(*ranker->hashes), ranker->batched);
	for (size_t i = 0; i < ranker->batched; i++) {
		struct path_sum *entry = table_insert(&ranker->paths, &ranker->hashes[i], NULL);
		struct ranked_path *path = &entry->path, *more = &ranker->batch[i];

		if (!path->value)
			*path = (struct ranked_path){ more->sample, more->root, ONE_THREAD_NAME };
		if (path->root != more->root)
			path->common = MIN(path->common,
					   common_start(ranker->view, path->root, more->root));
		path->value += more->value;
	}
	ranker->batched = 0;
}

static void add_path(struct ranker *ranker, XXH128_hash_t hash, struct ranked_path path)
{
	ranker->hashes[ranker->batched] = hash;
	ranker->batch[ranker->batched] = path;
	if (++ranker->batched == TABLE_BATCH)
		flush_paths(ranker);
}

static void sum_path(struct ranker *ranker, const struct view_sample *sample, u32 index,
		     u32 culprit)
{
	const struct label_sum *labels = ranker->functions.labels;
	const struct view *view = ranker->view;
	u32 *texts = vec_reserve(&ranker->texts, sample->depth);

	find_telling_levels(view, sample, culprit, &ranker->levels);
	for (size_t i = 0; i < ranker->levels.len; i++)
		texts[i] = labels[sample->labels[ranker->levels.items[i]]].text;
	if (view->options.by == ROOT_COMM)
		texts[0] = view_owner(view, sample->source->task);
	add_path(ranker, XXH3_128bits(texts, ranker->levels.len * sizeof(u32)),
		 (struct ranked_path){ index, labels[sample->labels[0]].text,
				       .value = sample->value });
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
	if (!sample->is_whole)
		ranking->not_whole += sample->value;
}

/* Ties go by text, not by id, so that a saved profile ranks as the live one did. */
static int compare_functions(const void *left, const void *right, void *view)
{
	const struct ranked_function *a = left, *b = right;
	int order = COMPARE(b->self, a->self) ?: COMPARE(b->total, a->total);

	order = order ?: strcmp(view_string(view, a->text), view_string(view, b->text));
	return order ?: strcmp(view_string(view, a->module), view_string(view, b->module));
}

static int compare_callers(const void *left, const void *right, void *view)
{
	const struct ranked_function *a = left, *b = right;

	return COMPARE(b->as_caller, a->as_caller) ?: compare_functions(a, b, view);
}

static int compare_lines(const void *left, const void *right)
{
	const struct ranked_line *a = left, *b = right;

	return COMPARE(b->value, a->value) ?: COMPARE(a->line, b->line);
}

static int compare_paths(const void *left, const void *right)
{
	const struct ranked_path *a = left, *b = right;

	return COMPARE(b->value, a->value) ?: COMPARE(a->sample, b->sample);
}

/* Of millions of paths few are wanted, so those that cannot be among them are never sorted. */
static void rank_paths(struct ranking *ranking, const struct table *paths, size_t wanted)
{
	struct ranked_path lightest = { 0 };

	table_for_each(struct path_sum, entry, paths) {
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

static void functions_init(struct functions *functions, const struct view *view)
{
	functions->table = TABLE_OF(struct ranked_function, self);
	functions->labels = must_calloc(view->labels.len, sizeof(*functions->labels));
	table_intern(&functions->table, &(struct ranked_function){ 0 }, NULL);
	for (u32 i = 0; i < view->labels.len; i++) {
		const struct label *label = view_label(view, i);
		struct ranked_function key = { label->text, label->module, label->kind,
					       label->language };

		functions->labels[i].text = label->text;
		if (label_is_code(label))
			functions->labels[i].function = table_intern(&functions->table, &key, NULL);
	}
}

static void sum_samples(struct ranker *ranker, bool wants_paths)
{
	for (u32 i = 0; i < view_size(ranker->view); i++) {
		struct view_sample sample;
		u32 culprit;

		if (!view_get(ranker->view, i, &sample))
			continue;
		ranker->sums->total += sample.value;
		if (!sample.source)
			continue;
		culprit = culprit_level(ranker->view, &sample);
		add_to_totals(ranker->sums, ranker->view, &sample, culprit);
		ranker->shown[i] = true;
		sum_functions(ranker, &sample, i, culprit);
		if (wants_paths)
			sum_path(ranker, &sample, i, culprit);
	}
	flush_paths(ranker);
}

static void rank_functions(struct ranking *ranking, const struct ranker *ranker)
{
	const struct view *view = ranker->view;

	for (u32 i = 0; i < view->labels.len; i++) {
		const struct label *label = view_label(view, i);
		u32 index = ranker->functions.labels[i].function;

		if (ranker->totals[index].total && !ranker->totals[index].self)
			((struct ranked_function *)table_at(&ranker->functions.table, index))
				->is_dull =
				label->unnamed || (find_traits(view, label) & TRAIT_BOILERPLATE);
	}
	for (u32 i = 1; i < ranker->functions.table.len; i++) {
		struct ranked_function *function = table_at(&ranker->functions.table, i);

		function->self = ranker->totals[i].self;
		function->total = ranker->totals[i].total;
		function->as_caller = ranker->totals[i].as_caller;
		if (function->total)
			vec_push(&ranking->functions, *function);
		if (function->as_caller)
			vec_push(&ranking->callers, *function);
	}
	vec_sort_with(&ranking->functions, compare_functions, ranker->view);
	vec_sort_with(&ranking->callers, compare_callers, ranker->view);
}

static void rank_lines(struct ranking *ranking, const struct ranker *ranker,
		       const struct ranked_function *function)
{
	CLEANUP(table_deinit) struct table lines = TABLE_OF(struct ranked_line, value);
	u32 wanted = table_index(&ranker->functions.table, function);

	for (u32 i = 0; i < ranker->view->labels.len; i++) {
		const struct label *label = view_label(ranker->view, i);
		struct ranked_line key = { label->file, label->line };

		if (ranker->functions.labels[i].function == wanted && ranker->blamed[i] &&
		    label->file && label->line)
			((struct ranked_line *)table_insert(&lines, &key, NULL))->value +=
				ranker->blamed[i];
	}
	vec_append(&ranking->lines, lines.entries, lines.len);
	vec_sort(&ranking->lines, compare_lines);
}

/* After a colon comes the name of a probe, or in perf's files letters that modify an event. */
static bool is_probe(const struct view *view)
{
	const char *name = profile_string(view->profile, view->metric.name);
	const char *rest = strchrnul(name, ':');

	return starts_with(name, "context-switches") || starts_with(name, "cpu-migrations") ||
	       rest[strspn(rest, ":ukhIGHpPSDWebR")];
}

static void ranker_init(struct ranker *ranker, struct view *view, struct ranking *sums)
{
	*ranker = (struct ranker){ view, sums, .paths = TABLE_OF(struct path_sum, path) };
	functions_init(&ranker->functions, view);
	ranker->has_callers = is_probe(view);
	ranker->blamed = must_calloc(view->labels.len, sizeof(*ranker->blamed));
	ranker->named_callers = TABLE_OF(struct named_caller, value);
	ranker->shown = must_calloc(view_size(view), sizeof(*ranker->shown));
	ranker->totals = must_calloc(ranker->functions.table.len, sizeof(*ranker->totals));
}

static void ranker_deinit(struct ranker *ranker)
{
	table_deinit(&ranker->functions.table);
	free(ranker->functions.labels);
	free(ranker->shown);
	table_deinit(&ranker->paths);
	free(ranker->totals);
	free(ranker->blamed);
	table_deinit(&ranker->named_callers);
	vec_deinit(&ranker->levels);
	vec_deinit(&ranker->texts);
}

void ranking_init(struct ranking *ranking, struct view *view, size_t paths)
{
	CLEANUP(ranker_deinit) struct ranker ranker;

	*ranking =
		(struct ranking){ .recorded = profile_recorded(view->profile, view->metric_index) };
	view_merge_alike(view);
	ranker_init(&ranker, view, ranking);
	sum_samples(&ranker, paths != 0);

	rank_owners(&ranking->owners, view, ranker.shown);
	rank_functions(ranking, &ranker);
	if (ranking->functions.len)
		rank_lines(ranking, &ranker, ranking->callers.items ?: ranking->functions.items);
	rank_paths(ranking, &ranker.paths, paths);
}

void ranking_deinit(struct ranking *ranking)
{
	vec_deinit(&ranking->owners);
	vec_deinit(&ranking->functions);
	vec_deinit(&ranking->paths);
	vec_deinit(&ranking->callers);
	vec_deinit(&ranking->lines);
}
