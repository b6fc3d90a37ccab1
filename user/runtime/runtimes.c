#include "runtime/runtimes.h"

#include "runtime/perf_map/perf_map.h"

static const struct runtime *const runtimes[] = {
	&perf_map_runtime,
};

struct instance *recognise_runtime(const struct layout *layout, const struct task_identity *task)
{
	const struct runtime *const *runtime = runtimes;
	struct instance *instance;

	while (!(instance = (*runtime)->recognise(layout, task->process_comm)))
		runtime++;
	*instance =
		(struct instance){ { .is_generated = true }, *runtime, task->image, task->pid, -1 };
	return instance;
}
