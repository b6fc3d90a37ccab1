#include "runtime/perf_map/place.h"

#include "files/untrusted_path.h"
#include "process/procfs.h"

static void pin_folder(struct map_place *place)
{
	struct route route = { place->stalls, PINNING_PATIENCE_MS, place->root_fd, "/tmp" };
	struct stat status;

	place->folder_fd = pin_untrusted_path(route, S_IFDIR, &status);
}

bool map_place_init(struct map_place *place, const struct code_owner *owner, struct stalls *stalls)
{
	struct root root = pin_root(owner);
	u32 pid = owner->thread.pid;
	struct task_status task;

	*place = (struct map_place){ stalls, root.fd, -1, pid, pid };
	/* Another's /tmp may hold the map of another process with that pid. */
	if (root.is_stalled)
		return false;
	/* For a process that has gone, an ancestor tells the user and bounds the start. */
	if (task_status_read(root.holder, &task)) {
		place->uid = task.uid;
		place->started_ns = procfs_start_time(owner->inspector, root.holder);
		if (root.holder == pid)
			place->own_pid = task.own_pid;
		else
			place->is_pid_lost = task.own_pid != task.pid;
	}
	if (!place->is_pid_lost)
		pin_folder(place);
	return true;
}

void map_place_set_pid(struct map_place *place, u32 own_pid)
{
	if (!own_pid || !place->is_pid_lost)
		return;
	place->own_pid = own_pid;
	place->is_pid_lost = false;
	pin_folder(place);
}

void map_place_deinit(struct map_place *place)
{
	close_fd(&place->root_fd);
	close_fd(&place->folder_fd);
}

char *map_place_path(const struct map_place *place)
{
	return must_asprintf("/tmp/perf-%u.map", place->own_pid);
}

int map_place_pin(const struct map_place *place, struct stat *status)
{
	AUTO_FREE char *path = map_place_path(place);
	struct route from_root = { place->stalls, JOB_PATIENCE_MS, place->root_fd, path };
	struct route from_folder = { place->stalls, JOB_PATIENCE_MS, place->folder_fd,
				     basename(path) };
	int fd;

	if (place->folder_fd < 0)
		return -1;
	fd = pin_untrusted_path(from_root, S_IFREG, status);
	/* When a container ends, its /tmp is unmounted, and only our pin still leads there. */
	return fd >= 0 ? fd : pin_untrusted_path(from_folder, S_IFREG, status);
}

/* Anyone can write to /tmp, and a map outlives the process that had the pid before. */
const char *map_place_distrusts(const struct map_place *place, const struct stat *status)
{
	if (status->st_uid && status->st_uid != place->uid)
		return "it belongs neither to the process's user nor to root";
	if (timespec_ns(status->st_mtim) + NS_PER_S < place->started_ns)
		return "it is older than the process";
	return NULL;
}
