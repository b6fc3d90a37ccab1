#include "model/selection.h"

#include <fnmatch.h>

#include "base/near_names.h"
#include "base/prefix.h"
#include "base/text_stream.h"
#include "model/cgroup_owner.h"
#include "model/owner.h"

#define MOST_LISTED 6

static bool is_glob_of(const char *glob, const char *name)
{
	return !strcmp(glob, name) || !fnmatch(glob, name, 0);
}

static bool has_cgroup(const char *wanted, const char *path)
{
	size_t length;

	wanted += strspn(wanted, "/");
	path += strspn(path, "/");
	for (length = strlen(wanted); length && wanted[length - 1] == '/';)
		length--;
	return !length ||
	       (!strncmp(path, wanted, length) && (!path[length] || path[length] == '/'));
}

/* kubectl shows an ID as containerd://ID. */
static bool has_container(const char *wanted, const char *name, const char *cgroup)
{
	AUTO_FREE char *id = cgroup_container_id(cgroup);
	const char *scheme = strstr(wanted, "://");

	if (id && starts_with(id, scheme ? scheme + strlen("://") : wanted))
		return true;
	for (; name; name = strchr(name, '/')) {
		name += *name == '/';
		if (!strcmp(name, wanted))
			return true;
	}
	return false;
}

static bool has_unit(const char *wanted, const char *unit)
{
	AUTO_FREE char *service = must_asprintf("%s.service", wanted);

	return is_glob_of(wanted, unit) || is_glob_of(service, unit);
}

static const char *wanted_name(const struct selection *selection, enum view_root root)
{
	return (const char *[]){ [ROOT_PROCESS] = selection->comm,
				 [ROOT_CGROUP] = selection->cgroup,
				 [ROOT_CONTAINER] = selection->container,
				 [ROOT_UNIT] = selection->unit,
				 [ROOT_POD] = selection->pod }[root];
}

static bool has_owner(const struct selection *selection, enum view_root root,
		      const struct profile *profile, const struct task *task)
{
	const char *wanted = wanted_name(selection, root);
	AUTO_FREE char *name = wanted ? owner_name(profile, task, root) : NULL;

	if (!name)
		return !wanted;
	switch (root) {
	case ROOT_CGROUP:
		return has_cgroup(wanted, name);
	case ROOT_CONTAINER:
		return has_container(wanted, name, profile_string(profile, task->cgroup));
	case ROOT_UNIT:
		return has_unit(wanted, name);
	case ROOT_POD:
		return is_glob_of(wanted, strchr(wanted, '/') ? name : strchr(name, '/') + 1);
	default:
		return is_glob_of(wanted, name);
	}
}

static bool has_ids(const struct selection *selection, const struct task *task)
{
	return !(selection->pids.len + selection->tids.len) ||
	       contains_id(&selection->pids, task->pid) || contains_id(&selection->tids, task->tid);
}

bool selection_is_set(const struct selection *selection)
{
	for (enum view_root root = ROOT_PROCESS; root <= ROOT_POD; root++)
		if (wanted_name(selection, root))
			return true;
	return selection->pids.len || selection->tids.len;
}

bool selection_has(const struct selection *selection, const struct profile *profile,
		   const struct task *task)
{
	for (enum view_root root = ROOT_PROCESS; root <= ROOT_POD; root++)
		if (!has_owner(selection, root, profile, task))
			return false;
	return has_ids(selection, task);
}

static void describe_ids(FILE *text, const char *noun, const u32_vec *ids)
{
	if (ids->len)
		fprintf(text, "%s%s %u", ftell(text) ? ", " : "", noun, ids->items[0]);
	if (ids->len > 1)
		fprintf(text, " and %zu more", ids->len - 1);
}

char *selection_describe(const struct selection *selection)
{
	char *description = NULL;
	size_t size;
	FILE *text = must_open_text(&description, &size);

	describe_ids(text, "pid", &selection->pids);
	describe_ids(text, "thread", &selection->tids);
	for (enum view_root root = ROOT_PROCESS; root <= ROOT_POD; root++)
		if (wanted_name(selection, root))
			fprintf(text, "%s%s %s", ftell(text) ? ", " : "", root_facts(root)->option,
				wanted_name(selection, root));
	fclose(text);
	return description;
}

/* Those that are nearly @wanted, or else the first few. */
static void list_owners(FILE *text, const struct interner *names, const char *wanted)
{
	CLEANUP(near_names_deinit) struct near_names near = { wanted };
	u32 count = interner_count(names) - 1;
	AUTO_FREE char *list = NULL;

	for (string_id id = 1; id <= count; id++)
		near_names_offer(&near, interned(names, id));
	list = near_names_list(&near);
	fprintf(text, "; %s", list ? "try " : count ? "choose from " : "none is known at all");
	if (list) {
		fputs(list, text);
		return;
	}
	for (string_id id = 1; id <= MIN(count, MOST_LISTED); id++)
		fprintf(text, "%s%s", id > 1 ? ", " : "", interned(names, id));
	if (count > MOST_LISTED)
		fprintf(text, " and %u more", count - MOST_LISTED);
}

/* False if this part of the selection, taken alone, has a task. */
static bool explain_owner(FILE *text, const struct selection *selection, enum view_root root,
			  const struct profile *profile)
{
	CLEANUP(interner_deinit) struct interner names;

	interner_init(&names);
	if (!wanted_name(selection, root))
		return false;
	table_for_each(const struct task, task, &profile->tasks) {
		AUTO_FREE char *name = owner_name(profile, task, root);

		if (has_owner(selection, root, profile, task))
			return false;
		intern(&names, name ?: "");
	}
	fprintf(text, "no %s matches '%s'", root_facts(root)->option, wanted_name(selection, root));
	list_owners(text, &names, wanted_name(selection, root));
	return true;
}

char *selection_explain_miss(const struct selection *selection, const struct profile *profile)
{
	AUTO_FREE char *description = selection_describe(selection);
	enum view_root root = ROOT_PROCESS;
	char *explanation = NULL;
	size_t size;
	FILE *text = must_open_text(&explanation, &size);

	while (root <= ROOT_POD && !explain_owner(text, selection, root, profile))
		root++;
	if (root > ROOT_POD)
		fprintf(text, "nothing matches %s; --by %s shows what there is", description,
			selection->tids.len ? "tid" : "pid");
	fclose(text);
	return explanation;
}
