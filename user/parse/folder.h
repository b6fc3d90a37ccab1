/* Finds the files of a stretch of time in the daemon's folder, by their names alone. */
#pragma once

#include "base/error.h"
#include "parse/time_range.h"

struct folder {
	const char *path;
	VEC(u64) starts; /* of the intervals, ascending */
};

/* Fails if the folder has no file of the daemon's. @path must outlive it. */
struct error *folder_list(struct folder *folder, const char *path);
void folder_deinit(struct folder *folder);

/* False if the names show that the interval is outside @range. Only its file tells its end. */
bool folder_may_overlap(const struct folder *folder, size_t index, const struct time_range *range);
/* The caller frees it. */
char *folder_file(const struct folder *folder, size_t index);
