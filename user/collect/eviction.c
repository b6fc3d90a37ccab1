#include "collect/eviction.h"

#include "base/clock.h"

/* A pinned file keeps its file system from being unmounted, so do not hold it for nothing. */
#define IDLE_NS (120 * NS_PER_S)
/* A budget that is short takes what has been unused this long: the rest is dear to get again. */
#define BRIEFLY_IDLE_NS (3 * NS_PER_S)
/* But without a pin a file has no names, so for those there is no such wait. */
#define PINS_RUNNING_OUT (MAX_PINNED / 8 * 7)
#define PINS_TO_KEEP	 (MAX_PINNED / 4 * 3)

#define USUAL_INTERVAL_NS  (30 * NS_PER_S)
#define URGENT_INTERVAL_NS (20 * NS_PER_MS)

/* What the code that stays adds up to. */
struct load {
	u32 count, pins;
	size_t table_bytes; /* in the kernel, or waiting for room there */
	size_t copy_bytes;  /* of the tables in userspace */
};

static bool is_over_budget(const struct catalog *catalog, const struct load *load)
{
	return load->pins > catalog->max_pinned || load->count > MAX_KNOWN_FILES / 2 ||
	       MAX(load->table_bytes, load->copy_bytes) > catalog->memory->shares.tables / 4 * 3;
}

static bool is_short_of_room(const struct catalog *catalog)
{
	struct load load = { catalog_size(catalog), catalog->pool.pinned, 0,
			     unwinder_memory(catalog->services.unwinder) };

	table_for_each(struct table_slot, slot, &catalog->slots)
		load.table_bytes += slot->size;
	return is_over_budget(catalog, &load);
}

static struct load load_with(const struct catalog *catalog, struct load load, struct code *code)
{
	const struct binary *binary = binary_of(code);
	const struct table_slot *slot = table_find(&catalog->slots, &binary);

	load.count++;
	load.pins += code->is_pinned;
	load.table_bytes += slot ? slot->size : 0;
	load.copy_bytes += binary ? unwinder_memory_of(catalog->services.unwinder, binary) : 0;
	return load;
}

static bool has_too_many_names(const struct catalog *catalog)
{
	const struct services *services = &catalog->services;

	return symbolizer_memory(services->symbolizer) + services->namer->memory >
	       catalog->memory->shares.symbols;
}

static bool has_too_many_ids(const struct catalog *catalog)
{
	return catalog->ids.len > MAX_KNOWN_FILES / 4 * 3;
}

static void learn_what_was_used(struct catalog *catalog, u64 now)
{
	table_for_each(struct code_id, known, &catalog->ids)
		if (known->published &&
		    known_files_was_used(catalog->services.known_files, known->id))
			known->used_ns = known->code->used_ns = now;
}

/* Those that are held cannot go, so they have the first claim. */
static int most_needed_first(const void *a, const void *b)
{
	const struct code *first = *(struct code *const *)a, *second = *(struct code *const *)b;

	return COMPARE(!first->holds, !second->holds) ?: COMPARE(second->used_ns, first->used_ns);
}

static void choose_leavers(struct catalog *catalog, u64 now)
{
	bool lacks_pins = catalog->pool.pinned > PINS_RUNNING_OUT;
	bool lacks_symbols = has_too_many_names(catalog);
	VEC(struct code *) all = { 0 };
	struct load kept = { 0 };

	for (u32 i = 0; i < catalog_size(catalog); i++)
		vec_push(&all, catalog_at(catalog, i));
	vec_sort(&all, most_needed_first);
	vec_for_each(each, &all) {
		struct code *code = *each;
		struct load load = load_with(catalog, kept, code);
		/* The symbolizer frees in its own time, so take only one for its sake. */
		bool is_pressed = is_over_budget(catalog, &load) ||
				  (lacks_symbols && each == &vec_last(&all));

		code->leaving |= !code->holds &&
				 (code->used_ns + (is_pressed ? BRIEFLY_IDLE_NS : IDLE_NS) <= now ||
				  (lacks_pins && load.pins > PINS_TO_KEEP));
		catalog->leaving += code->leaving;
		if (!code->leaving)
			kept = load;
	}
	vec_deinit(&all);
}

/* Code can outlive its ids: files that are gone before they can be opened share one. */
static bool forget_ids(struct catalog *catalog, u64 now)
{
	u64 idle_ns = has_too_many_ids(catalog) ? BRIEFLY_IDLE_NS : IDLE_NS;
	u32 before = catalog->ids.len;

	for (u32 i = before; i-- > 0;) {
		const struct code_id *known = table_at(&catalog->ids, i);

		if (known->code && (known->code->leaving || known->used_ns + idle_ns <= now))
			catalog_forget_id(catalog, known->id);
	}
	return catalog->ids.len < before;
}

bool eviction_is_urgent(const struct catalog *catalog, u64 now)
{
	return catalog->pool.pinned > PINS_RUNNING_OUT + catalog->leaving &&
	       now >= catalog->reviewed_ns + URGENT_INTERVAL_NS;
}

bool eviction_begin(struct catalog *catalog, u64 now)
{
	if (now < catalog->reviewed_ns + USUAL_INTERVAL_NS && !eviction_is_urgent(catalog, now) &&
	    !is_short_of_room(catalog) && !has_too_many_ids(catalog) &&
	    !has_too_many_names(catalog))
		return false;
	catalog->reviewed_ns = now;
	catalog->leaving = 0;
	learn_what_was_used(catalog, now);
	choose_leavers(catalog, now);
	return forget_ids(catalog, now) || catalog->leaving;
}

void eviction_finish(struct catalog *catalog)
{
	if (!catalog->leaving)
		return;
	catalog->leaving = 0;
	for (u32 i = catalog_size(catalog); i-- > 0;) {
		struct code *code = catalog_at(catalog, i);

		if (code->leaving && code->holds)
			catalog->leaving++;
		else if (code->leaving)
			catalog_retire(catalog, code);
	}
}
