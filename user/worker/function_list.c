#include "worker/function_list.h"

#include "tables/flat.h"
#include "tables/names.h"
#include "tables/symbol_index.h"
#include "worker/demangle.h"

struct layout {
	VEC(struct symbol) symbols;
	VEC(const struct function *) enclosing; /* innermost last */
	u64 done;				/* symbols cover what they can below this */
	struct string_pool *strings;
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

/* By start, and at one start the best first. */
static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	int order = COMPARE(a->start, b->start) ?: COMPARE(!a->name, !b->name);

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

		symbol.linkage_name = string_pool_add(layout->strings, name);
		symbol.name = add_demangled(layout->strings, name);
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

/* Of the sorted list. Several tables may have told of one name. */
static void put_aliases(const struct function_list *list, struct string_pool *strings,
			byte_vec *flat)
{
	VEC(struct symbol_alias) aliases = { 0 };
	const struct function *best = NULL;

	vec_for_each(function, &list->functions) {
		bool follows = function > list->functions.items && function[-1].name &&
			       function[-1].start == function->start;
		AUTO_FREE char *name = NULL;

		if (!follows)
			best = function;
		if (!function->name || (!function->is_resolver &&
					(!follows || !strcmp(function[-1].name, function->name))))
			continue;
		name = without_version(function->name);
		vec_push(&aliases, { function->start, add_demangled(strings, name),
				     string_pool_add(strings, name), function->is_resolver,
				     may_be_folded(list, best) || is_mangled(name) });
	}
	flat_put_vec(flat, &aliases);
	vec_deinit(&aliases);
}

void function_list_put(struct function_list *list, struct string_pool *strings, byte_vec *flat)
{
	struct layout layout = { .strings = strings };

	vec_sort(&list->functions, compare_functions);
	vec_for_each(function, &list->functions) {
		if (function > list->functions.items && function[-1].start == function->start)
			continue;
		advance(&layout, function->start);
		/* A mere label, or a nameless extent, does not interrupt a function with a name. */
		if (layout.enclosing.len && vec_last(&layout.enclosing)->name &&
		    (function->end_is_limit || !function->name))
			continue;
		vec_push(&layout.enclosing, function);
	}
	advance(&layout, UINT64_MAX);
	flat_put_vec(flat, &layout.symbols);
	put_aliases(list, strings, flat);
	vec_deinit(&layout.symbols);
	vec_deinit(&layout.enclosing);
}
