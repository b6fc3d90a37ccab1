#include "symbol/file_symbols.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"

/* How often a long run looks again for a debug file that was not there. */
#define SEARCH_INTERVAL_NS (60 * NS_PER_S)
/* Keeps each request to the worker well within its deadline. */
#define UNITS_PER_REQUEST 256

struct unit_offset {
	u64 id;
	size_t offset, size;
};

void symbol_files_init(struct symbol_files *files, const struct debug_search *search,
		       struct binary *binary)
{
	files->error = source_init(&files->source, binary);
	files->has_dwarf = !files->error && find_debug_files(search, &files->source);
}

void symbol_files_deinit(struct symbol_files *files)
{
	source_deinit(&files->source);
	error_free(files->error);
}

static struct error *load_index(struct file_symbols *symbols)
{
	struct source *source = &symbols->source;
	struct binary *binary = source->binary;
	struct error *error;

	error = fetcher_get(symbols->fetcher, source, CACHE_SYMBOLS, &symbols->flat);
	if (!error || source->fds[FILE_DEBUG] < 0)
		return error;
	if (!source_is_stalled(source))
		log_warning("the debug file of %s is not used: %s", binary->path, error->message);
	error_free(error);
	source_deinit(source);
	TRY(source_init(source, binary));
	return fetcher_get(symbols->fetcher, source, CACHE_SYMBOLS, &symbols->flat);
}

void file_symbols_init_from(struct file_symbols *symbols, struct fetcher *fetcher,
			    const struct debug_search *search, struct symbol_files files)
{
	struct binary *binary = files.source.binary;
	struct error *error;

	*symbols = (struct file_symbols){
		.fetcher = fetcher,
		.search = search,
		.source = files.source,
		.has_dwarf = files.has_dwarf,
		.searched_ns = monotonic_ns(),
		.unit_offsets = TABLE_OF(struct unit_offset, offset),
		.path = must_strdup(binary->path),
	};
	error = files.error ?: load_index(symbols);
	if (error && !source_is_stalled(&symbols->source))
		log_warning("no names for %s: %s", binary->path, error->message);
	error_free(error);
	symbol_index_init(&symbols->index, &symbols->flat);
	symbols->debug_path = debug_file_path(&symbols->source);
	if (!symbols->index.unit_ranges.len)
		source_deinit(&symbols->source);
}

void file_symbols_init(struct file_symbols *symbols, struct fetcher *fetcher,
		       const struct debug_search *search, struct binary *binary)
{
	struct symbol_files files;

	symbol_files_init(&files, search, binary);
	file_symbols_init_from(symbols, fetcher, search, files);
}

/* Keeps those of the units in @flat that are new. */
static void add_units(struct file_symbols *symbols, const byte_vec *flat)
{
	struct cursor units = cursor_over_bytes(flat);

	vec_reserve(&symbols->units, symbols->units.len + flat->len);
	while (cursor_left(&units)) {
		u64 id = cursor_u64(&units);
		struct unit_offset *known;
		FLAT_ARRAY(u8) unit;

		flat_take(&units, &unit);
		known = units.failed ? NULL : table_insert(&symbols->unit_offsets, &id, NULL);
		if (!known || known->offset)
			continue;
		vec_append(&symbols->units, &id, sizeof(id));
		known->offset = symbols->units.len + sizeof(u64);
		known->size = unit.len;
		flat_put(&symbols->units, unit.items, unit.len);
	}
}

void file_symbols_deinit(struct file_symbols *symbols)
{
	AUTO_BYTES byte_vec stored = { 0 };

	if (symbols->units_changed) {
		/* Another run may have stored more since we looked. */
		if (cache_load(symbols->fetcher->cache, &symbols->source.key, CACHE_UNITS, &stored))
			add_units(symbols, &stored);
		cache_store(symbols->fetcher->cache, &symbols->source.key, CACHE_UNITS,
			    symbols->path, &symbols->units);
	}
	source_deinit(&symbols->source);
	vec_deinit(&symbols->flat);
	vec_deinit(&symbols->units);
	table_deinit(&symbols->unit_offsets);
	free(symbols->path);
	free(symbols->debug_path);
}

static void notice_new_debug_file(struct file_symbols *symbols)
{
	struct debug_search local = { symbols->search->settings, .quiet = true };
	struct file_symbols before = *symbols;
	struct symbol_files files;

	if (symbols->has_dwarf || monotonic_ns() - symbols->searched_ns < SEARCH_INTERVAL_NS)
		return;
	symbols->searched_ns = monotonic_ns();
	symbol_files_init(&files, &local, symbols->source.binary);
	if (!files.has_dwarf) {
		symbol_files_deinit(&files);
		return;
	}
	log_verbose("a debug file for %s has appeared", symbols->path);
	file_symbols_init_from(symbols, before.fetcher, before.search, files);
	file_symbols_deinit(&before);
}

