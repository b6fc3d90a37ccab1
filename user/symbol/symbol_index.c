#include "symbol/symbol_index.h"

void symbol_index_init(struct symbol_index *index, const byte_vec *flat)
{
	struct cursor tables = cursor_over(flat->items, flat->len);

	flat_take(&tables, &index->segments);
	flat_take(&tables, &index->symbols);
	flat_take(&tables, &index->strings);
	if (tables.failed)
		*index = (struct symbol_index){ 0 };
}

const struct symbol *symbol_index_find(const struct symbol_index *index, u64 address)
{
	size_t below = count_at_or_below(index->symbols.items, index->symbols.len,
					 sizeof(struct symbol), address);
	const struct symbol *symbol = below ? &index->symbols.items[below - 1] : NULL;

	return symbol && address - symbol->start < symbol->size ? symbol : NULL;
}
