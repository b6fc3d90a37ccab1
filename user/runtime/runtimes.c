#include "runtime/runtimes.h"

#include "runtime/perf_map/perf_map.h"

/* In the order in which they are asked. */
static const struct runtime *const runtimes[] = {
	&perf_map_runtime,
};

struct instance *recognise_runtime(const struct layout *layout, const struct task_identity *task)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
		struct instance *instance = runtimes[i]->recognise(layout, task->process_comm);

		if (!instance)
			continue;
		*instance = (struct instance){
			{ .is_generated = true }, runtimes[i], task->image, task->pid, -1
		};
		return instance;
	}
	abort();
}
