#include "runtime/lineage.h"

#include <inttypes.h>
#include <stdio.h>

#include "files/untrusted_path.h"
#include "process/procfs.h"

/* /proc rounds the start of a process down to a tick. */
#define START_TIME_ERROR_NS (10 * NS_PER_MS)

u64 unix_time_at(u64 kernel_ns)
{
	return kernel_ns - kernel_clock_ns() + realtime_ns();
}

static struct period period_of_start(u64 unix_ns)
{
	u64 ns = MAX((s64)(unix_ns - realtime_ns() + kernel_clock_ns()), 1);

	return (struct period){ ns, ns + START_TIME_ERROR_NS };
}

static void add_dump(struct lineage *lineage, const struct mapping *mapping, int generation)
{
	for (u32 i = 0; i < lineage->dump_count; i++)
		if (lineage->dumps[i].inode == mapping->file->inode)
			return;
	if (lineage->dump_count < MAX_JITDUMPS)
		lineage->dumps[lineage->dump_count++] =
			(struct mapped_dump){ mapping->start, mapping->end, mapping->file->inode,
					      must_strdup(mapping->file->path), generation };
}

static void add_generation(struct lineage *lineage, u32 pid, struct period forked)
{
	lineage->generations[lineage->count++] =
		(struct generation){ pid, 0, forked, NULL, NO_MAP_PLACE };
}

void lineage_init(struct lineage *lineage, const struct layout *layout)
{
	*lineage = (struct lineage){ history_get(layout->history) };
	add_generation(lineage, 0, (struct period){ 0 });
	for (const struct history *at = layout->history; at; at = at->earlier) {
		struct generation *oldest = &lineage->generations[lineage->count - 1];

		if (at->what == HAPPENED_JITDUMP) {
			add_dump(lineage, &at->jitdump, (int)lineage->count - 1);
			continue;
		}
		oldest->began_ns = at->time_ns;
		oldest->own_pid = oldest->own_pid ?: at->own_pid;
		lineage->is_whole = at->what == HAPPENED_EXEC;
		if (lineage->is_whole || lineage->count == MAX_GENERATIONS)
			break;
		add_generation(lineage, at->parent, (struct period){ at->time_ns, at->time_ns });
		oldest[1].fork = at;
		oldest[1].is_layout_known =
			at->recorded && (!at->origin || at->origin->state == ORIGIN_READ);
		oldest[1].own_pid = at->parents_own_pid;
	}
	if (layout->origin)
		vec_for_each(mapping, &layout->origin->space->mappings)
			if (mapping->file && jitdump_pid(mapping->file->path))
				add_dump(lineage, mapping, -1);
}

void lineage_deinit(struct lineage *lineage)
{
	for (u32 i = 0; i < lineage->count; i++)
		map_place_deinit(&lineage->generations[i].place);
	history_put(lineage->history);
	lineage->history = NULL;
	while (lineage->dump_count)
		free(lineage->dumps[--lineage->dump_count].path);
}

bool may_have_bequeathed(const struct generation *forebear, u64 address)
{
	struct mapping mapping;

	if (!forebear->is_layout_known)
		return true;
	return layout_find(&(struct layout){ forebear->fork->recorded, forebear->fork->origin },
			   address, &mapping) == LAYOUT_MAPPED &&
	       !mapping.file;
}

/* An orphan has another parent, and a parent may have called exec(). Their stacks tell. */
static void add_older_generations(struct lineage *lineage, struct inspector *inspector)
{
	struct task_birth child, parent;

	if (lineage->is_whole ||
	    !procfs_read_birth(inspector, lineage->generations[lineage->count - 1].pid, &child))
		return;
	while (child.is_fork && child.first_stack && lineage->count < MAX_GENERATIONS &&
	       procfs_read_birth(inspector, child.parent, &parent) &&
	       parent.first_stack == child.first_stack) {
		add_generation(lineage, child.parent, period_of_start(child.started_ns));
		child = parent;
	}
	lineage->is_whole = !child.is_fork;
}

static bool init_place(struct generation *generation, const struct code_owner *owner,
		       struct stalls *stalls)
{
	bool has_answered = map_place_init(&generation->place, owner, stalls);

	map_place_set_pid(&generation->place, generation->own_pid);
	generation->is_lost = !has_answered || generation->place.is_pid_lost;
	return has_answered;
}

