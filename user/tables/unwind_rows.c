#include "tables/unwind_rows.h"

#include "row_search.h"

unwind_rows unwind_rows_of(const byte_vec *flat)
{
	return (unwind_rows){ (const void *)flat->items, flat->len / sizeof(struct unwind_row) };
}

static bool row_starts_by(void *table, __u32 index, __u32 place)
{
	return ((const struct unwind_row *)table)[index].offset <= place;
}

struct unwind_rule unwind_rows_find(unwind_rows rows, u64 offset)
{
	u32 best = 0;

	if (!rows.len)
		return NO_RULE;
	search_rows((void *)rows.items, &best, rows.len, 32 - __builtin_clz(rows.len),
		    MIN(offset, UINT32_MAX));
	return rows.items[best].rule;
}

void unwind_rows_settle(byte_vec *flat, u64 start, u64 end)
{
	unwind_rows rows = unwind_rows_of(flat);

	for (size_t i = 0; i < rows.len && rows.items[i].offset < end; i++)
		if (rule_is(rows.items[i].rule, RULE_PENDING) &&
		    (i + 1 == rows.len || rows.items[i + 1].offset > start))
			((struct unwind_row *)rows.items)[i].rule = NO_RULE;
}
