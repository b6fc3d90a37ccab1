#include "parse/folder.h"

#include <dirent.h>

#include "parse/archive_name.h"

struct error *folder_list(struct folder *folder, const char *path)
{
	DIR *listing = opendir(path);
	const struct dirent *entry;
	u64 start_ns;

	folder->path = path;
	if (!listing)
		return error_new("cannot list %s: %m; check the path and its permissions", path);
	while ((entry = readdir(listing)))
		if (archive_name_parse(entry->d_name, &start_ns))
			vec_push(&folder->starts, start_ns);
	closedir(listing);
	if (!folder->starts.len)
		return error_new(
			"the folder %s has no files of profile daemon; "
			"wait for its first interval to end, or name other files one by one",
			path);
	vec_sort(&folder->starts, compare_leading_u64);
	return NULL;
}

void folder_deinit(struct folder *folder)
{
	vec_deinit(&folder->starts);
}

bool folder_may_overlap(const struct folder *folder, size_t index, const struct time_range *range)
{
	const u64 *starts = folder->starts.items;

	if (starts[index] >= range_span(range).end_ns)
		return false;
	/* An interval has ended by the time that the next starts. */
	return index + 1 == folder->starts.len || starts[index + 1] > range->since.ns;
}

char *folder_file(const struct folder *folder, size_t index)
{
	AUTO_FREE char *name = archive_name(folder->starts.items[index]);
	bool has_slash = folder->path[strlen(folder->path) - 1] == '/';

	return must_asprintf("%s%s%s", folder->path, has_slash ? "" : "/", name);
}
