#include "symbol/file_symbols.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/io.h"
#include "base/log.h"

/* How often a long run looks again for a debug file that was not there. */
#define SEARCH_INTERVAL_NS (60 * NS_PER_S)
/* Keeps each request to the worker well within its deadline. */
#define UNITS_PER_REQUEST 256
/* A check takes this many units from all over the file, and as many split ones as time allows. */
#define CHECKED_UNITS 32
#define CHECK_NS      (2 * NS_PER_S)

#define REPLACE_FILE "rebuild or reinstall it"
/* Given both, GCC writes references that lead nowhere. */
#define REBUILD_SPLIT_FILE "rebuild the program, and do not give GCC both -flto and -gsplit-dwarf"

void symbol_files_init(struct symbol_files *files, const struct debug_search *search,
		       struct binary *binary, struct cache *cache)
{
	struct debug_search noting = *search;

	noting.fault = &files->fault;
	files->fault = NULL;
	files->error = source_init(&files->source, binary, cache);
	files->has_dwarf = !files->error && find_debug_files(&noting, &files->source);
}

void symbol_files_deinit(struct symbol_files *files)
{
	source_deinit(&files->source);
	error_free(files->error);
	free(files->fault);
}

/* Takes @fault, which may be NULL. */
static void note_fault(struct file_symbols *symbols, char *fault)
{
	if (!fault || symbols->fault) {
		free(fault);
		return;
	}
	symbols->fault = fault;
	binary_note_debug_fault(symbols->source.binary, fault);
}

/* One warning is enough for a file, however many of its units suffer. */
static void report_fault(struct file_symbols *symbols, char *fault)
{
	note_fault(symbols, fault);
	if (!symbols->has_warned)
		log_warning("cannot read debug information of %s: %s", symbols->path,
			    symbols->fault);
	symbols->has_warned = true;
}

static void report_damage(struct file_symbols *symbols, const flat_strings *damage)
{
	if (*flat_string(damage, 0))
		report_fault(symbols,
			     must_asprintf("%.200s; " REPLACE_FILE, flat_string(damage, 0)));
}

static struct error *get_index(struct file_symbols *symbols, struct stored_flat *stored)
{
	struct source *source = &symbols->source;
	struct binary *binary = source->binary;
	struct error *error;

	symbols->debug_path = debug_file_path(source);
	error = fetcher_get_symbols(symbols->fetcher, source, stored);
	if (!error || source->fds[FILE_DEBUG] < 0)
		return error;
	if (!source_is_stalled(source))
		log_warning("the debug file of %s is not used: %s", binary->path, error->message);
	note_fault(symbols, must_asprintf("its debug file is not used: %s", error->message));
	error_free(error);
	free(symbols->debug_path);
	symbols->debug_path = NULL;
	source_deinit(source);
	TRY(source_init(source, binary, symbols->fetcher->cache));
	return fetcher_get_symbols(symbols->fetcher, source, stored);
}

void file_symbols_init_from(struct file_symbols *symbols, struct fetcher *fetcher,
			    const struct debug_search *search, struct symbol_files files)
{
	struct binary *binary = files.source.binary;
	struct stored_flat stored = { 0 };
	struct error *error;

	*symbols = (struct file_symbols){
		.fetcher = fetcher,
		.search = search,
		.source = files.source,
		.has_dwarf = files.has_dwarf,
		.lacks_debug_file = !files.has_dwarf || files.fault,
		.searched_ns = monotonic_ns(),
		.path = must_strdup(binary->path),
	};
	unit_store_init(&symbols->units);
	note_fault(symbols, files.fault);
	error = files.error ?: get_index(symbols, &stored);
	if (error && !source_is_stalled(&symbols->source))
		log_warning("no names for %s: %s", binary->path, error->message);
	error_free(error);
	symbol_index_init(&symbols->index, stored);
	report_damage(symbols, &symbols->index.fault);
	if (!symbols->index.unit_ranges.len)
		source_deinit(&symbols->source);
}

void file_symbols_init(struct file_symbols *symbols, struct fetcher *fetcher,
		       const struct debug_search *search, struct binary *binary)
{
	struct symbol_files files;

	symbol_files_init(&files, search, binary, fetcher->cache);
	file_symbols_init_from(symbols, fetcher, search, files);
}

void file_symbols_deinit(struct file_symbols *symbols)
{
	AUTO_BYTES byte_vec stored = { 0 };

	if (symbols->units_changed) {
		/* Another run may have stored more since we looked. */
		if (cache_load(symbols->fetcher->cache, &symbols->source.key, CACHE_UNITS, &stored))
			unit_store_add(&symbols->units, &stored);
		cache_store(symbols->fetcher->cache, &symbols->source.key, CACHE_UNITS,
			    symbols->path, &symbols->units.flat);
	}
	source_deinit(&symbols->source);
	symbol_index_deinit(&symbols->index);
	unit_store_deinit(&symbols->units);
	packages_deinit(&symbols->packages);
	vec_deinit(&symbols->skeletons);
	free(symbols->fault);
	free(symbols->path);
	free(symbols->debug_path);
}

