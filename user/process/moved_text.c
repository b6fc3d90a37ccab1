#include "process/moved_text.h"

#include <limits.h>

#include "base/clock.h"
#include "base/io.h"
#include "process/procfs.h"

#define MAX_SUSPECTS 64
/* So much is compared at each of INSPECTOR_BATCH places. No page is smaller. */
#define PROBE_SIZE (4 * KIB)
/* Breakpoints make a true copy differ, by a byte here and there. */
#define SAME_PER_DIFFERENT 256
#define FEWEST_SAME	   8

/* Bytes that are zero in memory do not count: a copy may leave out the padding. */
struct likeness {
	u64 same, different;
};

/* Memory that may be a copy. */
struct suspect {
	const struct code_owner *owner;
	struct stalls *stalls;
	u64 start, end;
	struct memory_read probes[INSPECTOR_BATCH];
	byte_vec bytes[INSPECTOR_BATCH];
	size_t count;
	/* The best match so far: */
	const struct mapping_report *source;
	u64 offset;
	struct likeness likeness;
};

static void read_probes(struct suspect *suspect)
{
	u64 pages = (suspect->end - suspect->start) / PROBE_SIZE;

	suspect->count = MIN(pages, INSPECTOR_BATCH);
	for (size_t i = 0; i < suspect->count; i++)
		suspect->probes[i] = (struct memory_read){
			suspect->owner->thread,
			suspect->start + i * pages / suspect->count * PROBE_SIZE,
			PROBE_SIZE,
			&suspect->bytes[i],
		};
	inspect_memory(suspect->owner->inspector, suspect->probes, suspect->count);
}

static struct likeness compare(const struct suspect *suspect, int fd, u64 offset)
{
	struct likeness likeness = { 0 };

	for (size_t i = 0; i < suspect->count; i++) {
		const byte_vec *memory = &suspect->bytes[i];
		u64 at = offset + suspect->probes[i].address - suspect->start;
		u8 file[PROBE_SIZE];
		ssize_t got = pread(fd, file, sizeof(file), (off_t)at);

		for (ssize_t j = 0; j < (ssize_t)memory->len; j++) {
			bool is_same = j < got && file[j] == memory->items[j];

			likeness.same += memory->items[j] && is_same;
			likeness.different += memory->items[j] && !is_same;
		}
	}
	return likeness;
}

/* Of equals the first stays, since text may be so uniform that any offset would do. */
static void try_offset(struct suspect *suspect, const struct mapping_report *source, int fd,
		       s64 offset)
{
	struct likeness likeness;

	if (offset < 0 || (suspect->source && !suspect->likeness.different))
		return;
	likeness = compare(suspect, fd, (u64)offset);
	if (likeness.same < FEWEST_SAME ||
	    likeness.different > likeness.same / SAME_PER_DIFFERENT ||
	    (suspect->source && likeness.different >= suspect->likeness.different))
		return;
	suspect->source = source;
	suspect->offset = (u64)offset;
	suspect->likeness = likeness;
}

/* Only a local file: reading any other could hang. */
static int open_source(const struct suspect *suspect, const struct mapping_report *source)
{
	struct wanted_file wanted = {
		{ source->start, source->end, source->offset, mapped_file_create(source) },
		.sampled_ns = realtime_ns(),
		.held_fd = -1,
	};
	struct file_links links = { suspect->owner, &wanted.mapping };
	struct binary binary;
	int fd = -1;

	open_file_links(&(struct file_links *){ &links }, 1);
	binary = reach_file(suspect->stalls, &links, &wanted);
	if (binary.fd >= 0 && !is_remote(binary.identity.device))
		fd = reopen_for_reading(binary.fd);
	close_fd(&binary.fd);
	close_fd(&binary.root_fd);
	free(binary.path);
	mapped_file_put(wanted.mapping.file);
	return fd;
}

/*
 * Segments lie as far apart in memory as in the file, unless the linker has let two share a page
 * of the file, of 4 or 64 KiB. Data may lie much further off, but then text is the file's start.
 */
static void try_source(struct suspect *suspect, const struct mapping_report *source)
{
	static const s64 shifts_in_kib[] = { 0, 4, -4, 8, -8, 64, -64 };
	AUTO_CLOSE int fd = source ? open_source(suspect, source) : -1;
	s64 offset;

	if (fd < 0)
		return;
	offset = (s64)(source->offset + suspect->start - source->start);
	for (size_t i = 0; i < ARRAY_SIZE(shifts_in_kib); i++)
		try_offset(suspect, source, fd, offset + shifts_in_kib[i] * (s64)KIB);
	try_offset(suspect, source, fd, 0);
}

