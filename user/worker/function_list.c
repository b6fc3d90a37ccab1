#include "worker/function_list.h"

#include "base/hash.h"
#include "tables/flat.h"
#include "tables/names.h"
#include "worker/demangle.h"
#include "worker/string_pool.h"

/* Few enough that to read a page costs little more than the system call. */
#define FUNCTIONS_PER_PAGE  32
#define FUNCTIONS_PER_BATCH 16384

/* One page in the making. */
struct layout {
	VEC(struct symbol) symbols;
	VEC(struct symbol_alias) aliases;
	struct string_pool strings;
	VEC(const struct function *) enclosing; /* innermost last */
	u64 done;				/* symbols cover what they can below this */
};

void function_list_deinit(struct function_list *list)
{
	vec_deinit(&list->functions);
	arena_deinit(&list->text);
}

void function_list_add(struct function_list *list, struct function function)
{
	if (function.start < function.end)
		vec_push(&list->functions, function);
}

/* Of functions at one start. */
static int best_first(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	int order = COMPARE(!a->name, !b->name);

	if (order || !a->name)
		return order;
	order = COMPARE(a->end_is_limit, b->end_is_limit) ?: COMPARE(a->local, b->local);
	return order ?: is_better_alias(b->name, a->name) - is_better_alias(a->name, b->name);
}

/* "memcpy@@GLIBC_2.14" is memcpy. */
static char *without_version(const char *name)
{
	const char *at = strchr(name, '@');

	return !at || at == name || !strcmp(at, "@plt")
		       ? must_strdup(name)
		       : must_asprintf("%.*s", (int)(at - name), name);
}

static void cover(struct layout *layout, const struct function *function, u64 end)
{
	struct symbol symbol = { layout->done, MIN(end - layout->done, UINT32_MAX),
				 layout->done - function->start };

	if (end <= layout->done)
		return;
	if (function->name) {
		AUTO_FREE char *name = without_version(function->name);

		symbol.linkage_name = string_pool_add(&layout->strings, name);
		symbol.name = add_demangled(&layout->strings, name);
	}
	vec_push(&layout->symbols, symbol);
	layout->done = end;
}

/* Gives each address below @address to the innermost function around it. */
static void advance(struct layout *layout, u64 address)
{
	while (layout->enclosing.len) {
		const struct function *inner = vec_last(&layout->enclosing);

		cover(layout, inner, MIN(inner->end, address));
		if (inner->end > address && !inner->end_is_limit)
			break;
		layout->enclosing.len--;
	}
	layout->done = address;
}

/*
 * Compilers fold identical functions too, but only those whose addresses nobody can compare: local
 * ones, and C++'s or Rust's. A global C name that shares its address is one that a person gave,
 * as free is for __libc_free.
 */
static bool may_be_folded(const struct function_list *list, const struct function *best)
{
	return list->linker_folds || best->local || is_mangled(best->name);
}

/* Of the functions at one start, from @best to @end. Several tables may have told of one name. */
static void add_aliases(struct layout *layout, const struct function_list *list,
			const struct function *best, const struct function *end)
{
	for (const struct function *function = best; function < end && function->name; function++) {
		AUTO_FREE char *name = NULL;

		if (!function->is_resolver &&
		    (function == best || !strcmp(function[-1].name, function->name)))
			continue;
		name = without_version(function->name);
		vec_push(&layout->aliases,
			 { function->start, add_demangled(&layout->strings, name),
			   string_pool_add(&layout->strings, name), function->is_resolver,
			   may_be_folded(list, best) || is_mangled(name) });
	}
}

/* Returns the first function that is left for the next page. None reaches from one to another. */
static struct function *fill_page(struct layout *layout, const struct function_list *list,
				  struct function *function)
{
	const struct function *end = list->functions.items + list->functions.len;

	layout->done = function->start;
	do {
		struct function *best = function;

		while (function < end && function->start == best->start)
			function++;
		qsort(best, function - best, sizeof(*best), best_first);
		add_aliases(layout, list, best, function);
		/* A mere label, or a nameless extent, does not interrupt a function with a name. */
		if (!layout->enclosing.len || !vec_last(&layout->enclosing)->name ||
		    (best->name && !best->end_is_limit))
			vec_push(&layout->enclosing, best);
		advance(layout, function < end ? function->start : UINT64_MAX);
	} while (function < end &&
		 (layout->enclosing.len || layout->symbols.len < FUNCTIONS_PER_PAGE));
	return function;
}

static struct function *put_page(const struct function_list *list, struct function *first,
				 struct outlet *outlet, page_places *places)
{
	struct page_place place = { first->start, outlet_position(outlet) };
	struct layout layout = { 0 };
	struct function *next;

	string_pool_init(&layout.strings);
	next = fill_page(&layout, list, first);
	flat_put_vec(outlet->flat, &layout.symbols);
	flat_put_vec(outlet->flat, &layout.aliases);
	flat_put_vec(outlet->flat, &layout.strings.text);
	place.size = outlet_position(outlet) - place.offset;
	place.checksum =
		XXH3_64bits(outlet->flat->items + outlet->flat->len - place.size, place.size);
	vec_push(places, place);
	outlet_drain(outlet);
	vec_deinit(&layout.symbols);
	vec_deinit(&layout.aliases);
	vec_deinit(&layout.enclosing);
	string_pool_deinit(&layout.strings);
	return next;
}

/*
 * Neighbours have their names all over a table of strings, which would soon be resident as a whole.
 * So those of a batch are copied out in the order in which they lie there.
 */
static void copy_names(struct elf_set *set, struct function *batch, size_t count,
		       struct arena *copies)
{
	VEC(struct {
		u64 place;
		struct function *function;
	}) names = { 0 };
	u64 read_to = 0;

	for (struct function *function = batch; function < batch + count; function++)
		if (function->name)
			vec_push(&names, { (uintptr_t)function->name, function });
	vec_sort(&names, compare_leading_u64);
	vec_for_each(name, &names) {
		elf_set_note_reading(set, name->place - read_to);
		read_to = name->place;
		name->function->name = arena_strdup(copies, name->function->name);
	}
	vec_deinit(&names);
}

void function_list_put(struct function_list *list, struct outlet *outlet, page_places *places)
{
	struct function *next = list->functions.items;

	vec_sort(&list->functions, compare_leading_u64);
	for (size_t done = 0; done < list->functions.len; done = next - list->functions.items) {
		size_t count = MIN(list->functions.len - done, FUNCTIONS_PER_BATCH);
		const struct function *end = next + count;
		struct arena copies = { 0 };

		if (list->functions.len > FUNCTIONS_PER_BATCH)
			copy_names(list->set, next, count, &copies);
		while (next < end)
			next = put_page(list, next, outlet, places);
		arena_deinit(&copies);
	}
}
