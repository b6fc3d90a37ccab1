#include "tables/runtime.h"

#include "base/io.h"

struct runtime_description runtime_of(const byte_vec *flat)
{
	struct cursor tables = cursor_over_bytes(flat);
	FLAT_ARRAY(struct runtime_description) found;

	flat_take(&tables, &found);
	if (!found.len || found.items->language >= LANGUAGES ||
	    found.items->refusal >= RUNTIME_REFUSALS)
		return (struct runtime_description){ 0 };
	return *found.items;
}
