#include "model/ranking.h"

#include "base/hash.h"
#include "base/jobs.h"
#include "model/culprit.h"

/* This many processes of one name are a crowd: their sum says more than their pids. */
#define SMALLEST_CROWD 4

/* Each part has a table of paths, so more of them would cost memory. */
#define MAX_PARTS	 2
#define SAMPLES_PER_PART 50000

/* All that a frame of a sample touches. It is small, so that millions of samples stay in cache. */
struct label_tally {
	string_id text;
	u32 function; /* 0 for what is not code */
};

struct functions {
	struct table table; /* of struct ranked_function */
	struct label_tally *labels;
};

struct function_tally {
	u64 self, total;
	u32 last_sample; /* the last that added to the total, plus 1 */
};

/* A hash stands for the path, so that depth costs no memory. */
struct path_tally {
	XXH128_hash_t hash;
	struct ranked_path path;
};

/* Of the samples from @first up to @end. */
struct tally {
	struct job job;
	struct tally *whole;
	struct view view;
	const struct functions *functions;
	u32 first, end;
	bool wants_paths;
	struct ranking sums;
	bool *shown; /* for each sample of the view; the parts share it */
	struct table paths;
	struct function_tally *totals; /* in step with the functions */
	u32_vec texts;		       /* of the current sample */
	/* Paths that wait to be looked up together: */
	XXH128_hash_t hashes[TABLE_BATCH];
	struct ranked_path batch[TABLE_BATCH];
	size_t batched;
};

static void add_owner(struct table *owners, const struct view *view, const struct task *task,
		      u64 value)
{
	struct ranked_owner key = { task->process ?: task->comm, task->pid, .count = 1 };

	if (view->options.by == ROOT_TID)
		key = (struct ranked_owner){ task->comm, task->pid, task->tid, .count = 1 };
	else if (view->options.by == ROOT_CGROUP)
		key = (struct ranked_owner){ task->cgroup, .count = 1 };
	((struct ranked_owner *)table_insert(owners, &key, NULL))->value += value;
}

/* From the profile's samples, since the view's may each stand for several tasks. */
static void tally_owners(struct table *owners, const struct view *view, const bool *shown)
{
	const struct profile *profile = view->profile;
	AUTO_FREE u64 *values = must_calloc(profile->tasks.len, sizeof(*values));

	for (u32 i = 0; i < profile->samples.len; i++) {
		const struct sample *sample = table_at(&profile->samples, i);

		if (shown[view_index_of(view, i)])
			values[sample->task] += sample->value;
	}
	for (u32 task = 0; task < profile->tasks.len; task++) {
		if (values[task])
			add_owner(owners, view, profile_task(profile, task), values[task]);
	}
}

static void tally_functions(struct tally *tally, const struct view_sample *sample, u32 index,
			    u32 culprit)
{
	const struct label_tally *labels = tally->functions->labels;

	for (u32 level = 0; level < sample->depth; level++) {
		struct function_tally *entry =
			&tally->totals[labels[sample->labels[level]].function];

		entry->total += entry->last_sample == index + 1 ? 0 : sample->value;
		entry->last_sample = index + 1;
	}
	tally->totals[labels[sample->labels[culprit]].function].self += sample->value;
}

static void flush_paths(struct tally *tally)
{
	table_prefetch(&tally->paths, tally->hashes, sizeof(*tally->hashes), tally->batched);
	for (size_t i = 0; i < tally->batched; i++) {
		struct path_tally *entry = table_insert(&tally->paths, &tally->hashes[i], NULL);

		if (!entry->path.value)
			entry->path.sample = tally->batch[i].sample;
		entry->path.value += tally->batch[i].value;
	}
	tally->batched = 0;
}

static void add_path(struct tally *tally, XXH128_hash_t hash, struct ranked_path path)
{
	tally->hashes[tally->batched] = hash;
	tally->batch[tally->batched] = path;
	if (++tally->batched == TABLE_BATCH)
		flush_paths(tally);
}

