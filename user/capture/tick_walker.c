#include "capture/tick_walker.h"

#include "base/io.h"
#include "base/log.h"
#include "files/cache.h"

bool tick_walker_is_expected(struct cache *cache)
{
	AUTO_BYTES byte_vec met = { 0 };

	return cache_load(cache, &(struct cache_key){ 0 }, CACHE_OUTLOOK, &met) && met.len;
}

static void remember(struct cache *cache, bool has_met_runtime)
{
	cache_store(cache, &(struct cache_key){ 0 }, CACHE_OUTLOOK, "whether to expect scripts",
		    &(byte_vec){ &(u8){ 1 }, has_met_runtime });
}

static void load(struct job *job)
{
	struct tick_walker *walker = container_of(job, struct tick_walker, job);
	struct error *error = programs_add_tick_walker(walker->programs, walker->cache);

	if (error)
		log_warning("stacks will lack their script frames: %s", error->message);
	error_free(error);
}

static void note_loaded(struct job *job)
{
	container_of(job, struct tick_walker, job)->is_ready = true;
}

void tick_walker_init(struct tick_walker *walker, struct programs *programs, struct cache *cache,
		      bool was_expected)
{
	*walker = (struct tick_walker){ { load, note_loaded },
					programs,
					cache,
					was_expected,
					.is_ready = !programs->lacks_tick_walker };
}

bool tick_walker_want(struct tick_walker *walker, struct jobs *jobs)
{
	if (!walker->is_wanted && !walker->is_ready)
		jobs_submit(jobs, &walker->job);
	walker->is_wanted = true;
	return walker->is_ready;
}

void tick_walker_conclude(struct tick_walker *walker)
{
	if (walker->is_wanted != walker->was_expected)
		remember(walker->cache, walker->is_wanted);
}
