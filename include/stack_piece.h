/* A stack is read and copied in aligned pieces, none of which spans two pages. */
#pragma once

#include "shared_types.h"

#define STACK_PIECE_SIZE 2048
/* The bits of an address that choose a word within a piece. */
#define WORD_IN_PIECE (STACK_PIECE_SIZE - 8ULL)
/* An address that no piece has. */
#define NO_PIECE 8

struct stack_piece {
	__u64 address;
	const __u64 *words;
};

/* Whether @piece has the word at @address, and so many @more below it. */
static __always_inline bool piece_has(struct stack_piece piece, __u64 address, __u64 more)
{
	return (address & ~WORD_IN_PIECE) == piece.address && (address & WORD_IN_PIECE) >= 8 * more;
}

static __always_inline __u64 word_in(struct stack_piece piece, __u64 address)
{
	return piece.words[(address & WORD_IN_PIECE) / 8];
}
