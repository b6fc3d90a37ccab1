#include "symbol/symbol_index.h"

void symbol_index_init(struct symbol_index *index, const byte_vec *flat)
{
	struct cursor tables = cursor_over(flat->items, flat->len);

	flat_take(&tables, &index->segments);
	flat_take(&tables, &index->symbols);
	flat_take(&tables, &index->aliases);
	flat_take(&tables, &index->strings);
	flat_take(&tables, &index->unit_ranges);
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
