#include "model/owner_ranking.h"

#include "model/pid_sets.h"

struct owner_ranker {
	const struct view *view;
	ranked_owner_vec *owners;
	struct table keys;    /* in step with those */
	struct table members; /* a set of pids for each */
};

static u32 find_owner(struct owner_ranker *ranker, u32 task)
{
	struct owner_key key = view_owner_key(ranker->view, task);
	bool is_new;
	u32 index = table_intern(&ranker->keys, &key, &is_new);

	if (is_new)
		vec_push(ranker->owners, { key.name, .tid = key.tid });
	return index;
}

static void add_member(struct owner_ranker *ranker, u32 index, u32 pid)
{
	struct ranked_owner *owner = &ranker->owners->items[index];

	if (root_groups_processes(ranker->view->options.by))
		pid = 0;
	if (pid_sets_add(&ranker->members, index, pid))
		owner->pid = owner->count++ ? 0 : pid;
}

static void add_pooled_members(struct owner_ranker *ranker)
{
	table_for_each(const struct pid_page, page, &ranker->view->profile->pooled_pids) {
		u32 task = (u32)page->set, owner;

		if (page->set != pool_set(task, ranker->view->metric_index))
			continue;
		owner = find_owner(ranker, task);
		for (u32 i = 0; i < PIDS_PER_PAGE; i++)
			if (pid_page_has(page, i))
				add_member(ranker, owner, page->first + i);
	}
}

/* Ties go by text, not by id, so that a saved profile ranks as the live one did. */
static int compare_owners(const void *left, const void *right, void *view)
{
	const struct ranked_owner *a = left, *b = right;
	int order = COMPARE(b->value, a->value)
			    ?: strcmp(view_string(view, a->name), view_string(view, b->name));

	return order ?: COMPARE((u64)a->pid << 32 | a->tid, (u64)b->pid << 32 | b->tid);
}

/* From the profile's samples, since the view's may each stand for several tasks. */
void rank_owners(ranked_owner_vec *owners, struct view *view, const bool *shown)
{
	struct owner_ranker ranker = { view, owners, SET_OF(struct owner_key), PID_SETS };
	const struct profile *profile = view->profile;
	AUTO_FREE u64 *values = must_calloc(profile->tasks.len, sizeof(*values));

	for (u32 i = 0; i < profile->samples.len; i++) {
		const struct sample *sample = profile_sample(profile, i);

		if (shown[view_index_of(view, i)])
			values[sample->task] += sample->value;
	}
	for (u32 i = 0; i < profile->tasks.len; i++) {
		const struct task *task = profile_task(profile, i);
		u32 owner;

		if (!values[i])
			continue;
		owner = find_owner(&ranker, i);
		owners->items[owner].value += values[i];
		if (!task->is_pool)
			add_member(&ranker, owner, task->pid);
	}
	add_pooled_members(&ranker);
	table_deinit(&ranker.keys);
	table_deinit(&ranker.members);
	vec_sort_with(owners, compare_owners, view);
}
