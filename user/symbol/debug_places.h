/* Where a file that goes with a binary may be. The names come from the target, and are not trusted.
 */
#pragma once

#include "binary/binary.h"
#include "symbol/settings.h"

struct debug_place {
	int root_fd; /* in which to resolve it; -1 for ours */
	char *path;
};

/* In the order in which to try them, and each once. */
struct debug_places {
	const struct binary *binary;
	const struct symbol_settings *settings;
	VEC(struct debug_place) list;
};

void debug_places_deinit(struct debug_places *places);

/* Those of a file with @build_id, which the one at @from links to as @link. Both may be empty. */
void debug_places_add_usual(struct debug_places *places, const char *build_id, const char *from,
			    const char *link);

/* An O_PATH descriptor; -1 if no regular file is there, or only the binary itself. */
int pin_debug_place(const struct binary *binary, const struct debug_place *place);

static inline int folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash - path) : 0;
}
