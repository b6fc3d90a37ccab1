/*
 * What a row of an unwind table says on x86-64: how to find the caller's ip, sp, bp and bx. Those
 * are all that compilers and the dynamic linker base a frame on across a call. Code outside this
 * architecture's folders uses no member.
 *
 * The CFA (canonical frame address) is the caller's sp.
 */
#pragma once

#include "registers.h"

/* Unless a kind says otherwise, the return address is in the word below the CFA. */
enum rule_kind {
	RULE_NONE,	  /* no information: try the frame pointer */
	RULE_ENTRY,	  /* a thread starts here, so there is no caller */
	RULE_OFFSET,	  /* CFA = base + 8 * words */
	RULE_INDIRECT,	  /* CFA = base[words >> 6] + 8 * (words & 63): a realigned stack */
	RULE_PLT,	  /* CFA = sp + 8, and 8 more from byte @words of each 16-byte stub */
	RULE_SIGNAL,	  /* a signal trampoline: all registers are in the ucontext at sp */
	RULE_POPPED,	  /* CFA = sp, and the return address is in @base: vfork() */
	RULE_CLONE,	  /* after clone(): an entry in the child, CFA = sp + 8 in the parent */
	RULE_OTHER_STACK, /* by frame pointer, which may lead to another stack: Go's runtime */
	RULE_FULL,	  /* too involved for a row: only the full DWARF rule will do */
};

/* Where a register is saved. Any other value n means CFA - 8 * (n + 1). */
enum save_slot {
	SLOT_UNCHANGED = 0,
	SLOT_DEEPEST = 13,
	SLOT_AT_BP = 14,
	SLOT_UNKNOWN = 15,
};

#define INDIRECT_ADDEND_BITS 6

struct unwind_rule {
	__u8 kind : 4;	  /* enum rule_kind */
	__u8 base : 4;	  /* enum x86_register */
	__u8 bp_slot : 4; /* enum save_slot */
	__u8 bx_slot : 4;
	__s16 words;
};

static __always_inline bool rule_is_none(struct unwind_rule rule)
{
	return rule.kind == RULE_NONE;
}

static __always_inline bool rule_is_signal_frame(struct unwind_rule rule)
{
	return rule.kind == RULE_SIGNAL;
}

/* Whether the step needs DWARF's own rule, as it may if it is to restore @all_registers. */
static __always_inline bool rule_needs_full(struct unwind_rule rule, bool all_registers)
{
	return rule.kind == RULE_FULL ||
	       (all_registers && (rule.kind == RULE_OFFSET || rule.kind == RULE_INDIRECT));
}

static __always_inline struct unwind_rule rule_from_sp(int words)
{
	return (struct unwind_rule){ .kind = RULE_OFFSET, .base = X86_SP, .words = (__s16)words };
}

/* For code that has not touched the stack since it was called. */
static __always_inline struct unwind_rule rule_without_frame(void)
{
	return rule_from_sp(1);
}
