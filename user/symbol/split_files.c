#include "symbol/split_files.h"

static void split_file_deinit(struct split_file *file)
{
	if (file->path)
		close_fd(&file->fd);
	free(file->path);
	*file = (struct split_file){ 0 };
}

/* False if there is no such file. */
static bool split_file_init(struct split_file *file, const struct binary *binary,
			    const struct debug_place *place)
{
	AUTO_CLOSE int pinned = pin_debug_place(binary, place);
	struct file_facts facts;

	if (pinned < 0)
		return false;
	*file = (struct split_file){ .path = must_strdup(place->path) };
	file->fd = opener_open(route_beside(binary, pinned, place->path), false, &facts);
	if (file->fd < 0) {
		file->fault = "cannot be opened";
	} else if (!facts.is_elf) {
		file->fault = "is not an ELF file";
		close_fd(&file->fd);
	} else {
		split_file_identify(file, &facts.status);
	}
	return true;
}

static void find_packages(struct packages *packages, struct debug_places places)
{
	const struct binary *binary = places.binary;
	AUTO_FREE char *name = must_asprintf("%s.dwp", basename(binary->path));
	AUTO_FREE char *after_debug_file = must_asprintf("%s.debug.dwp", basename(binary->path));
	struct split_file file;

	debug_places_add_usual(&places, "", binary->path, name);
	debug_places_add_usual(&places, "", binary->path, after_debug_file);
	vec_for_each(place, &places.list)
		if (split_file_init(&file, binary, place))
			vec_push(&packages->files, file);
	debug_places_deinit(&places);
	packages->are_known = true;
}

void packages_deinit(struct packages *packages)
{
	vec_for_each(file, &packages->files)
		split_file_deinit(file);
	vec_deinit(&packages->files);
	packages->are_known = false;
}

void split_search_init(struct split_search *search, struct packages *packages,
		       struct debug_places nowhere, const char *folder, const char *name)
{
	const char *from = nowhere.binary->path;

	if (!packages->are_known)
		find_packages(packages, nowhere);
	*search = (struct split_search){ packages, nowhere };
	search->path =
		*name == '/' || !*folder ? must_strdup(name) : must_asprintf("%s/%s", folder, name);
	debug_places_add_usual(&search->places, "", from, search->path);
	/* The build's folder may have moved, or the files may have been gathered from it. */
	debug_places_add_usual(&search->places, "", from, name);
	debug_places_add_usual(&search->places, "", from, basename(name));
}

void split_search_deinit(struct split_search *search)
{
	split_file_deinit(&search->object);
	debug_places_deinit(&search->places);
	free(search->path);
}

const struct split_file *split_search_next(struct split_search *search)
{
	size_t package_count = search->packages->files.len;

	if (search->tried < package_count)
		return &search->packages->files.items[search->tried++];
	split_file_deinit(&search->object);
	while (search->tried - package_count < search->places.list.len)
		if (split_file_init(&search->object, search->places.binary,
				    &search->places.list.items[search->tried++ - package_count]))
			return &search->object;
	return NULL;
}
