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

/* What the binaries that stay add up to. */
struct load {
	u32 binaries, pins;
	size_t table_bytes; /* in the kernel, or waiting for room there */
	size_t copy_bytes;  /* of the tables in userspace */
};

static bool is_over_budget(const struct catalog *catalog, const struct load *load)
{
	return load->pins > catalog->max_binaries || load->binaries > MAX_KNOWN_FILES / 2 ||
	       MAX(load->table_bytes, load->copy_bytes) > catalog->memory->shares.tables / 4 * 3;
}

static bool is_short_of_room(const struct catalog *catalog)
{
	struct load load = { binaries_count(&catalog->binaries), catalog->binaries.pinned, 0,
			     unwinder_memory(catalog->unwinder) };

	table_for_each(struct table_slot, slot, &catalog->slots)
		load.table_bytes += slot->size;
	return is_over_budget(catalog, &load);
}

static struct load load_with(const struct catalog *catalog, struct load load,
			     const struct binary *binary)
{
	const struct table_slot *slot = table_find(&catalog->slots, &binary);

	load.binaries++;
	load.pins += binary_is_pinned(binary);
	load.table_bytes += slot ? slot->size : 0;
	load.copy_bytes += unwinder_memory_of(catalog->unwinder, binary);
	return load;
}

static bool has_too_many_codes(const struct catalog *catalog)
{
	return catalog->codes.len > MAX_KNOWN_FILES / 4 * 3;
}

static void learn_what_was_used(struct catalog *catalog, u64 now)
{
	table_for_each(struct known_code, code, &catalog->codes)
		if (code->published && known_files_was_used(catalog->known_files, code->id))
			code->used_ns = code->binary->used_ns = now;
}

/* Those that are busy cannot go, so they have the first claim. */
static int most_needed_first(const void *a, const void *b)
{
	const struct binary *first = *(struct binary *const *)a,
			    *second = *(struct binary *const *)b;

	return COMPARE(!first->busy, !second->busy) ?: COMPARE(second->used_ns, first->used_ns);
}

static void choose_leavers(struct catalog *catalog, u64 now)
{
	bool lacks_pins = catalog->binaries.pinned > PINS_RUNNING_OUT;
	bool lacks_symbols = symbolizer_is_over_budget(catalog->symbolizer);
	VEC(struct binary *) binaries = { 0 };
	struct load kept = { 0 };

	for (u32 i = 0; i < binaries_count(&catalog->binaries); i++)
		vec_push(&binaries, binaries_at(&catalog->binaries, i));
	vec_sort(&binaries, most_needed_first);
	vec_for_each(each, &binaries) {
		struct binary *binary = *each;
		struct load load = load_with(catalog, kept, binary);
		/* The symbolizer frees in its own time, so take only one binary for its sake. */
		bool is_pressed = is_over_budget(catalog, &load) ||
				  (lacks_symbols && each == &vec_last(&binaries));

		binary->leaving |=
			!binary->busy &&
			(binary->used_ns + (is_pressed ? BRIEFLY_IDLE_NS : IDLE_NS) <= now ||
			 (lacks_pins && load.pins > PINS_TO_KEEP));
		catalog->leaving += binary->leaving;
		if (!binary->leaving)
			kept = load;
	}
	vec_deinit(&binaries);
}

/* A binary can outlive its codes: files that are gone before they can be opened share one. */
static bool forget_codes(struct catalog *catalog, u64 now)
{
	u64 idle_ns = has_too_many_codes(catalog) ? BRIEFLY_IDLE_NS : IDLE_NS;
	u32 before = catalog->codes.len;

	for (u32 i = before; i-- > 0;) {
		const struct known_code *code = table_at(&catalog->codes, i);

		if (code->binary && (code->binary->leaving || code->used_ns + idle_ns <= now))
			catalog_forget_code(catalog, code->id);
	}
	return catalog->codes.len < before;
}

bool eviction_is_urgent(const struct catalog *catalog, u64 now)
{
	return catalog->binaries.pinned > PINS_RUNNING_OUT + catalog->leaving &&
	       now >= catalog->reviewed_ns + URGENT_INTERVAL_NS;
}

bool eviction_begin(struct catalog *catalog, u64 now)
{
	if (now < catalog->reviewed_ns + USUAL_INTERVAL_NS && !eviction_is_urgent(catalog, now) &&
	    !is_short_of_room(catalog) && !has_too_many_codes(catalog) &&
	    !symbolizer_is_over_budget(catalog->symbolizer))
		return false;
	catalog->reviewed_ns = now;
	catalog->leaving = 0;
	learn_what_was_used(catalog, now);
	choose_leavers(catalog, now);
	return forget_codes(catalog, now) || catalog->leaving;
}

void eviction_finish(struct catalog *catalog)
{
	if (!catalog->leaving)
		return;
	catalog->leaving = 0;
	for (u32 i = binaries_count(&catalog->binaries); i-- > 0;) {
		struct binary *binary = binaries_at(&catalog->binaries, i);

		if (binary->leaving && binary->busy)
			catalog->leaving++;
		else if (binary->leaving)
			catalog_retire(catalog, binary);
	}
}
