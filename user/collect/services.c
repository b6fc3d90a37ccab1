#include "collect/services.h"

void services_name(const struct services *services, struct naming *naming)
{
	if (instance_of(naming->code))
		namer_submit(services->namer, naming);
	else
		symbolizer_submit(services->symbolizer, naming);
}

void services_collect(const struct services *services)
{
	jobs_collect(services->inspector->jobs);
	jobs_collect(unwinder_jobs(services->unwinder));
	symbolizer_collect(services->symbolizer);
	jobs_collect(services->namer->jobs);
	jobs_collect(known_files_jobs(services->known_files));
}

void services_finish(const struct services *services)
{
	jobs_finish(services->inspector->jobs);
	jobs_finish(unwinder_jobs(services->unwinder));
	jobs_finish(services->inspector->jobs); /* a walk may end in a reading of script frames */
	symbolizer_finish(services->symbolizer);
	jobs_finish(services->namer->jobs);
}
