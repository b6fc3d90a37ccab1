#include "symbol/file_symbols.h"

#include "base/log.h"

void file_symbols_init(struct file_symbols *symbols, struct loader *loader, struct binary *binary)
{
	struct error *error;

	*symbols = (struct file_symbols){ 0 };
	error = loader_get(loader, binary, REQUEST_SYMBOLS, NULL, &symbols->flat);
	if (error)
		log_warning("no names for %s: %s", binary->path, error->message);
	error_free(error);
	symbol_index_init(&symbols->index, &symbols->flat);
}

void file_symbols_deinit(struct file_symbols *symbols)
{
	vec_deinit(&symbols->flat);
}

void file_symbols_name(struct file_symbols *symbols, struct binary *binary, const u64_vec *offsets,
		       struct names *names)
{
	const struct symbol_index *index = &symbols->index;

	vec_for_each(offset, offsets) {
		const struct symbol *symbol = NULL;
		u64 address = *offset;

		if (offset_to_address(index->segments.items, index->segments.len, *offset,
				      &address))
			symbol = symbol_index_find(index, address);
		if (symbol)
			names_add(names,
				  (struct named_frame){
					  flat_string(&index->strings, symbol->name),
					  flat_string(&index->strings, symbol->linkage_name) });
		else
			names_add_offset(names, binary->path, address);
	}
}

size_t file_symbols_memory(const struct file_symbols *symbols)
{
	return symbols->flat.len;
}
