/* Gets the units of a file's DWARF that addresses lie in: from the cache, or else from a worker. */
#include "base/clock.h"
#include "base/hash.h"
#include "base/io.h"
#include "base/log.h"
#include "symbol/file_symbols.h"

/* Keeps each request to the worker well within its deadline. */
#define UNITS_PER_REQUEST 256
/* A check takes this many units from all over the file, and as many split ones as time allows. */
#define CHECKED_UNITS 32
#define CHECK_NS      (2 * NS_PER_S)
/* Given both, GCC writes references that lead nowhere. */
#define REBUILD_SPLIT_FILE "rebuild the program, and do not give GCC both -flto and -gsplit-dwarf"

static const struct split_file no_split_file = { .fd = -1 };

/* Leaves @flat empty if that fails. */
static void decode_units(struct file_symbols *symbols, const u64_vec *ids,
			 const struct split_file *file, byte_vec *flat)
{
	struct error *error;

	if (!ids->len || symbols->units_failed)
		return;
	fetcher_prefer_inflated(symbols->fetcher, &symbols->source);
	error = fetcher_parse_split(symbols->fetcher, &symbols->source, file, ids, flat);
	symbols->units_failed = error != NULL;
	if (error) {
		if (!source_is_stalled(&symbols->source))
			log_warning("no lines or inlined frames for %s: %s", symbols->path,
				    error->message);
		file_symbols_note(symbols, must_strdup(error->message));
		error_free(error);
		return;
	}
	symbols->fetcher->totals->units_parsed += ids->len;
	symbols->units_changed = true;
}

static void load_whole_units(struct file_symbols *symbols, u64_vec *ids)
{
	AUTO_BYTES byte_vec flat = { 0 };

	decode_units(symbols, ids, &no_split_file, &flat);
	unit_store_add(&symbols->units, &flat);
	ids->len = 0;
}

/*
 * What is made of a split unit is kept under an id that also stands for @file. So the cache never
 * gives it for another file, nor once a missing one is there. Returns what is wrong with @file.
 */
static const char *try_split_file(struct file_symbols *symbols, u64 id,
				  const struct split_file *file)
{
	u64 stored_id = XXH3_64bits_withSeed(&id, sizeof(id), file->variant);
	AUTO_BYTES byte_vec flat = { 0 };
	struct unit unit;

	if (unit_store_claim(&symbols->units, stored_id))
		decode_units(symbols, &(u64_vec){ &id, 1 }, file, &flat);
	if (flat.len >= sizeof(stored_id)) {
		memcpy(flat.items, &stored_id, sizeof(stored_id));
		unit_store_add(&symbols->units, &flat);
	}
	unit_store_link(&symbols->units, id, stored_id);
	unit = unit_store_find(&symbols->units, id);
	/* Compilers leave the size of code out of a unit's id, so an edit may not change that. */
	if (!unit.split_fault.len && !symbol_index_agrees_with(&symbols->index, &unit))
		return "is from another build";
	return flat_string(&unit.split_fault, 0);
}

static char *describe_split_fault(const struct split_file *file, const char *fault)
{
	return must_asprintf("%s %.200s; %s", file->path, fault,
			     strcmp(fault, UNDECODABLE_SPLIT_UNIT) ? RESTORE_DEBUG_FILE
								   : REBUILD_SPLIT_FILE);
}

static void load_split_unit(struct file_symbols *symbols, const struct split_unit *split)
{
	const flat_strings *names = &symbols->index.split_names;
	CLEANUP(split_search_deinit) struct split_search search;
	const struct split_file *file;
	AUTO_FREE char *first = NULL;

	split_search_init(
		&search, &symbols->packages,
		(struct debug_places){ symbols->source.binary, symbols->search->settings },
		flat_string(names, split->folder), flat_string(names, split->name));
	while ((file = split_search_next(&search))) {
		const char *fault = file->fault ?: try_split_file(symbols, split->unit, file);

		if (!*fault)
			return;
		first = first ?: describe_split_fault(file, fault);
	}
	first = first
			?: must_asprintf("%s is missing, and so is %s.dwp; " RESTORE_DEBUG_FILE,
					 search.path, basename(symbols->path));
	file_symbols_warn(symbols, must_strdup(first));
	/* The skeleton has the lines. */
	try_split_file(symbols, split->unit, &no_split_file);
	vec_push(&symbols->skeletons, split->unit);
}

static void load_units(struct file_symbols *symbols, const u64_vec *ids)
{
	AUTO_BYTES byte_vec stored = { 0 };
	u64_vec missing = { 0 };

	if (!symbols->units_loaded &&
	    fetcher_load_cached(symbols->fetcher, &symbols->source, CACHE_UNITS, &stored))
		unit_store_add(&symbols->units, &stored);
	symbols->units_loaded = true;
	vec_for_each(id, ids) {
		const struct split_unit *split;

		if (!unit_store_claim(&symbols->units, *id))
			continue;
		split = symbol_index_find_split(&symbols->index, *id);
		if (split)
			load_split_unit(symbols, split);
		else
			vec_push(&missing, *id);
		if (missing.len == UNITS_PER_REQUEST)
			load_whole_units(symbols, &missing);
	}
	load_whole_units(symbols, &missing);
	vec_deinit(&missing);
	vec_for_each(id, ids) {
		struct unit unit = unit_store_find(&symbols->units, *id);

		file_symbols_warn_of_damage(symbols, &unit.fault);
	}
}

void file_symbols_check(struct file_symbols *symbols)
{
	const struct symbol_index *index = &symbols->index;
	size_t step = index->unit_ranges.len / CHECKED_UNITS + 1;
	u64 deadline = monotonic_ns() + CHECK_NS;
	u64_vec ids = { 0 };

	for (size_t i = 0; i < index->unit_ranges.len; i += step)
		vec_push(&ids, index->unit_ranges.items[i].unit);
	if (ids.len)
		load_units(symbols, &ids);
	for (size_t i = 0; i < index->split_units.len && ids.len; i++) {
		if (symbols->fault || monotonic_ns() > deadline)
			break;
		load_units(symbols, &(u64_vec){ &(u64){ index->split_units.items[i].unit }, 1 });
	}
	vec_deinit(&ids);
}

void file_symbols_load_units(struct file_symbols *symbols, const u64_vec *offsets)
{
	u64_vec ids = { 0 };

	vec_for_each(offset, offsets) {
		const struct unit_range *range = NULL;
		u64 address;

		if (symbol_index_address(&symbols->index, *offset, &address))
			range = symbol_index_find_unit(&symbols->index, address);
		if (range && (!ids.len || vec_last(&ids) != range->unit))
			vec_push(&ids, range->unit);
	}
	load_units(symbols, &ids);
	vec_deinit(&ids);
}