static void decode_units(struct file_symbols *symbols, const u64_vec *ids)
{
	AUTO_BYTES byte_vec flat = { 0 };
	struct error *error;

	if (!ids->len || symbols->units_failed)
		return;
	fetcher_prefer_inflated(symbols->fetcher, &symbols->source);
	error = fetcher_parse(symbols->fetcher, &symbols->source, REQUEST_UNITS, ids, &flat);
	symbols->units_failed = error != NULL;
	if (error) {
		if (!source_is_stalled(&symbols->source))
			log_warning("no lines or inlined frames for %s: %s", symbols->path,
				    error->message);
		error_free(error);
		return;
	}
	symbols->fetcher->totals->units_parsed += ids->len;
	symbols->units_changed = true;
	add_units(symbols, &flat);
}

/* The link-time address of @offset. If it is in no segment, sets *address to the offset. */
static bool address_of(const struct symbol_index *index, u64 offset, u64 *address)
{
	*address = offset;
	return offset_to_address(index->segments.items, index->segments.len, offset, address);
}

void file_symbols_load_units(struct file_symbols *symbols, const u64_vec *offsets)
{
	AUTO_BYTES byte_vec stored = { 0 };
	u64_vec missing = { 0 };

	if (!symbols->units_loaded &&
	    fetcher_load_cached(symbols->fetcher, &symbols->source, CACHE_UNITS, &stored))
		add_units(symbols, &stored);
	symbols->units_loaded = true;
	vec_for_each(offset, offsets) {
		const struct unit_range *range = NULL;
		bool is_new = false;
		u64 address;

		if (address_of(&symbols->index, *offset, &address))
			range = symbol_index_find_unit(&symbols->index, address);
		if (range)
			table_insert(&symbols->unit_offsets, &range->unit, &is_new);
		if (is_new)
			vec_push(&missing, range->unit);
		if (missing.len == UNITS_PER_REQUEST) {
			decode_units(symbols, &missing);
			missing.len = 0;
		}
	}
	decode_units(symbols, &missing);
	vec_deinit(&missing);
}

struct unit file_symbols_loaded_unit(const struct file_symbols *symbols, u32 index)
{
	const struct unit_offset *known = table_at(&symbols->unit_offsets, index);
	struct unit unit = { 0 };

	if (known->size)
		unit_init(&unit, cursor_over(symbols->units.items + known->offset, known->size));
	return unit;
}

static struct unit unit_at(const struct file_symbols *symbols, u64 address)
{
	const struct unit_range *range = symbol_index_find_unit(&symbols->index, address);
	u32 index = range ? table_index(&symbols->unit_offsets, &range->unit) : TABLE_NONE;

	return index == TABLE_NONE ? (struct unit){ 0 } : file_symbols_loaded_unit(symbols, index);
}

static void name_one(const struct file_symbols *symbols, u64 offset, struct names *names)
{
	const struct symbol_index *index = &symbols->index;
	const struct symbol *symbol = NULL;
	AUTO_FREE char *stand_in = NULL;
	struct named_frame function;
	struct unit unit = { 0 };
	u64 address;

	if (address_of(index, offset, &address)) {
		symbol = symbol_index_find(index, address);
		unit = unit_at(symbols, address);
	}
	function = unit_function_at(&unit, address);
	if (symbol && symbol->linkage_name)
		function = symbol_index_choose_name(index, symbol, function);
	if (!*function.linkage_name)
		function.name = stand_in = name_by_offset(
			symbols->path, symbol ? symbol->start - symbol->into_function : address);
	unit_name(&unit, address, function, names);
}

void file_symbols_name(struct file_symbols *symbols, const u64_vec *offsets, struct names *names)
{
	notice_new_debug_file(symbols);
	if (symbols->index.unit_ranges.len && !symbols->search->settings->functions_only)
		file_symbols_load_units(symbols, offsets);
	vec_for_each(offset, offsets)
		name_one(symbols, *offset, names);
	names->build_id = arena_strdup(&names->text, symbols->source.links.build_id);
	if (symbols->index.segments.len)
		names->code = symbols->index.segments.items[0];
}

size_t file_symbols_memory(const struct file_symbols *symbols)
{
	return symbols->flat.cap + symbols->units.cap;
}
