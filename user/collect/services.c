#include "collect/services.h"

void services_collect(const struct services *services)
{
	jobs_collect(services->inspector->jobs);
	jobs_collect(unwinder_jobs(services->unwinder));
	symbolizer_collect(services->symbolizer);
	jobs_collect(services->namer->jobs);
	if (services->known_files)
		jobs_collect(known_files_jobs(services->known_files));
}

/* An inspection may let a walk begin, and a walk may end in a reading of script frames. */
void services_finish_walks(const struct services *services)
{
	do {
		jobs_finish(services->inspector->jobs);
	} while (jobs_finish(unwinder_jobs(services->unwinder)));
}

void services_finish(const struct services *services)
{
	services_finish_walks(services);
	symbolizer_finish(services->symbolizer);
	jobs_finish(services->namer->jobs);
}
