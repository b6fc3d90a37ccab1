#include "record/owned_cgroups.h"

#include "base/log.h"

/* A cgroup is announced just before it can be listed, so one search may come too early. */
#define SEARCHES_FOR_NEW_CGROUP 2
/* Where cgroups are many and keep coming, searching takes a fiftieth of the time at most. */
#define REST_PER_SEARCH 50

struct search {
	struct owned_cgroups *owned;
	struct profile *all; /* has a task for each cgroup */
	struct table chosen;
};

static bool judge(void *context, u64 id, const char *path)
{
	struct search *search = context;
	struct task task = { .cgroup = profile_intern(search->all, path) };

	pods_label_task(search->owned->pods, search->all, &task);
	profile_add_task(search->all, task);
	if (selection_has(&search->owned->owners, search->all, &task))
		table_insert(&search->chosen, &id, NULL);
	return true;
}

static struct error *tell_capture(struct capture *capture, const struct table *ids,
				  const struct table *except, bool is_chosen)
{
	table_for_each(const u64, id, ids)
		if (!table_find(except, id))
			TRY(capture_choose_cgroup(capture, *id, is_chosen));
	return NULL;
}

/* Sets *@miss, unless that is NULL, to why none is chosen. */
static struct error *search_hierarchy(struct owned_cgroups *owned, char **miss)
{
	struct search search = { owned, profile_create(), SET_OF(u64) };
	CLEANUP(table_deinit) struct table before = owned->chosen;
	u64 start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	pods_refresh(owned->pods);
	owned->pods_listed_ns = owned->pods->listed_ns;
	cgroups_walk(owned->cgroups, judge, &search);
	owned->chosen = search.chosen;
	if (miss && !owned->chosen.len)
		*miss = selection_explain_miss(&owned->owners, search.all);
	profile_destroy(search.all);
	owned->next_search_ns =
		monotonic_ns() + REST_PER_SEARCH * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start);
	TRY(tell_capture(owned->capture, &before, &owned->chosen, false));
	return tell_capture(owned->capture, &owned->chosen, &before, true);
}

struct error *owned_cgroups_init(struct owned_cgroups *owned, const struct target_settings *target,
				 bool may_wait)
{
	AUTO_FREE char *miss = NULL;

	owned->owners = (struct selection){ .container = target->container,
					    .unit = target->unit,
					    .pod = target->pod };
	owned->chosen = SET_OF(u64);
	if (!names_owners(target))
		return NULL;
	if (!owned->cgroups->mount)
		return error_new("containers, units and pods are known by their cgroups, and "
				 "cgroup v2 is not mounted; mount it first");
	TRY(search_hierarchy(owned, &miss));
	if (miss && target->pod && !owned->pods->root)
		return error_new(NO_POD_FOLDERS);
	if (miss && !may_wait)
		return error_new("%s", miss);
	if (miss)
		log_warning("so far %s", miss);
	return NULL;
}

void owned_cgroups_deinit(struct owned_cgroups *owned)
{
	table_deinit(&owned->chosen);
}

void owned_cgroups_note(struct owned_cgroups *owned, const struct record *record)
{
	if (record->type == RECORD_NEW_CGROUP || record->type == RECORD_LOST)
		owned->searches_due = SEARCHES_FOR_NEW_CGROUP;
}

void owned_cgroups_update(struct owned_cgroups *owned)
{
	struct error *error;

	if (!selection_is_set(&owned->owners) || monotonic_ns() < owned->next_search_ns ||
	    (!owned->searches_due && owned->pods_listed_ns == owned->pods->listed_ns))
		return;
	owned->searches_due -= owned->searches_due != 0;
	error = search_hierarchy(owned, NULL);
	if (error)
		log_warning("%s", error->message);
	error_free(error);
}
