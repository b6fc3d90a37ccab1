#include "tables/symbol_index.h"

void symbol_index_init(struct symbol_index *index, const byte_vec *flat)
{
	struct cursor tables = cursor_over(flat->items, flat->len);

	flat_take(&tables, &index->segments);
	flat_take(&tables, &index->symbols);
	flat_take(&tables, &index->aliases);
	flat_take(&tables, &index->strings);
	flat_take(&tables, &index->unit_ranges);
	flat_take(&tables, &index->split_units);
	flat_take(&tables, &index->split_names);
	flat_take(&tables, &index->fault);
	if (tables.failed)
		*index = (struct symbol_index){ 0 };
}

const struct symbol *symbol_index_find(const struct symbol_index *index, u64 address)
{
	const struct symbol *symbol = flat_find(&index->symbols, address);

	return symbol && address - symbol->start < symbol->size ? symbol : NULL;
}

const struct unit_range *symbol_index_find_unit(const struct symbol_index *index, u64 address)
{
	const struct unit_range *range = flat_find(&index->unit_ranges, address);

	return range && address < range->end ? range : NULL;
}

const struct split_unit *symbol_index_find_split(const struct symbol_index *index, u64 unit)
{
	const struct split_unit *split = flat_find(&index->split_units, unit);

	return split && split->unit == unit ? split : NULL;
}

static bool agrees_on_function(const struct symbol_index *index, u64 start, u64 end)
{
	const struct symbol *symbol = symbol_index_find(index, start);

	if (!symbol || symbol->start != start || symbol->size == end - start)
		return true;
	/* A label within the function cuts its symbol short. */
	return symbol->size < end - start && symbol_index_find(index, start + symbol->size);
}

bool symbol_index_agrees_with(const struct symbol_index *index, const struct unit *unit)
{
	u32 function = 0;
	u64 start = 0;

	for (size_t i = 0; i < unit->scope_rows.len; i++) {
		const struct scope_row *row = &unit->scope_rows.items[i];
		u32 next = unit_function_of(unit, row);

		if (next == function)
			continue;
		if (function && !agrees_on_function(index, start, row->address))
			return false;
		function = next;
		start = row->address;
	}
	return true;
}

/* A compiler's copies and parts of a function have suffixes, like .isra.0 and .cold. */
static bool is_name_of(struct named_frame symbol, struct named_frame function)
{
	size_t length = strlen(function.linkage_name);

	return !strcmp(symbol.name, function.name) ||
	       (!strncmp(symbol.linkage_name, function.linkage_name, length) &&
		strchr(".", symbol.linkage_name[length]));
}

static struct named_frame names_at(const struct symbol_index *index, u32 name, u32 linkage_name)
{
	return (struct named_frame){ flat_string(&index->strings, name),
				     flat_string(&index->strings, linkage_name) };
}

struct named_frame symbol_index_choose_name(const struct symbol_index *index,
					    const struct symbol *symbol,
					    struct named_frame described)
{
	struct named_frame best = names_at(index, symbol->name, symbol->linkage_name),
			   chosen = best;
	u64 start = symbol->start - symbol->into_function;
	size_t i = count_at_or_below(index->aliases.items, index->aliases.len,
				     vec_item_size(&index->aliases), start - 1);

	if (!*described.linkage_name || is_name_of(best, described))
		return best;
	for (; i < index->aliases.len && index->aliases.items[i].start == start; i++) {
		const struct symbol_alias *alias = &index->aliases.items[i];
		struct named_frame other = names_at(index, alias->name, alias->linkage_name);

		if (!alias->may_be_folded)
			continue;
		if (is_name_of(other, described))
			return other;
		/* Perhaps none will fit: gcc gives static C++ no linkage name. */
		if (strcmp(other.name, best.name) != 0)
			chosen = described;
	}
	return chosen;
}
