#include "process/address_space.h"

#include "base/cursor.h"
#include "base/prefix.h"

struct mapped_file *mapped_file_get(struct mapped_file *file)
{
	if (file)
		file->references++;
	return file;
}

void mapped_file_put(struct mapped_file *file)
{
	if (!file || --file->references)
		return;
	code_put(file->binary);
	free(file);
}

/* Some JITs put more after the pid, to have several. */
u32 jitdump_pid(const char *path)
{
	struct cursor name = cursor_over(basename(path), strlen(basename(path)));
	u64 pid;

	cursor_expect(&name, "jit-");
	pid = cursor_number(&name, 10);
	text_drop_ending(&name, " (deleted)");
	return text_drop_ending(&name, ".dump") && pid <= INT32_MAX ? (u32)pid : 0;
}

/* /proc has no flag for huge pages, only these names. No code runs in a jitdump. */
bool is_of_file(const struct mapping_report *report)
{
	if (report->shared)
		return report->inode && jitdump_pid(report->path);
	return report->inode && !starts_with(report->path, "/anon_hugepage") &&
	       !starts_with(basename(report->path), "libhugetlbfs.tmp.");
}

struct mapped_file *mapped_file_create(const struct mapping_report *report)
{
	bool is_vdso = !strcmp(report->path, "[vdso]") && report->start >> 32;
	size_t path_size = strlen(report->path) + 1;
	struct mapped_file *file;

	if (!is_vdso && !is_of_file(report))
		return NULL;
	file = must_calloc(1, sizeof(*file) + path_size);
	file->references = 1;
	file->inode = is_vdso ? 0 : report->inode;
	file->mapped_by_ns = report->seen_ns;
	file->is_copy = report->is_copy;
	memcpy(file->path, report->path, path_size);
	return file;
}

struct address_space *address_space_create(void)
{
	return address_space_share(must_calloc(1, sizeof(struct address_space)));
}

struct address_space *address_space_share(struct address_space *space)
{
	space->references++;
	return space;
}

void address_space_put(struct address_space *space)
{
	if (!space || --space->references)
		return;
	vec_for_each(mapping, &space->mappings)
		mapped_file_put(mapping->file);
	vec_deinit(&space->mappings);
	free(space);
}

static struct address_space *unshare_space(struct address_space *shared)
{
	struct address_space *own = address_space_create();

	vec_append(&own->mappings, shared->mappings.items, shared->mappings.len);
	vec_for_each(mapping, &own->mappings)
		mapped_file_get(mapping->file);
	own->changes = shared->changes;
	address_space_put(shared);
	return own;
}

static size_t starting_at_or_below(const struct address_space *space, u64 address)
{
	return count_at_or_below(space->mappings.items, space->mappings.len, sizeof(struct mapping),
				 address);
}

static struct mapping remnant(const struct mapping *old, u64 start, u64 end)
{
	return (struct mapping){ start,
				 end,
				 old->offset + (start - old->start),
				 mapped_file_get(old->file),
				 old->serial,
				 old->is_shared };
}

/* Puts @count mappings in the place of those from @first up to @last. */
static void splice(struct address_space *space, size_t first, size_t last,
		   const struct mapping *fresh, size_t count)
{
	size_t after = space->mappings.len - last;
	struct mapping *items = vec_reserve(&space->mappings, first + count + after);

	for (size_t i = first; i < last; i++)
		mapped_file_put(items[i].file);
	memmove(items + first + count, items + last, after * sizeof(*items));
	memcpy(items + first, fresh, count * sizeof(*items));
	space->mappings.len = first + count + after;
}

/* Takes the reference to the mapping's file. */
static void place(struct address_space **space, struct mapping mapping)
{
	u64 start = mapping.start, end = mapping.end;
	const struct mapping *items;
	size_t first, last, count = 0;
	struct mapping fresh[3];

	if ((*space)->references > 1)
		*space = unshare_space(*space);
	mapping.serial = ++(*space)->changes;
	items = (*space)->mappings.items;
	first = starting_at_or_below(*space, start);
	last = starting_at_or_below(*space, end - 1);
	if (first && items[first - 1].end > start)
		first--;

	if (first < last && items[first].start < start)
		fresh[count++] = remnant(&items[first], items[first].start, start);
	fresh[count++] = mapping;
	if (first < last && items[last - 1].end > end)
		fresh[count++] = remnant(&items[last - 1], end, items[last - 1].end);
	splice(*space, first, last, fresh, count);
}

void address_space_map(struct address_space **space, const struct mapping_report *report)
{
	struct mapped_file *file;

	if (report->start >= report->end)
		return;
	file = mapped_file_create(report);
	place(space, (struct mapping){ report->start, report->end,
				       file && !file->inode ? 0 : report->offset, file,
				       .is_shared = report->shared });
}

void address_space_map_files(struct address_space **space, const struct address_space *from)
{
	vec_for_each(mapping, &from->mappings)
		if (mapping->file)
			place(space, remnant(mapping, mapping->start, mapping->end));
}

const struct mapping *address_space_find(const struct address_space *space, u64 address)
{
	size_t below = starting_at_or_below(space, address);

	if (!below || address >= space->mappings.items[below - 1].end)
		return NULL;
	return &space->mappings.items[below - 1];
}

bool address_space_has_changed(const struct address_space *space, const struct mapping *range,
			       u64 changes)
{
	for (size_t i = starting_at_or_below(space, range->end - 1);
	     i-- > 0 && space->mappings.items[i].end > range->start;)
		if (space->mappings.items[i].serial > changes)
			return true;
	return false;
}

u64 address_space_generated_bytes(const struct address_space *space)
{
	u64 bytes = 0;

	/* The page of [vsyscall] lies in the kernel's half. */
	vec_for_each(mapping, &space->mappings)
		if (!mapping->file && mapping->start <= INT64_MAX)
			bytes += mapping->end - mapping->start;
	return bytes;
}

void address_space_clip(const struct address_space *space, u64 address, struct mapping *mapping)
{
	size_t below = starting_at_or_below(space, address);
	u64 start = MAX(mapping->start, below ? space->mappings.items[below - 1].end : 0);

	mapping->offset += start - mapping->start;
	mapping->start = start;
	if (below < space->mappings.len)
		mapping->end = MIN(mapping->end, space->mappings.items[below].start);
}
