/* The state of an FDE's program at one address. */
#pragma once

#include "base/cursor.h"
#include "registers.h"

/* Where the caller's value of a register is. */
struct place {
	enum {
		UNCHANGED,
		UNDEFINED,
		AT_CFA,	     /* + @value */
		IN_REGISTER, /* number @value */
		AT_REGISTER, /* at the address in that */
		ELSEWHERE,
	} kind;
	s32 value;
};

struct cfi_frame {
	u64 cfa_register; /* REGISTER_COUNT or more if it is none of ours */
	s64 cfa_offset;
	bool is_cfa_indirect; /* that is its address, and @cfa_addend comes on top */
	s64 cfa_addend;
	bool has_cfa_expression; /* which then counts instead */
	struct cursor cfa_expression;
	/* By number. REGISTER_IP stands for the CIE's return register. */
	struct place places[REGISTER_COUNT];
};

static inline bool is_words(s64 bytes, s64 lowest, s64 highest)
{
	return bytes % 8 == 0 && bytes / 8 >= lowest && bytes / 8 <= highest;
}