static void notice_new_debug_file(struct file_symbols *symbols)
{
	struct debug_search local = { symbols->search->settings, .quiet = true };
	struct file_symbols before = *symbols;
	struct symbol_files files;

	symbol_files_init(&files, &local, symbols->source.binary, symbols->fetcher->cache);
	if (!files.has_dwarf || (symbols->has_dwarf && files.fault)) {
		symbol_files_deinit(&files);
		return;
	}
	log_verbose("a debug file for %s has appeared", symbols->path);
	file_symbols_init_from(symbols, before.fetcher, before.search, files);
	file_symbols_deinit(&before);
}

static void search_again(struct file_symbols *symbols)
{
	if (monotonic_ns() - symbols->searched_ns < SEARCH_INTERVAL_NS)
		return;
	symbols->searched_ns = monotonic_ns();
	vec_for_each(id, &symbols->skeletons)
		unit_store_unlink(&symbols->units, *id);
	symbols->skeletons.len = 0;
	packages_deinit(&symbols->packages);
	if (symbols->lacks_debug_file)
		notice_new_debug_file(symbols);
}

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
		note_fault(symbols, must_strdup(error->message));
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
	report_fault(symbols, must_strdup(first));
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

		report_damage(symbols, &unit.fault);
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

/* The link-time address of @offset. If it is in no segment, sets *address to the offset. */
static bool address_of(const struct symbol_index *index, u64 offset, u64 *address)
{
	*address = offset;
	return offset_to_address(index->segments.items, index->segments.len, offset, address);
}

void file_symbols_load_units(struct file_symbols *symbols, const u64_vec *offsets)
{
	u64_vec ids = { 0 };

	vec_for_each(offset, offsets) {
		const struct unit_range *range = NULL;
		u64 address;

		if (address_of(&symbols->index, *offset, &address))
			range = symbol_index_find_unit(&symbols->index, address);
		if (range && (!ids.len || vec_last(&ids) != range->unit))
			vec_push(&ids, range->unit);
	}
	load_units(symbols, &ids);
	vec_deinit(&ids);
}

static struct unit unit_at(const struct file_symbols *symbols, u64 address)
{
	const struct unit_range *range = symbol_index_find_unit(&symbols->index, address);

	return range ? unit_store_find(&symbols->units, range->unit) : (struct unit){ 0 };
}

static void name_one(struct file_symbols *symbols, u64 offset, struct names *names)
{
	struct symbol_index *index = &symbols->index;
	struct symbol_page page = { 0 };
	const struct symbol *symbol = NULL;
	AUTO_FREE char *stand_in = NULL;
	struct named_frame function;
	struct unit unit = { 0 };
	u64 address;

	if (address_of(index, offset, &address)) {
		page = symbol_index_page_for(index, address);
		symbol = symbol_page_find(&page, address);
		unit = unit_at(symbols, address);
	}
	function = unit_function_at(&unit, address);
	if (symbol && symbol->linkage_name)
		function = symbol_page_choose_name(&page, symbol, function);
	if (!*function.linkage_name)
		function.name = stand_in = name_by_offset(
			symbols->path, symbol ? symbol->start - symbol->into_function : address);
	unit_name(&unit, address, function, names);
}

static void name_each(struct file_symbols *symbols, const u64_vec *offsets, struct names *names)
{
	if (symbols->index.unit_ranges.len && !symbols->search->settings->functions_only)
		file_symbols_load_units(symbols, offsets);
	vec_for_each(offset, offsets)
		name_one(symbols, *offset, names);
}

/* The entry in the cache may have been damaged since it was opened. If so, it is made again. */
static bool mend_index(struct file_symbols *symbols)
{
	struct file_symbols before = *symbols;

	if (!before.index.has_lost_page || !before.index.stored.size_in_file ||
	    before.was_read_again)
		return false;
	file_symbols_init(symbols, before.fetcher, before.search, before.source.binary);
	file_symbols_deinit(&before);
	symbols->was_read_again = true;
	return true;
}

void file_symbols_name(struct file_symbols *symbols, const u64_vec *offsets, struct names *names)
{
	size_t named_before = names->frames.len;

	search_again(symbols);
	name_each(symbols, offsets, names);
	if (mend_index(symbols)) {
		names->frames.len = named_before;
		name_each(symbols, offsets, names);
	}
	if (symbols->index.has_lost_page)
		report_fault(symbols,
			     must_strdup("its entry in the cache is damaged; try --no-cache"));
	names->build_id = arena_strdup(&names->text, symbols->source.links.build_id);
	if (symbols->index.segments.len)
		names->code = symbols->index.segments.items[0];
}

size_t file_symbols_memory(const struct file_symbols *symbols)
{
	return symbol_index_memory(&symbols->index) + symbols->units.flat.cap;
}