static void examine(struct suspect *suspect, const struct mapping_report *const sources[2],
		    struct address_space **space)
{
	struct mapping_report copy;

	read_probes(suspect);
	try_source(suspect, sources[0]);
	try_source(suspect, sources[1]);
	for (size_t i = 0; i < suspect->count; i++)
		vec_deinit(&suspect->bytes[i]);
	if (!suspect->source)
		return;
	copy = *suspect->source;
	copy.start = suspect->start;
	copy.end = suspect->end;
	copy.offset = suspect->offset;
	copy.is_copy = true;
	address_space_map(space, &copy);
}

/* A line of /proc/PID/maps. */
struct maps_line {
	struct mapping_report report;
	bool is_executable;
	char path[PATH_MAX];
};

/* False at the end, which leaves zeroes. */
static bool next_line(struct cursor *text, struct maps_line *line)
{
	line->report = (struct mapping_report){ .path = line->path, .seen_ns = realtime_ns() };
	while (cursor_left(text))
		if (procfs_parse_mapping(cursor_until(text, '\n'), &line->report, line->path,
					 &line->is_executable))
			return true;
	line->report = (struct mapping_report){ .path = "" };
	return false;
}

/* A walk along the lines, with the nearest mapping of a file on either side. */
struct scan {
	struct cursor rest, beyond_after;
	struct maps_line before, line, after;
	u64 text_end; /* of @before if that is executable, and of the code that adjoins it */
};

static bool next_anonymous_code(struct scan *scan)
{
	struct maps_line *line = &scan->line;

	while (next_line(&scan->rest, line)) {
		if (is_of_file(&line->report)) {
			scan->before.report = line->report;
			scan->before.report.path = strcpy(scan->before.path, line->path);
			scan->text_end = line->is_executable ? line->report.end : 0;
		} else if (line->is_executable) {
			break;
		}
	}
	if (!line->report.start)
		return false;
	while ((scan->after.report.start < line->report.end || !is_of_file(&scan->after.report)) &&
	       next_line(&scan->beyond_after, &scan->after))
		continue;
	return true;
}

/* A small file has its data in its first page, but its start would have text in or after it. */
static bool precedes_later_part(const struct scan *scan)
{
	const struct maps_line *after = &scan->after;
	struct cursor rest = scan->beyond_after;
	struct maps_line next;

	if (!is_of_file(&after->report) || after->report.offset)
		return is_of_file(&after->report);
	return after->report.start == scan->line.report.end && !after->is_executable &&
	       next_line(&rest, &next) && next.report.inode == after->report.inode &&
	       !next.is_executable;
}

/*
 * Any code may lie between two files. Only one that lacks its start, or whose text goes on, is a
 * ground for suspicion.
 */
static bool find_sources(struct scan *scan, const struct mapping_report *sources[2])
{
	const struct mapping_report *before = &scan->before.report, *after = &scan->after.report;
	bool follows_text = scan->text_end == scan->line.report.start;
	bool is_in_hole = precedes_later_part(scan);
	bool is_enclosed = is_in_hole && before->inode == after->inode;

	if (follows_text)
		scan->text_end = scan->line.report.end;
	sources[0] = follows_text || is_enclosed ? before : NULL;
	sources[1] = is_in_hole ? after : NULL;
	/* What is left of the same segment knows best. */
	if (is_in_hole && !follows_text && scan->after.is_executable) {
		sources[1] = sources[0];
		sources[0] = after;
	}
	return sources[0] || sources[1];
}

static void add_moved_text(struct address_space **space, const struct code_owner *owner,
			   struct stalls *stalls)
{
	AUTO_FREE struct scan *scan = must_calloc(1, sizeof(*scan));
	const struct mapping_report *line = &scan->line.report, *sources[2];
	AUTO_BYTES byte_vec text = { 0 };
	u32 suspects = 0;

	inspect_file(owner->inspector, owner->thread, "maps", &text);
	scan->rest = scan->beyond_after = cursor_over_bytes(&text);
	while (suspects < MAX_SUSPECTS && next_anonymous_code(scan)) {
		if (!find_sources(scan, sources))
			continue;
		examine(&(struct suspect){ owner, stalls, line->start, line->end }, sources, space);
		suspects++;
	}
}

struct address_space *read_maps_and_moved_text(const struct code_owner *owner,
					       struct stalls *stalls)
{
	struct address_space *space = procfs_read_maps(owner->inspector, owner->thread);

	if (space && address_space_generated_bytes(space))
		add_moved_text(&space, owner, stalls);
	return space;
}
