#include "runtime/namer.h"

void namer_init(struct namer *namer, size_t budget, int wake_fd)
{
	*namer = (struct namer){ jobs_create(1, wake_fd), budget };
}

void namer_deinit(struct namer *namer)
{
	jobs_destroy(namer->jobs);
}

static void run_naming(struct job *job)
{
	struct naming *naming = container_of(job, struct naming, job);
	struct instance *instance = instance_of(naming->code);
	struct namer *namer = naming->answerer;
	size_t before = instance->memory, others = namer->memory - before;

	instance->runtime->name(instance, &container_of(naming, struct dated_naming, naming)->asked,
				&naming->names, namer->budget - MIN(others, namer->budget));
	namer->memory += instance->memory - before;
}

void namer_submit(struct namer *namer, struct dated_naming *dated)
{
	naming_prepare(&dated->naming, namer, run_naming);
	jobs_submit(namer->jobs, &dated->naming.job);
}

void namer_forget(struct namer *namer, const struct instance *instance)
{
	namer->memory -= instance->memory;
}
