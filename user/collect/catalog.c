#include "collect/catalog.h"

#include <inttypes.h>
#include <limits.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/usage.h"
#include "capture/limits.h"

/* So many samples may find a file missing before the kernel is told to do without its table. */
#define MISSES_TO_GIVE_UP 8

static void warn_of_no_room(struct catalog *catalog, const struct binary *binary,
			    const char *reason)
{
	const struct memory_budget *memory = catalog->memory;
	AUTO_FREE char *cure = NULL;

	if (catalog->warned_of_no_room)
		return;
	catalog->warned_of_no_room = true;
	if (memory->shares.tables < share_out_memory(UINT64_MAX).tables)
		cure = must_asprintf("; the cgroup's memory limit of %" PRIu64
				     " MiB keeps it small",
				     memory->limit.bytes / MIB);
	log_warning("stacks through %s are unwound in userspace, which costs more: %s%s",
		    binary->path, reason, cure ?: "");
}

/* The slot of the binary's table in the kernel, where it is put if it is ready and fits. */
static u32 slot_of(struct catalog *catalog, struct binary *binary)
{
	struct table_slot *known = table_find(&catalog->slots, &binary);
	struct unwind_table table = { 0 };

	if (known && known->slot != NO_TABLE)
		return known->slot;
	if (binary->kind == BINARY_ELF && !unwinder_get_table(catalog->unwinder, binary, &table))
		return NO_TABLE;
	known = table_insert(&catalog->slots, &binary, NULL);
	known->size = known_files_table_size(catalog->known_files, table.rows, table.count);
	known->slot = known_files_add_table(catalog->known_files, table.rows, table.count);
	if (known->slot == NO_TABLE)
		warn_of_no_room(catalog, binary,
				known->size ? "the kernel's pool of tables is full for now"
					    : "its table is too large for the kernel's pool");
	return known->slot;
}

static void publish(struct catalog *catalog, struct known_code *code)
{
	bool needs_table = catalog->use_tables && code->binary->kind != BINARY_JIT;
	u32 slot;

	if (code->published ||
	    (code->binary->kind == BINARY_MISSING && code->misses < MISSES_TO_GIVE_UP))
		return;
	slot = needs_table ? slot_of(catalog, code->binary) : NO_TABLE;
	if (needs_table && slot == NO_TABLE)
		return;
	code->published = known_files_set(catalog->known_files, code->id, slot);
	if (!code->published)
		warn_of_no_room(catalog, code->binary, "the kernel's map of files is full for now");
}

static void table_ready(void *context, struct binary *binary)
{
	struct catalog *catalog = context;

	table_for_each(struct known_code, code, &catalog->codes)
		if (code->binary == binary)
			publish(catalog, code);
}

struct error *catalog_init(struct catalog *catalog, const struct capture *capture,
			   const struct symbol_settings *symbols,
			   const struct memory_budget *memory, bool use_tables, int wake_fd)
{
	u64 descriptors = descriptors_for_files();
	struct error *no_cache;

	*catalog = (struct catalog){
		.codes = TABLE_OF(struct known_code, binary),
		.slots = TABLE_OF(struct table_slot, size),
		.known_files = known_files_create(capture, memory->shares.tables, wake_fd),
		.turns = { PTHREAD_MUTEX_INITIALIZER },
		.memory = memory,
		.use_tables = use_tables,
		/* A binary may hold five: its pin, its root, and three files that are being read.
		 */
		.max_binaries = MIN(descriptors / 3, MAX_PINNED),
	};
	binaries_init(&catalog->binaries);
	inspector_init(&catalog->inspector, wake_fd);
	catalog->binaries.highest_fd = (int)MIN(open_descriptors() + descriptors, INT_MAX);
	if (symbols->debuginfod)
		TRY(debuginfod_create(&catalog->debuginfod));
	no_cache = cache_open(&catalog->cache, &symbols->cache, true);
	if (no_cache)
		log_warning("%s", no_cache->message);
	error_free(no_cache);

	catalog->unwind_fetcher = catalog->symbol_fetcher = (struct fetcher){
		{ memory, memory->shares.workers < MOST_WORKERS ? &catalog->turns : NULL },
		catalog->cache,
		&catalog->totals
	};
	catalog->unwinder =
		unwinder_create(use_tables ? &catalog->unwind_fetcher : NULL,
				memory->shares.waiting_walks, wake_fd, table_ready, catalog);
	catalog->symbolizer =
		symbolizer_create(&catalog->symbol_fetcher,
				  (struct debug_search){ symbols, catalog->debuginfod }, wake_fd);
	return NULL;
}

