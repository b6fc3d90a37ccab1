/* Where a process writes its perf map, and what tells its map from another's. */
#pragma once

#include "process/pinning.h"

struct map_place {
	struct stalls *stalls;
	int root_fd, folder_fd; /* O_PATH; or -1 */
	u32 pid;
	u32 own_pid; /* as the process sees it */
	u32 uid;
	u64 started_ns;	  /* in Unix time; 0 if unknown */
	bool is_pid_lost; /* so its map cannot be found */
};

#define NO_MAP_PLACE ((struct map_place){ .root_fd = -1, .folder_fd = -1 })

/* It waits for the inspector. False if the process does not answer. Call _deinit even then. */
bool map_place_init(struct map_place *place, const struct code_owner *owner, struct stalls *stalls);
/* For a process that has gone, and taken with it the pid by which it knew itself. */
void map_place_set_pid(struct map_place *place, u32 own_pid);
/* Leaves a place that has no map. */
void map_place_deinit(struct map_place *place);

/* As the process sees it. The caller frees it. */
char *map_place_path(const struct map_place *place);
/* An O_PATH descriptor of the map that is there now, or -1. */
int map_place_pin(const struct map_place *place, struct stat *status);
/* NULL if the file with @status can be the process's map. */
const char *map_place_distrusts(const struct map_place *place, const struct stat *status);
