#include "record/background.h"

#include "base/usage.h"

/* Only local ones, for a walk cannot wait on a server. The symbolizer tells of any fault. */
static void add_debug_file(const void *settings, struct source *source)
{
	find_debug_files(&(struct debug_search){ settings, .quiet = true }, source);
}

struct error *background_init(struct background *background, struct background_settings settings)
{
	const struct memory_shares *shares = &settings.memory->shares;
	struct worker_turns *turns = shares->workers < MOST_WORKERS ? &background->turns : NULL;
	struct debug_search search = { settings.symbols };
	int wake_fd = settings.wake_fd;

	*background = (struct background){ .turns = { PTHREAD_MUTEX_INITIALIZER } };
	if (settings.symbols->debuginfod)
		TRY(debuginfod_create(&background->debuginfod));
	search.debuginfod = background->debuginfod;
	background->unwind_fetcher = background->symbol_fetcher =
		(struct fetcher){ { settings.memory, turns }, settings.cache, &background->totals };
	inspector_init(&background->inspector, wake_fd);
	namer_init(&background->namer, runtime_budget(settings.symbols), wake_fd);
	background->services = (struct services){
		.inspector = &background->inspector,
		.unwinder = unwinder_create(
			(struct unwinder_settings){ &background->unwind_fetcher,
						    settings.use_tables, settings.reads_scripts,
						    shares->waiting_walks, add_debug_file,
						    settings.symbols },
			wake_fd),
		.symbolizer = symbolizer_create(&background->symbol_fetcher, search,
						capture_has_bpf(settings.capture), wake_fd),
		.namer = &background->namer,
		.known_files =
			capture_has_bpf(settings.capture)
				? known_files_create(settings.capture, shares->tables, wake_fd)
				: NULL,
	};
	return NULL;
}

/* In the order in which the end of one's job may give another a job. */
void background_deinit(struct background *background)
{
	if (background->services.unwinder)
		services_finish_walks(&background->services);
	inspector_deinit(&background->inspector);
	unwinder_destroy(background->services.unwinder);
	symbolizer_destroy(background->services.symbolizer);
	namer_deinit(&background->namer);
	known_files_destroy(background->services.known_files);
	worker_stop(&background->unwind_fetcher.worker);
	worker_stop(&background->symbol_fetcher.worker);
	debuginfod_destroy(background->debuginfod);
}

void background_stop(struct background *background)
{
	services_finish(&background->services);
	inspector_stop(&background->inspector);
	worker_stop(&background->unwind_fetcher.worker);
	worker_stop(&background->symbol_fetcher.worker);
}

void background_dismiss_idle(struct background *background, u64 now)
{
	inspector_dismiss_if_idle(&background->inspector, now);
	worker_dismiss_if_idle(&background->unwind_fetcher.worker,
			       unwinder_jobs(background->services.unwinder), now);
	worker_dismiss_if_idle(&background->symbol_fetcher.worker,
			       symbolizer_jobs(background->services.symbolizer), now);
}

u64 background_cpu_ns(const struct background *background)
{
	return background->unwind_fetcher.worker.cpu_ns + background->symbol_fetcher.worker.cpu_ns +
	       inspector_cpu_ns(&background->inspector);
}

u64 background_peak_rss(const struct background *background)
{
	return background->unwind_fetcher.worker.peak_rss +
	       background->symbol_fetcher.worker.peak_rss +
	       inspector_peak_rss(&background->inspector);
}

u64 background_present_rss(const struct background *background)
{
	return present_rss(background->unwind_fetcher.worker.pid) +
	       present_rss(background->symbol_fetcher.worker.pid) +
	       present_rss(background->inspector.pid);
}
