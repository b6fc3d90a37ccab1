/* Where a long answer is written. It leaves in pieces, so that the worker never holds all of it. */
#pragma once

#include "base/vec.h"
#include "tables/request.h"

struct outlet {
	byte_vec *flat;			     /* what has not left yet */
	void (*send)(const byte_vec *piece); /* or NULL, and it all stays */
	u64 sent;
};

static inline u64 outlet_position(const struct outlet *outlet)
{
	return outlet->sent + outlet->flat->len;
}

/* Call this often. */
static inline void outlet_drain(struct outlet *outlet)
{
	if (!outlet->send || outlet->flat->len < PIECE_SIZE)
		return;
	outlet->send(outlet->flat);
	outlet->sent += outlet->flat->len;
	outlet->flat->len = 0;
}
