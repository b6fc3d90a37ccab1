/* The loader's part in keeping the maps of bpf/tasks/tasks.h. */
#pragma once

#include "capture/bpf/programs.h"

/*
 * Removes the processes that are gone. The kernel does not promise to run a program at every hit of
 * a tracepoint, so over months the map would fill with those that on_free() has missed.
 */
void task_maps_prune(const struct programs *programs);

u32 task_maps_count_threads(const struct programs *programs);
