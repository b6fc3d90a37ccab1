#include "runtime/perf_map/inherited.h"

#include "base/task.h"

/* A file's times come from a clock that moves only with the ticks. */
#define FILE_CLOCK_LAG_NS (20 * NS_PER_MS)
/* A parent may have thousands of children. The rest is read from the file for each naming. */
#define ROOM_OF_HEIR (4 * MIB)

struct marking {
	struct job job;
	struct code_owner parent;
	struct stalls *stalls;
	struct history *fork;
	u32 child;
};

static void mark_map(struct map_mark *mark, const struct map_place *place)
{
	struct stat status;
	AUTO_CLOSE int pinned = map_place_pin(place, &status);
	AUTO_CLOSE int fd =
		pinned < 0 || is_remote(status.st_dev) ? -1 : reopen_for_reading(pinned);

	*mark = (struct map_mark){ pinned < 0 || fd >= 0 };
	if (fd < 0)
		return;
	mark->identity = file_identity_of(&status);
	mark->tail_hash = perf_map_hash_tail(fd, mark->identity.size);
}

static void run_marking(struct job *job)
{
	struct marking *marking = container_of(job, struct marking, job);
	CLEANUP(map_place_deinit) struct map_place place = NO_MAP_PLACE;

	/* Most children are soon gone, and a look for each would hold up the queue. */
	if (!task_lives(marking->child, UNTIL_REAPED))
		marking->fork->mark.is_missed =
			task_lives(marking->parent.thread.pid, UNTIL_REAPED);
	else if (map_place_init(&place, &marking->parent, marking->stalls) && place.root_fd >= 0)
		mark_map(&marking->fork->mark, &place);
}

static void end_marking(struct job *job)
{
	AUTO_FREE struct marking *marking = container_of(job, struct marking, job);

	history_put(marking->fork);
}

void perf_map_mark_fork(struct processes *processes, const struct process *child)
{
	const struct layout *layout = &child->layout;
	struct marking marking = { { run_marking, end_marking },
				   { processes->inspector, { child->parent, child->parent } },
				   processes->stalls,
				   layout->history,
				   child->pid };

	if (!address_space_generated_bytes(layout->recorded) &&
	    !(layout->origin && (layout->origin->state == ORIGIN_BEING_READ ||
				 address_space_generated_bytes(layout->origin->space)))) {
		marking.fork->mark.is_set = true; /* and empty */
		return;
	}
	history_get(marking.fork);
	jobs_submit(processes->inspector->jobs, must_memdup(&marking, sizeof(marking)));
}

static bool still_has_marked_part(const struct perf_map *map, const struct map_mark *mark)
{
	return map->identity.inode == mark->identity.inode &&
	       perf_map_hash_tail(map->fd, mark->identity.size) == mark->tail_hash;
}

void perf_map_inherit(struct perf_map *map, struct generation *forebear, size_t room)
{
	const struct map_mark *mark;

	if (forebear->place.folder_fd < 0)
		return;
	mark = forebear->fork && forebear->fork->mark.is_set ? &forebear->fork->mark : NULL;
	map->limit = mark ? mark->identity.size : 0;
	if (!mark || map->limit)
		perf_map_update(map, &forebear->place, MIN(room, ROOM_OF_HEIR));
	map_place_deinit(&forebear->place);
	if (mark && !still_has_marked_part(map, mark)) {
		perf_map_deinit(map);
		forebear->is_lost = map->limit;
	}
	map->must_agree = (mark ? mark->identity : map->identity).modified_ns + FILE_CLOCK_LAG_NS >
			  unix_time_at(forebear->forked.from_ns);
	if (map->must_agree && forebear->fork && forebear->fork->mark.is_missed) {
		perf_map_deinit(map);
		forebear->is_lost = true;
	}
	if (!map->overflow)
		close_fd(&map->fd);
}