static void tally_path(struct tally *tally, const struct view_sample *sample, u32 index)
{
	u32 *texts = vec_reserve(&tally->texts, sample->depth);

	for (u32 level = 0; level < sample->depth; level++)
		texts[level] = tally->functions->labels[sample->labels[level]].text;
	add_path(tally, XXH3_128bits(texts, sample->depth * sizeof(u32)),
		 (struct ranked_path){ index, sample->value });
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

static void functions_init(struct functions *functions, const struct view *view)
{
	functions->table = TABLE_OF(struct ranked_function, self);
	functions->labels = must_calloc(view->labels.len, sizeof(*functions->labels));
	table_intern(&functions->table, &(struct ranked_function){ 0 }, NULL);
	for (u32 i = 0; i < view->labels.len; i++) {
		const struct label *label = view_label(view, i);
		struct ranked_function key = { label->text, label->module, label->kind };

		functions->labels[i].text = label->text;
		if (label_is_code(label))
			functions->labels[i].function = table_intern(&functions->table, &key, NULL);
	}
}

static void tally_samples(struct job *job)
{
	struct tally *tally = container_of(job, struct tally, job);

	for (u32 i = tally->first; i < tally->end; i++) {
		struct view_sample sample;
		u32 culprit;

		if (!view_get(&tally->view, i, &sample))
			continue;
		tally->sums.total += sample.value;
		if (!sample.source)
			continue;
		culprit = culprit_level(&tally->view, &sample);
		add_to_totals(&tally->sums, &tally->view, &sample, culprit);
		tally->shown[i] = true;
		tally_functions(tally, &sample, i, culprit);
		if (tally->wants_paths)
			tally_path(tally, &sample, i);
	}
	flush_paths(tally);
}

static void tally_deinit(struct tally *tally)
{
	view_leave(&tally->view);
	table_deinit(&tally->paths);
	free(tally->totals);
	vec_deinit(&tally->texts);
}

static void add_sums(struct ranking *sums, const struct ranking *part)
{
	sums->total += part->total;
	sums->kept += part->kept;
	sums->in_kernel += part->in_kernel;
	sums->unnamed += part->unnamed;
	sums->user_stacks += part->user_stacks;
	sums->not_whole += part->not_whole;
	for (int state = 0; state < SAMPLE_STATES; state++)
		sums->in_state[state] += part->in_state[state];
}

static void merge_tally(struct job *job)
{
	struct tally *part = container_of(job, struct tally, job), *whole = part->whole;

	add_sums(&whole->sums, &part->sums);
	for (u32 i = 0; i < whole->functions->table.len; i++) {
		whole->totals[i].self += part->totals[i].self;
		whole->totals[i].total += part->totals[i].total;
	}
	table_for_each(struct path_tally, entry, &part->paths)
		add_path(whole, entry->hash, entry->path);
	flush_paths(whole);
	tally_deinit(part);
}

/* A large profile is divided among threads. The sum of all parts is left in the first. */
static void tally_view(struct tally parts[MAX_PARTS], const struct view *view,
		       const struct functions *functions, bool wants_paths)
{
	u64 size = view_size(view), count = MIN(1 + size / SAMPLES_PER_PART, MAX_PARTS);
	struct jobs *jobs = jobs_create(MAX_PARTS - 1, -1);
	bool *shown = must_calloc(size, sizeof(*shown));

	for (u64 i = 0; i < count; i++) {
		parts[i] = (struct tally){
			.job = { tally_samples, merge_tally },
			.whole = parts,
			.view = view_share(view),
			.functions = functions,
			.first = (u32)(size * i / count),
			.end = (u32)(size * (i + 1) / count),
			.wants_paths = wants_paths,
			.shown = shown,
			.paths = TABLE_OF(struct path_tally, path),
			.totals = must_calloc(functions->table.len, sizeof(struct function_tally)),
		};
		if (i)
			jobs_submit(jobs, &parts[i].job);
	}
	tally_samples(&parts->job);
	jobs_destroy(jobs);
}

void ranking_init(struct ranking *ranking, struct view *view, size_t paths)
{
	struct tally parts[MAX_PARTS], *tally = parts;
	struct table owners = TABLE_OF(struct ranked_owner, value);
	struct functions functions;

	view_merge_alike(view);
	functions_init(&functions, view);
	tally_view(parts, view, &functions, paths != 0);
	*ranking = tally->sums;
	ranking->recorded = profile_recorded(view->profile, view->metric_index);

	tally_owners(&owners, view, tally->shown);
	rank_owners(ranking, &owners, view->options.by == ROOT_COMM);
	vec_sort_with(&ranking->owners, compare_owners, (void *)view->profile);
	for (u32 i = 1; i < functions.table.len; i++) {
		struct ranked_function *function = table_at(&functions.table, i);

		function->self = tally->totals[i].self;
		function->total = tally->totals[i].total;
		if (function->total)
			vec_push(&ranking->functions, *function);
	}
	vec_sort_with(&ranking->functions, compare_functions, view);
	rank_paths(ranking, &tally->paths, paths);

	free(tally->shown);
	tally_deinit(tally);
	table_deinit(&owners);
	table_deinit(&functions.table);
	free(functions.labels);
}

void ranking_deinit(struct ranking *ranking)
{
	vec_deinit(&ranking->owners);
	vec_deinit(&ranking->functions);
	vec_deinit(&ranking->paths);
}
