#include "symbol/file_symbols.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"

/* How often a long run looks again for a debug file that was not there. */
#define SEARCH_INTERVAL_NS (60 * NS_PER_S)

#define REPLACE_FILE "rebuild or reinstall it"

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

void file_symbols_note(struct file_symbols *symbols, char *fault)
{
	if (!fault || symbols->fault) {
		free(fault);
		return;
	}
	symbols->fault = fault;
	binary_note_debug_fault(symbols->source.binary, fault);
}

/* One warning is enough for a file, however many of its units suffer. */
void file_symbols_warn(struct file_symbols *symbols, char *fault)
{
	file_symbols_note(symbols, fault);
	if (!symbols->has_warned)
		log_warning("cannot read debug information of %s: %s", symbols->path,
			    symbols->fault);
	symbols->has_warned = true;
}

void file_symbols_warn_of_damage(struct file_symbols *symbols, const flat_strings *damage)
{
	if (*flat_string(damage, 0))
		file_symbols_warn(symbols,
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
	file_symbols_note(symbols, must_asprintf("its debug file is not used: %s", error->message));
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
	file_symbols_note(symbols, files.fault);
	error = files.error ?: get_index(symbols, &stored);
	if (error && !source_is_stalled(&symbols->source))
		log_warning("no names for %s: %s", binary->path, error->message);
	error_free(error);
	symbol_index_init(&symbols->index, stored);
	file_symbols_warn_of_damage(symbols, &symbols->index.fault);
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

	if (symbol_index_address(index, offset, &address)) {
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
		file_symbols_warn(symbols,
				  must_strdup("its entry in the cache is damaged; try --no-cache"));
	names->build_id = arena_strdup(&names->text, symbols->source.links.build_id);
	if (symbols->index.segments.len)
		names->code = symbols->index.segments.items[0];
}

size_t file_symbols_memory(const struct file_symbols *symbols)
{
	return symbol_index_memory(&symbols->index) + symbols->units.flat.cap;
}