void catalog_deinit(struct catalog *catalog)
{
	inspector_deinit(&catalog->inspector);
	unwinder_destroy(catalog->unwinder);
	symbolizer_destroy(catalog->symbolizer);
	known_files_destroy(catalog->known_files);
	worker_stop(&catalog->unwind_fetcher.worker);
	worker_stop(&catalog->symbol_fetcher.worker);
	debuginfod_destroy(catalog->debuginfod);
	cache_close(catalog->cache);
	table_deinit(&catalog->codes);
	table_deinit(&catalog->slots);
	binaries_deinit(&catalog->binaries);
}

void catalog_collect(struct catalog *catalog)
{
	jobs_collect(catalog->inspector.jobs);
	jobs_collect(unwinder_jobs(catalog->unwinder));
	jobs_collect(symbolizer_jobs(catalog->symbolizer));
	jobs_collect(known_files_jobs(catalog->known_files));
}

void catalog_finish(struct catalog *catalog)
{
	jobs_finish(catalog->inspector.jobs);
	jobs_finish(unwinder_jobs(catalog->unwinder));
	jobs_finish(symbolizer_jobs(catalog->symbolizer));
}

void catalog_stop_workers(struct catalog *catalog)
{
	catalog_finish(catalog);
	inspector_stop(&catalog->inspector);
	worker_stop(&catalog->unwind_fetcher.worker);
	worker_stop(&catalog->symbol_fetcher.worker);
}

void catalog_dismiss_idle_workers(struct catalog *catalog, u64 now)
{
	inspector_dismiss_if_idle(&catalog->inspector, now);
	worker_dismiss_if_idle(&catalog->unwind_fetcher.worker, unwinder_jobs(catalog->unwinder),
			       now);
	worker_dismiss_if_idle(&catalog->symbol_fetcher.worker,
			       symbolizer_jobs(catalog->symbolizer), now);
}

void catalog_add_worker_usage(const struct catalog *catalog, u64 *cpu_ns, u64 *peak_rss)
{
	const struct worker *unwind = &catalog->unwind_fetcher.worker;
	const struct worker *symbol = &catalog->symbol_fetcher.worker;

	*cpu_ns += unwind->cpu_ns + symbol->cpu_ns + inspector_cpu_ns(&catalog->inspector);
	*peak_rss += unwind->peak_rss + symbol->peak_rss + inspector_peak_rss(&catalog->inspector);
}

u64 catalog_worker_rss(const struct catalog *catalog)
{
	return present_rss(catalog->unwind_fetcher.worker.pid) +
	       present_rss(catalog->symbol_fetcher.worker.pid) +
	       present_rss(catalog->inspector.pid);
}

static void note_use(struct catalog *catalog, struct known_code *code)
{
	code->used_ns = code->binary->used_ns = monotonic_ns();
	code->binary->leaving = false;
	publish(catalog, code);
}

void catalog_set_code(struct catalog *catalog, u64 id, struct binary *binary)
{
	struct known_code *code = table_insert(&catalog->codes, &id, NULL);

	code->is_asked = false;
	/* A path without a file is still better than no path. */
	if (!code->binary || (*binary->path && binary != code->binary)) {
		if (code->published)
			known_files_remove(catalog->known_files, id);
		code->binary = binary;
		code->published = false;
	}
	note_use(catalog, code);
}

struct binary *catalog_use_code(struct catalog *catalog, u64 id)
{
	struct known_code *code = table_find(&catalog->codes, &id);

	if (!code || !code->binary)
		return NULL;
	code->misses += code->binary->kind == BINARY_MISSING;
	note_use(catalog, code);
	return code->binary;
}

void catalog_forget_code(struct catalog *catalog, u64 id)
{
	if (table_remove(&catalog->codes, &id))
		known_files_remove(catalog->known_files, id);
}

void catalog_retire(struct catalog *catalog, struct binary *binary)
{
	struct table_slot *slot = table_find(&catalog->slots, &binary);

	if (slot && slot->slot != NO_TABLE)
		known_files_remove_table(catalog->known_files, slot->slot);
	table_remove(&catalog->slots, &binary);
	unwinder_forget(catalog->unwinder, binary);
	symbolizer_forget(catalog->symbolizer, binary);
	binaries_retire(&catalog->binaries, binary);
}
