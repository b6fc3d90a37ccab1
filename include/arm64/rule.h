/*
 * What a row of an unwind table says on arm64: how to find the caller's pc, sp and fp. Code outside
 * this architecture's folders uses no member.
 *
 * The CFA (canonical frame address) is the caller's sp. A call leaves the return address in the
 * link register. A function that calls on saves it, mostly just above the caller's fp: the two are
 * its frame record, which may be anywhere in the frame.
 */
#pragma once

#include "registers.h"

/* Unless a kind says otherwise, CFA = sp + 8 * words and the return address is in @slot. */
enum rule_kind {
	RULE_NONE,	  /* no information: try the frame pointer */
	RULE_ENTRY,	  /* a thread starts here, so there is no caller */
	RULE_PLANTED,	  /* nothing calls from here: a fiber began with this return address */
	RULE_FROM_SP,	  /* the usual one */
	RULE_FROM_FP,	  /* CFA = fp + 8 * words */
	RULE_IN_REGISTER, /* the return address is in the register with the number @slot */
	RULE_PROBING,	  /* as a leaf, but CFA = the register with the number @slot + 8 * words */
	RULE_ANCHOR,	  /* counted from whatever the walk takes sp to be */
	RULE_INJECTED,	  /* Go has made up this call, and put the link register at the CFA */
	RULE_SIGNAL,	  /* a signal trampoline: all registers are in the signal frame at sp */
	RULE_CLONE,	  /* after clone(): an entry in the child, a leaf in the parent */
	RULE_OTHER_STACK, /* by frame pointer, which may lead to another stack: Go's runtime */
	RULE_GOROUTINE,	  /* on Go's scheduler's stack, for the goroutine that it has left */
	RULE_PENDING,	  /* none is known, but the file's thorough table may have one */
	RULE_FULL,	  /* too involved for a row: only the full DWARF rule will do */
};

enum fp_place {
	FP_UNCHANGED,
	FP_IN_RECORD,
	FP_UNKNOWN,
};

#define SLOT_BITS  6
#define MOST_WORDS ((1 << 19) - 1)

struct unwind_rule {
	__u32 kind : 4; /* enum rule_kind */
	__u32 fp : 2;	/* enum fp_place */
	/* In words: up from sp or fp, where gcc saves; or if negative, down from the CFA. */
	__s32 slot : SLOT_BITS;
	__u32 is_derived : 1; /* from instructions, so its step is to be checked */
	__u32 words : 19;
};

/* Whether the step needs DWARF's own rule, as it may if it is to restore @all_registers. */
static __always_inline bool rule_needs_full(struct unwind_rule rule, bool all_registers)
{
	return rule.kind == RULE_FULL ||
	       (all_registers && !rule.is_derived && rule.words && rule.kind >= RULE_FROM_SP &&
		rule.kind <= RULE_IN_REGISTER);
}

/* For code that has not touched sp, fp or the link register. */
static __always_inline struct unwind_rule rule_without_frame(void)
{
	return (struct unwind_rule){ .kind = RULE_IN_REGISTER, .slot = ARM64_LR };
}
