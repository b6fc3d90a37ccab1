/* What a worker tells of the instruction that ends at one offset, as flat tables: one of these. */
#pragma once

#include "tables/flat.h"

struct call_site {
	u16 is_call, is_direct;
	/*
	 * If it calls a *dispatcher*, which builds a frame and then jumps to code that runs in it:
	 * the size of that, and how far below the CFA the return address and the frame pointer are.
	 */
	u32 frame_size, return_depth, fp_depth;
};

/* Leaves @site as it is if there is none. */
static inline void call_site_of(const byte_vec *flat, struct call_site *site)
{
	struct cursor tables = cursor_over(flat->items, flat->len);
	FLAT_ARRAY(struct call_site) sites;

	flat_take(&tables, &sites);
	if (sites.len)
		*site = sites.items[0];
}
