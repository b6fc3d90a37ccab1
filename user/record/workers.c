#include "record/workers.h"

#include "base/usage.h"

struct error *workers_init(struct workers *workers, struct workers_settings settings)
{
	const struct memory_shares *shares = &settings.memory->shares;
	struct worker_turns *turns = shares->workers < MOST_WORKERS ? &workers->turns : NULL;
	struct debug_search search = { settings.symbols };
	int wake_fd = settings.wake_fd;

	*workers = (struct workers){ .turns = { PTHREAD_MUTEX_INITIALIZER } };
	if (settings.symbols->debuginfod)
		TRY(debuginfod_create(&workers->debuginfod));
	search.debuginfod = workers->debuginfod;
	workers->unwind_fetcher = workers->symbol_fetcher =
		(struct fetcher){ { settings.memory, turns }, settings.cache, &workers->totals };
	inspector_init(&workers->inspector, wake_fd);
	namer_init(&workers->namer, runtime_budget(settings.symbols), wake_fd);
	workers->services = (struct services){
		.inspector = &workers->inspector,
		.unwinder = unwinder_create(settings.use_tables ? &workers->unwind_fetcher : NULL,
					    shares->waiting_walks, wake_fd),
		.symbolizer = symbolizer_create(&workers->symbol_fetcher, search, wake_fd),
		.namer = &workers->namer,
		.known_files = known_files_create(settings.capture, shares->tables, wake_fd),
	};
	return NULL;
}

/* In the order in which the end of one's job may give another a job. */
void workers_deinit(struct workers *workers)
{
	inspector_deinit(&workers->inspector);
	unwinder_destroy(workers->services.unwinder);
	symbolizer_destroy(workers->services.symbolizer);
	namer_deinit(&workers->namer);
	known_files_destroy(workers->services.known_files);
	worker_stop(&workers->unwind_fetcher.worker);
	worker_stop(&workers->symbol_fetcher.worker);
	debuginfod_destroy(workers->debuginfod);
}

void workers_stop(struct workers *workers)
{
	services_finish(&workers->services);
	inspector_stop(&workers->inspector);
	worker_stop(&workers->unwind_fetcher.worker);
	worker_stop(&workers->symbol_fetcher.worker);
}

void workers_dismiss_idle(struct workers *workers, u64 now)
{
	inspector_dismiss_if_idle(&workers->inspector, now);
	worker_dismiss_if_idle(&workers->unwind_fetcher.worker,
			       unwinder_jobs(workers->services.unwinder), now);
	worker_dismiss_if_idle(&workers->symbol_fetcher.worker,
			       symbolizer_jobs(workers->services.symbolizer), now);
}

u64 workers_cpu_ns(const struct workers *workers)
{
	return workers->unwind_fetcher.worker.cpu_ns + workers->symbol_fetcher.worker.cpu_ns +
	       inspector_cpu_ns(&workers->inspector);
}

u64 workers_peak_rss(const struct workers *workers)
{
	return workers->unwind_fetcher.worker.peak_rss + workers->symbol_fetcher.worker.peak_rss +
	       inspector_peak_rss(&workers->inspector);
}

u64 workers_present_rss(const struct workers *workers)
{
	return present_rss(workers->unwind_fetcher.worker.pid) +
	       present_rss(workers->symbol_fetcher.worker.pid) +
	       present_rss(workers->inspector.pid);
}