/* For a forebear that has gone, its heir tells the root and the user. */
static void find_place(struct generation *forebear, const struct code_owner *heir,
		       struct stalls *stalls)
{
	struct code_owner owner = { heir->inspector, { forebear->pid, forebear->pid } };
	u64 started_ns = procfs_start_time(heir->inspector, forebear->pid);

	/* If the pid is another's now, so may its map be. */
	forebear->is_lost = started_ns > unix_time_at(forebear->forked.to_ns) + START_TIME_ERROR_NS;
	if (forebear->is_lost)
		return;
	owner.ancestors[0] = heir->thread.pid;
	memcpy(owner.ancestors + 1, heir->ancestors, sizeof(owner.ancestors) - sizeof(u32));
	init_place(forebear, &owner, stalls);
	forebear->place.started_ns =
		forebear->began_ns ? unix_time_at(forebear->began_ns) : started_ns;
}

bool lineage_complete(struct lineage *lineage, const struct code_owner *owner,
		      struct stalls *stalls)
{
	lineage->generations[0].pid = owner->thread.pid;
	if (!init_place(&lineage->generations[0], owner, stalls))
		return false;
	add_older_generations(lineage, owner->inspector);
	for (u32 i = 1; i < lineage->count; i++)
		find_place(&lineage->generations[i], owner, stalls);
	return true;
}

/* Takes @candidate. */
static int if_it_is(const struct mapped_dump *mapped, int candidate)
{
	AUTO_CLOSE int fd = candidate;
	struct stat status;

	return fd >= 0 && peek_status(fd, &status) && S_ISREG(status.st_mode) &&
			       same_inode(status.st_ino, mapped->inode)
		       ? take_fd(&fd)
		       : -1;
}

/* /proc gives the paths of a chroot as we see them, so our own root is tried too. */
static int pin_dump(const struct mapped_dump *mapped, const struct code_owner *owner,
		    const struct map_place *place)
{
	struct route route = { place->stalls, PINNING_PATIENCE_MS, place->root_fd, mapped->path };
	struct stat status;
	char link[64];
	int fd;

	snprintf(link, sizeof(link), "map_files/%" PRIx64 "-%" PRIx64, mapped->start, mapped->end);
	fd = if_it_is(mapped, inspect_link(owner->inspector, owner->thread, link));
	if (fd < 0 && route.fd >= 0)
		fd = if_it_is(mapped, pin_untrusted_path(route, S_IFREG, &status));
	route.fd = -1;
	return fd >= 0 ? fd : if_it_is(mapped, pin_untrusted_path(route, S_IFREG, &status));
}

static u32 generation_of(const struct lineage *lineage, const struct mapped_dump *mapped)
{
	if (mapped->generation >= 0)
		return (u32)mapped->generation;
	for (u32 i = 0; i < lineage->count; i++)
		if (lineage->generations[i].place.own_pid == jitdump_pid(mapped->path))
			return i;
	return lineage->is_whole ? lineage->count - 1 : lineage->count;
}

struct jitdump *lineage_pin_dump(const struct lineage *lineage, const struct mapped_dump *mapped,
				 const struct code_owner *owner, u32 *generation)
{
	const struct map_place *own = &lineage->generations[0].place, *writer;
	int fd = pin_dump(mapped, owner, own);
	struct jitdump *dump;

	if (fd < 0)
		return NULL;
	*generation = generation_of(lineage, mapped);
	writer = &lineage->generations[MIN(*generation, lineage->count - 1)].place;
	dump = jitdump_create(mapped->path, fd);
	dump->writer = (struct map_place){ own->stalls, -1, -1, own->pid, .uid = writer->uid };
	dump->heir_count = MIN(*generation + 1, lineage->count);
	for (u32 i = 0; i < dump->heir_count; i++)
		dump->heirs[i] = (struct heir){ lineage->generations[i].place.own_pid,
						lineage->generations[i].forked };
	dump_clock_init(&dump->clock, own->pid);
	if (*generation < lineage->count) {
		dump->writer.started_ns = writer->started_ns;
		dump->inherited = lineage->generations[*generation].forked;
	} else { /* forked at some time before the oldest that we know began */
		dump->inherited.to_ns = period_of_start(writer->started_ns).to_ns;
	}
	return dump;
}
