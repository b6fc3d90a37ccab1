#include "collect/catalog.h"

#include <inttypes.h>
#include <limits.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/usage.h"
#include "capture/limits.h"
#include "model/language.h"
#include "model/profile.h"

/* So many samples may find a file missing before the kernel is told to do without its table. */
#define MISSES_TO_GIVE_UP 8

static void warn_of_no_room(struct catalog *catalog, const char *path, const char *reason)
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
	log_warning("stacks through %s are unwound in userspace, which costs more: %s%s", path,
		    reason, cure ?: "");
}

/* Once the kernel has a table, hand-overs through its file are few. */
static void drop_copy_if_large(struct catalog *catalog, struct binary *binary, u32 slot)
{
	if (known_files_is_readable(catalog->services.known_files, slot))
		unwinder_drop_copy(catalog->services.unwinder, binary);
}

static struct unwind_rule find_rule_in_kernel(void *context, struct binary *binary, u64 offset)
{
	struct catalog *catalog = context;
	const struct table_slot *known = table_find(&catalog->slots, &binary);

	return known_files_find_rule(catalog->services.known_files, known->slot, offset);
}

/* The slot of the binary's table in the kernel, where it is put if it is ready and fits. */
static u32 slot_of(struct catalog *catalog, struct binary *binary)
{
	struct table_slot *known = table_find(&catalog->slots, &binary);
	struct known_files *files = catalog->services.known_files;
	unwind_rows rows = { 0 };

	if (known && known->slot != NO_TABLE)
		return known->slot;
	if (binary->kind == BINARY_ELF &&
	    !unwinder_get_table(catalog->services.unwinder, binary, &rows))
		return NO_TABLE;
	known = table_insert(&catalog->slots, &binary, NULL);
	known->size = known_files_table_size(files, rows.items, rows.len);
	known->slot = known_files_add_table(files, rows.items, rows.len);
	if (known->slot == NO_TABLE)
		warn_of_no_room(catalog, binary->path,
				known->size ? "the kernel's pool of tables is full for now"
					    : "its table is too large for the kernel's pool");
	else
		drop_copy_if_large(catalog, binary, known->slot);
	return known->slot;
}

/*
 * False until the kernel can walk the script frames, if the file is an interpreter. So long it
 * hands the walks over, and those frames are counted as lost.
 */
static bool publish_runtime(struct catalog *catalog, struct code_id *known)
{
	const struct runtime_description *runtime = description_of(known->code);
	struct known_files *files = catalog->services.known_files;
	struct binary *binary = binary_of(known->code);

	if (binary && binary->kind == BINARY_ELF &&
	    !unwinder_get_runtime(catalog->services.unwinder, binary))
		return false;
	if (!runtime->language)
		return true;
	if (known->jvm_retry_ns)
		return false;
	if (!known->has_published_runtime)
		known->has_published_runtime = known_files_set_runtime(files, known->id, runtime);
	/* No walk needs the walker for the sake of a library, but the first of a JVM soon will. */
	return known_files_has_script_walker(files, runtime->language) ||
	       !runtime->loop.parts[0].size;
}

static void publish(struct catalog *catalog, struct code_id *known)
{
	struct binary *binary = binary_of(known->code);
	bool needs_table = catalog->use_tables && binary, is_described;
	u32 slot;

	if (!catalog->services.known_files || known->published || known->outdated_ns ||
	    (is_missing(known->code) && known->misses < MISSES_TO_GIVE_UP))
		return;
	is_described = publish_runtime(catalog, known);
	slot = needs_table ? slot_of(catalog, binary) : NO_TABLE;
	if (instance_of(known->code) && instance_of(known->code)->has_times)
		slot = WANTS_TIMES;
	if (!is_described || (needs_table && slot == NO_TABLE))
		return;
	known->published = known_files_set(catalog->services.known_files, known->id, slot);
	if (!known->published)
		warn_of_no_room(catalog, binary ? binary->path : JIT_MODULE,
				"the kernel's map of files is full for now");
}

static void replace_table(struct catalog *catalog, struct binary *binary)
{
	struct table_slot *known = table_find(&catalog->slots, &binary);
	struct known_files *files = catalog->services.known_files;
	unwind_rows rows;

	if (!known || known->slot == NO_TABLE)
		return;
	unwinder_get_table(catalog->services.unwinder, binary, &rows);
	if (!known_files_replace_table(files, known->slot, rows.items, rows.len)) {
		warn_of_no_room(catalog, binary->path,
				"its derived rules do not fit the kernel's pool");
		return;
	}
	known->size = known_files_table_size(files, rows.items, rows.len);
	drop_copy_if_large(catalog, binary, known->slot);
}

static void table_ready(void *context, struct binary *binary, bool replaces_table)
{
	struct catalog *catalog = context;

	if (replaces_table)
		replace_table(catalog, binary);
	if (binary->runtime.refusal && !binary->was_refused) {
		AUTO_FREE char *refusal = runtime_refusal(&binary->runtime);

		log_warning("%s: %s", binary->path, refusal);
		binary->was_refused = true;
	}
	table_for_each(struct code_id, known, &catalog->ids)
		if (known->code == &binary->code)
			publish(catalog, known);
}

