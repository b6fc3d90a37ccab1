#include "capture/bpf/late_walkers.h"

#include "base/io.h"
#include "base/log.h"
#include "files/cache.h"

struct loading {
	struct job job;
	struct late_walkers *walkers;
	enum language language;
};

language_set late_walkers_expected(struct cache *cache)
{
	AUTO_BYTES byte_vec met = { 0 };

	return cache_load(cache, &(struct cache_key){ 0 }, CACHE_OUTLOOK, &met) && met.len
		       ? met.items[0]
		       : 0;
}

static void load(struct job *job)
{
	struct loading *loading = container_of(job, struct loading, job);
	struct error *error =
		programs_add_late_walkers(loading->walkers->programs, loading->language);

	if (error)
		log_warning("stacks will lack their script frames: %s", error->message);
	error_free(error);
}

static void note_loaded(struct job *job)
{
	AUTO_FREE struct loading *loading = container_of(job, struct loading, job);

	loading->walkers->ready |= 1U << loading->language;
}

void late_walkers_init(struct late_walkers *walkers, struct programs *programs, struct cache *cache,
		       language_set expected)
{
	*walkers = (struct late_walkers){ programs, cache, expected, .ready = programs->walkers };
}

bool late_walkers_want(struct late_walkers *walkers, enum language language, struct jobs *jobs)
{
	struct loading loading = { { load, note_loaded }, walkers, language };
	language_set bit = 1U << language;

	if (!((walkers->wanted | walkers->ready) & bit))
		jobs_submit(jobs, must_memdup(&loading, sizeof(loading)));
	walkers->wanted |= bit;
	return walkers->ready & bit;
}

void late_walkers_conclude(struct late_walkers *walkers)
{
	if (walkers->wanted != walkers->expected)
		cache_store(walkers->cache, &(struct cache_key){ 0 }, CACHE_OUTLOOK,
			    "whether to expect scripts",
			    &(byte_vec){ &walkers->wanted, walkers->wanted != 0 });
}
