#include "capture/bpf/task_maps.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/task.h"

#define BATCH 256

void task_maps_prune(const struct programs *programs)
{
	const struct bpf_map *processes = programs->bpf->maps.processes;
	size_t size = bpf_map__value_size(processes);
	AUTO_FREE u8 *values = must_calloc(BATCH, size);
	u32 keys[BATCH], position, *from = NULL;
	int map = bpf_map__fd(processes), status;

	do {
		u32 found = BATCH;

		status = bpf_map_lookup_batch(map, from, &position, keys, values, &found, NULL);
		if (status && errno != ENOENT)
			return;
		for (u32 i = 0; i < found; i++) {
			u32 pid;

			memcpy(&pid, values + i * size, sizeof(pid));
			if (!task_lives(pid, UNTIL_REAPED))
				bpf_map_delete_elem(map, &keys[i]);
		}
		from = &position;
	} while (!status);
}

u32 task_maps_count_threads(const struct programs *programs)
{
	const struct bpf_map *threads = programs->bpf->maps.threads;
	u32 key, count = 0;

	/* The iteration starts over if its key is deleted meanwhile, so bound it. */
	while (count < bpf_map__max_entries(threads) &&
	       !bpf_map_get_next_key(bpf_map__fd(threads), count ? &key : NULL, &key))
		count++;
	return count;
}