void catalog_init(struct catalog *catalog, struct services services,
		  const struct memory_budget *memory, bool use_tables)
{
	u64 descriptors = descriptors_for_files();

	*catalog = (struct catalog){
		.ids = TABLE_OF(struct code_id, code),
		.slots = TABLE_OF(struct table_slot, size),
		.services = services,
		.memory = memory,
		.use_tables = use_tables,
		/* A binary may hold five: its pin, its root, and three files being read. */
		.max_pinned = MIN(descriptors / 3, MAX_PINNED),
	};
	code_pool_init(&catalog->pool);
	catalog->pool.highest_fd = (int)MIN(open_descriptors() + descriptors, INT_MAX);
	binaries_init(&catalog->binaries, &catalog->pool);
	instances_init(&catalog->instances, &catalog->pool);
	unwinder_watch(services.unwinder, table_ready, find_rule_in_kernel, catalog);
}

void catalog_deinit(struct catalog *catalog)
{
	table_deinit(&catalog->ids);
	table_deinit(&catalog->slots);
	instances_deinit(&catalog->instances);
	binaries_deinit(&catalog->binaries);
	code_pool_deinit(&catalog->pool);
}

static void note_use(struct catalog *catalog, struct code_id *known)
{
	known->used_ns = known->code->used_ns = monotonic_ns();
	known->code->leaving = false;
	publish(catalog, known);
}

void catalog_set_id(struct catalog *catalog, u64 id, struct code *code)
{
	struct code_id *known = table_insert(&catalog->ids, &id, NULL);
	/* A path without a file is still better than no path. */
	bool says_nothing = binary_of(code) && !*binary_of(code)->path;

	known->is_asked = false;
	if (!known->code || (!says_nothing && code != known->code)) {
		if (known->published || known->has_published_runtime)
			known_files_remove(catalog->services.known_files, id);
		known->code = code;
		known->published = known->has_published_runtime = false;
	}
	note_use(catalog, known);
}

struct code *catalog_use_id(struct catalog *catalog, u64 id)
{
	struct code_id *known = table_find(&catalog->ids, &id);

	if (!known || !known->code)
		return NULL;
	known->misses += is_missing(known->code);
	note_use(catalog, known);
	return known->code;
}

void catalog_forget_id(struct catalog *catalog, u64 id)
{
	if (table_remove(&catalog->ids, &id) && catalog->services.known_files)
		known_files_remove(catalog->services.known_files, id);
}

void catalog_outdate(struct catalog *catalog, u64 image, u64 time_ns)
{
	struct code_id *known = table_find(&catalog->ids, &image);

	if (!known)
		return;
	if (catalog->services.known_files)
		known_files_remove(catalog->services.known_files, image);
	known->published = known->has_published_runtime = false;
	known->outdated_ns = time_ns;
}

static void retire_binary(struct catalog *catalog, struct binary *binary)
{
	struct table_slot *slot = table_find(&catalog->slots, &binary);

	if (slot && slot->slot != NO_TABLE)
		known_files_remove_table(catalog->services.known_files, slot->slot);
	table_remove(&catalog->slots, &binary);
	unwinder_forget(catalog->services.unwinder, binary);
	symbolizer_forget(catalog->services.symbolizer, binary);
	binaries_retire(&catalog->binaries, binary);
}

void catalog_retire(struct catalog *catalog, struct code *code)
{
	if (!code->is_generated) {
		retire_binary(catalog, binary_of(code));
		return;
	}
	namer_forget(catalog->services.namer, instance_of(code));
	instances_retire(&catalog->instances, instance_of(code));
}

u32 catalog_size(const struct catalog *catalog)
{
	return binaries_count(&catalog->binaries) + catalog->instances.by_image.len;
}

struct code *catalog_at(const struct catalog *catalog, u32 index)
{
	u32 binaries = binaries_count(&catalog->binaries);
	const struct listed_instance *listed;

	if (index < binaries)
		return &binaries_at(&catalog->binaries, index)->code;
	listed = table_at(&catalog->instances.by_image, index - binaries);
	return &listed->instance->code;
}

bool catalog_arrive(struct catalog *catalog)
{
	return atomic_fetch_add(&catalog->arriving, 1) + catalog->pool.pinned < MAX_PINNED;
}

void catalog_depart(struct catalog *catalog, bool was_refused)
{
	catalog->arriving--;
	if (was_refused)
		code_pool_note_limit(&catalog->pool);
}

void catalog_note_asking(struct catalog *catalog, u64 id, u64 sampled_ns)
{
	struct code_id *known = table_insert(&catalog->ids, &id, NULL);

	known->is_asked = true;
	known->asked_ns = sampled_ns;
	known->used_ns = monotonic_ns();
}
