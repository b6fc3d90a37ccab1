#include "symbol/debug_places.h"

#include <stdarg.h>
#include <stdio.h>

#include "files/untrusted_path.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

void debug_places_deinit(struct debug_places *places)
{
	vec_for_each(place, &places->list)
		free(place->path);
	vec_deinit(&places->list);
}

static PRINTF_LIKE(3) void add_place(struct debug_places *places, int root_fd, const char *format,
				     ...)
{
	va_list args;
	char *path;

	va_start(args, format);
	if (vasprintf(&path, format, args) < 0)
		out_of_memory();
	va_end(args);
	vec_for_each(place, &places->list) {
		if (place->root_fd == root_fd && !strcmp(place->path, path)) {
			free(path);
			return;
		}
	}
	vec_push(&places->list, { root_fd, path });
}

static void add_by_build_id(struct debug_places *places, int root_fd, const char *dir,
			    const char *build_id)
{
	if (*build_id)
		add_place(places, root_fd, "%s/.build-id/%.2s/%s.debug", dir, build_id,
			  build_id + 2);
}

static void add_in_root(struct debug_places *places, const char *from, const char *link)
{
	int length = folder_length(from), root_fd = places->binary->root_fd;

	if (*link == '/') {
		add_place(places, root_fd, "%s", link);
	} else if (*link && *from == '/') {
		add_place(places, root_fd, "%.*s/%s", length, from, link);
		add_place(places, root_fd, "%.*s/.debug/%s", length, from, link);
		add_place(places, root_fd, SYSTEM_DEBUG_DIR "%.*s/%s", length, from, link);
	}
}

static void add_in_debug_dir(struct debug_places *places, const char *dir, const char *from,
			     const char *link)
{
	if (!*link)
		return;
	add_place(places, -1, "%s/%s", dir, basename(link));
	/* What a binary says must not lead out of the folder. */
	if (strstr(link, ".."))
		return;
	add_place(places, -1, "%s/%s", dir, link + strspn(link, "/"));
	if (*link != '/' && !strstr(from, "/../"))
		add_place(places, -1, "%s%.*s/%s", dir, folder_length(from), from, link);
}

void debug_places_add_usual(struct debug_places *places, const char *build_id, const char *from,
			    const char *link)
{
	add_by_build_id(places, places->binary->root_fd, SYSTEM_DEBUG_DIR, build_id);
	add_in_root(places, from, link);
	vec_for_each(dir, &places->settings->debug_dirs) {
		add_by_build_id(places, -1, *dir, build_id);
		add_in_debug_dir(places, *dir, from, link);
	}
	/* In our own root, what a contained process says is at a path means nothing. */
	add_by_build_id(places, -1, SYSTEM_DEBUG_DIR, build_id);
}

int pin_debug_place(const struct binary *binary, const struct debug_place *place)
{
	struct stat status;
	AUTO_CLOSE int fd = pin_untrusted_path(route_beside(binary, place->root_fd, place->path),
					       S_IFREG, &status);
	struct file_identity identity;

	if (fd < 0)
		return -1;
	identity = file_identity_of(&status);
	return memcmp(&identity, &binary->identity, sizeof(identity)) ? take_fd(&fd) : -1;
}
