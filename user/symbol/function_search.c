#include "symbol/function_search.h"

#include "base/clock.h"
#include "base/near_names.h"
#include "base/prefix.h"

#define ANONYMOUS "(anonymous namespace)::"
/* Decoding all of a large program's DWARF takes longer than a better message is worth. */
#define INLINE_SEARCH_NS (2 * NS_PER_S)
#define RANGES_AT_ONCE	 64

/* What follows the bracketed group at @text, if there is one. */
static const char *skip_group(const char *text, char open, char close)
{
	int depth = 0;

	if (*text != open)
		return text;
	do
		depth += (*text == open) - (*text == close);
	while (*++text && depth);
	return text;
}

/* Whether a name that ends so is entered once for each call: not a split-off part, nor a stub. */
static bool is_entry_suffix(const char *suffix)
{
	static const char *const copies[] = { ".isra.", ".constprop.", ".lto_priv.", ".llvm.",
					      " " };

	if (strstr(suffix, ".cold") || strstr(suffix, ".part.") || strstr(suffix, "@plt") ||
	    strstr(suffix, "::"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(copies); i++)
		if (starts_with(suffix, copies[i]))
			return true;
	return !*suffix;
}

bool names_function(const char *wanted, const char *name)
{
	for (const char *at = strstr(name, wanted); at; at = strstr(at + 1, wanted)) {
		const char *tagged = skip_group(at + strlen(wanted), '[', ']');
		const char *parameters = skip_group(tagged, '<', '>');
		const char *suffix = skip_group(parameters, '(', ')');
		bool is_template = parameters[-1] == '>' && suffix > parameters;

		/* Only the name of a template starts with the type that it returns. */
		if (at != name && !(is_template && at[-1] == ' ') &&
		    !(starts_with(name, ANONYMOUS) && at == name + strlen(ANONYMOUS)))
			continue;
		if (is_entry_suffix(suffix) && (*suffix != ' ' || suffix[-1] == ')'))
			return true;
	}
	return false;
}

static bool either_names(const char *wanted, const flat_strings *strings, u32 name,
			 u32 linkage_name)
{
	return names_function(wanted, flat_string(strings, name)) ||
	       (linkage_name != name && names_function(wanted, flat_string(strings, linkage_name)));
}

static void add_start(const struct symbol_index *index, u64 address, u64_vec *offsets)
{
	u64 offset;

	if (address_to_offset(index->segments.items, index->segments.len, address, &offset))
		vec_push(offsets, offset);
}

static void offer_names(struct near_names *near, const struct symbol_page *page, const char *wanted)
{
	for (size_t i = 0; i < page->symbols.len; i++) {
		const struct symbol *symbol = &page->symbols.items[i];
		AUTO_FREE char *name = must_strdup(flat_string(&page->strings, symbol->name));

		if (strstr(name, "@plt") || strstr(name, ".cold"))
			continue;
		if (*name != '(' && symbol->name != symbol->linkage_name && !strchr(wanted, '('))
			*strchrnul(name, '(') = '\0';
		if (strcmp(name, wanted) != 0)
			near_names_offer(near, name);
	}
}

/* Up to three names like @wanted, without their parameters, or NULL. The caller frees them. */
static char *list_near_functions(struct symbol_index *index, const char *wanted)
{
	CLEANUP(near_names_deinit) struct near_names near = { wanted };

	for (size_t i = 0; i < index->pages.len; i++) {
		struct symbol_page page = symbol_index_page(index, i);

		offer_names(&near, &page, wanted);
	}
	return near_names_list(&near);
}

/* The real function into which @unit has @wanted inlined, or NULL. */
static const char *find_host_in_unit(const struct unit *unit, const char *wanted)
{
	for (size_t i = 1; i < unit->scopes.len; i++) {
		const struct scope *scope = &unit->scopes.items[i];

		if (!scope->inlined_into ||
		    !either_names(wanted, &unit->strings, scope->name, scope->linkage_name))
			continue;
		while (scope->inlined_into && scope->inlined_into < scope - unit->scopes.items)
			scope = &unit->scopes.items[scope->inlined_into];
		return flat_string(&unit->strings, scope->name);
	}
	return NULL;
}

static const char *find_host(struct file_symbols *symbols, const char *wanted)
{
	const struct symbol_index *index = &symbols->index;
	u64 deadline = monotonic_ns() + INLINE_SEARCH_NS;
	const char *host = NULL;
	u64_vec offsets = { 0 };

	for (size_t i = 0; i < index->unit_ranges.len && monotonic_ns() < deadline;) {
		for (offsets.len = 0; offsets.len < RANGES_AT_ONCE && i < index->unit_ranges.len;
		     i++)
			add_start(index, index->unit_ranges.items[i].start, &offsets);
		file_symbols_load_units(symbols, &offsets);
	}
	vec_deinit(&offsets);
	for (u32 i = 0; i < symbols->units.places.len && !host; i++) {
		struct unit unit = unit_store_at(&symbols->units, i);

		host = find_host_in_unit(&unit, wanted);
	}
	return host;
}

static struct error *explain_absence(struct file_symbols *symbols, const char *name)
{
	AUTO_FREE char *near = list_near_functions(&symbols->index, name);
	const char *host = find_host(symbols, name);

	if (host)
		return error_new("%s exists only inlined in %s; "
				 "probe a function that contains it, like %s",
				 name, symbols->path, host);
	if (near)
		return error_new("%s has no function %s; try %s", symbols->path, name, near);
	if (symbols->has_dwarf)
		return error_new("%s has no function %s; nm -C lists those that it has",
				 symbols->path, name);
	return error_new("%s has no function %s; "
			 "if the file is stripped, install its debug file or give --debug-dir",
			 symbols->path, name);
}

static struct error *find_in_page(struct file_symbols *symbols, size_t number, const char *name,
				  u64_vec *offsets)
{
	struct symbol_index *index = &symbols->index;
	struct symbol_page page = symbol_index_page(index, number);

	for (size_t i = 0; i < page.aliases.len; i++) {
		const struct symbol_alias *alias = &page.aliases.items[i];

		if (!either_names(name, &page.strings, alias->name, alias->linkage_name))
			continue;
		if (alias->is_resolver)
			return error_new("%s is an IFUNC, which only chooses an implementation as "
					 "%s is loaded; "
					 "probe the one that a CPU profile shows",
					 name, symbols->path);
		add_start(index, alias->start, offsets);
	}
	for (size_t i = 0; i < page.symbols.len; i++) {
		const struct symbol *symbol = &page.symbols.items[i];

		if (!symbol->into_function &&
		    either_names(name, &page.strings, symbol->name, symbol->linkage_name))
			add_start(index, symbol->start, offsets);
	}
	return NULL;
}

struct error *find_function(struct file_symbols *symbols, const char *name, u64_vec *offsets)
{
	size_t before = offsets->len;

	for (size_t i = 0; i < symbols->index.pages.len; i++)
		TRY(find_in_page(symbols, i, name, offsets));
	return offsets->len > before ? NULL : explain_absence(symbols, name);
}
