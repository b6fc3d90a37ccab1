#include "record/pods.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "model/cgroup_owner.h"
#include "process/cgroups.h"

#define POD_FOLDER	 "/var/log/pods"
#define CONTAINER_FOLDER "/var/log/containers"
/* A folder's time is coarse, so one that changed just before it was listed is listed again. */
#define SETTLED_NS NS_PER_S

struct listed {
	char id[CONTAINER_ID_LENGTH + 8]; /* of a container or a pod; the rest is zeroes */
	char *text;			  /* which the names lie in */
	const char *namespace, *pod, *container;
	u64 seen_ns;
	bool was_gone;
};

void pods_init(struct pods *pods)
{
	*pods = (struct pods){ .by_id = TABLE_OF(struct listed, text) };
}

void pods_deinit(struct pods *pods)
{
	table_for_each(struct listed, listed, &pods->by_id)
		free(listed->text);
	table_deinit(&pods->by_id);
}

static struct listed key_of(const char *id)
{
	struct listed key = { 0 };

	snprintf(key.id, sizeof(key.id), "%s", id ?: "");
	return key;
}

/* No name of Kubernetes has a '_'. Returns the ID within @names->text, or NULL. */
static const char *split_name(struct listed *names, bool is_container)
{
	char *rest = names->text, *first = strsep(&rest, "_"), *second = strsep(&rest, "_"), *id;

	names->namespace = is_container ? second : first;
	names->pod = is_container ? first : second;
	if (!rest || !is_container)
		return rest;
	names->container = rest;
	id = strrchr(rest, '-');
	if (!id || strlen(id) != 1 + CONTAINER_ID_LENGTH + strlen(".log"))
		return NULL;
	id[0] = id[1 + CONTAINER_ID_LENGTH] = '\0';
	return id + 1;
}

static void note(struct pods *pods, const char *name, bool is_container)
{
	struct listed names = { .text = must_strdup(name), .seen_ns = pods->listed_ns }, *listed;
	const char *id = split_name(&names, is_container);

	if (!id || !*id) {
		free(names.text);
		return;
	}
	memcpy(names.id, key_of(id).id, sizeof(names.id));
	listed = table_insert(&pods->by_id, names.id, NULL);
	free(listed->text);
	*listed = names;
}

static void list(struct pods *pods, const char *name, bool is_container)
{
	AUTO_FREE char *path = must_asprintf("%s%s", pods->root, name);
	DIR *folder = opendir(path);
	const struct dirent *entry;

	if (!folder)
		return;
	while ((entry = readdir(folder)))
		note(pods, entry->d_name, is_container);
	closedir(folder);
}

/* 0 if it is not there. */
static u64 time_of_change(const char *root, const char *name)
{
	AUTO_FREE char *path = must_asprintf("%s%s", root, name);
	struct stat status;

	return stat(path, &status) ? 0 : timespec_ns(status.st_ctim);
}

bool pods_refresh(struct pods *pods)
{
	u64 now = realtime_ns(), changed;

	if (!pods->root && time_of_change("", POD_FOLDER))
		pods->root = "";
	if (!pods->root && time_of_change(ROOT_OF_INIT, POD_FOLDER))
		pods->root = ROOT_OF_INIT;
	if (!pods->root)
		return false;
	changed = MAX(time_of_change(pods->root, POD_FOLDER),
		      time_of_change(pods->root, CONTAINER_FOLDER));
	if (changed + SETTLED_NS < pods->listed_ns && pods->listed_ns < now)
		return true;
	pods->listed_ns = now;
	list(pods, POD_FOLDER, false);
	list(pods, CONTAINER_FOLDER, true);
	return true;
}

/* What holds a pod's namespaces, and a container that has only just begun, have no log. */
void pods_label_task(const struct pods *pods, struct profile *profile, struct task *task)
{
	AUTO_FREE char *uid = cgroup_pod_uid(profile_string(profile, task->cgroup));
	AUTO_FREE char *id = cgroup_container_id(profile_string(profile, task->cgroup));
	const struct listed *names =
		table_find(&pods->by_id, key_of(id).id) ?: table_find(&pods->by_id, key_of(uid).id);

	if (!names)
		return;
	task->namespace = profile_intern(profile, names->namespace);
	task->pod = profile_intern(profile, names->pod);
	task->container = profile_intern(profile, names->container ?: "");
}

/* For a machine without those folders. */
static void warn_if_nameless(struct pods *pods, const struct profile *profile)
{
	table_for_each(struct task, task, &profile->tasks) {
		AUTO_FREE char *uid =
			pods->has_warned ? NULL
					 : cgroup_pod_uid(profile_string(profile, task->cgroup));

		if (uid) {
			log_warning(NO_POD_FOLDERS);
			pods->has_warned = true;
		}
	}
}

static void forget_the_gone(struct pods *pods)
{
	for (u32 i = pods->by_id.len; i-- > 0;) {
		struct listed *listed = table_at(&pods->by_id, i), key = *listed;

		listed->was_gone = listed->seen_ns != pods->listed_ns;
		if (!listed->was_gone || !key.was_gone)
			continue;
		free(key.text);
		table_remove(&pods->by_id, key.id);
	}
}

void pods_label(struct pods *pods, struct profile *profile)
{
	struct table unlabelled = profile->tasks;

	if (!pods_refresh(pods)) {
		warn_if_nameless(pods, profile);
		return;
	}
	/* They stay as distinct as they were, so each keeps its index. */
	profile->tasks = SET_OF(struct task);
	table_for_each(struct task, task, &unlabelled) {
		pods_label_task(pods, profile, task);
		profile_add_task(profile, *task);
	}
	table_deinit(&unlabelled);
	forget_the_gone(pods);
}
