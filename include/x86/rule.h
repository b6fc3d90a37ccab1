/*
 * What a row of an unwind table says on x86-64: how to find the caller's ip, sp, bp and bx. Those
 * are all that compilers and the dynamic linker base a frame on across a call. Code outside this
 * architecture's folders uses no member.
 *
 * The CFA (canonical frame address) is the caller's sp. In 32-bit code a word is 4 bytes.
 */
#pragma once

#include "registers.h"

/* Unless a kind says otherwise, the return address is in the word below the CFA. */
enum rule_kind {
	RULE_NONE,     /* no information: try the frame pointer */
	RULE_ENTRY,    /* a thread starts here, so there is no caller */
	RULE_PLANTED,  /* nothing calls from here: a return address was put on a fiber's stack */
	RULE_OFFSET,   /* CFA = base + words */
	RULE_LARGE,    /* CFA = sp + words, of which @base has the upper bits */
	RULE_PROBING,  /* the same from r11, while such a frame is made a page at a time */
	RULE_INDIRECT, /* CFA = base[words >> 6] + (words & 63): a realigned stack, or another */
	RULE_PLT,      /* CFA = sp + a word, and one more from byte @words of each 16-byte stub */
	RULE_SIGNAL,   /* a signal trampoline: all registers are in the ucontext at sp */
	RULE_POPPED,   /* CFA = sp, and the return address is in @base: vfork() */
	RULE_CLONE, /* after clone(): an entry in the child; a leaf, or RULE_OFFSET, in the parent
		     */
	RULE_OTHER_STACK, /* by frame pointer, which may lead to another stack: Go's runtime */
	RULE_GOROUTINE,	  /* on Go's scheduler's stack, for the goroutine that it has left */
	RULE_PENDING,	  /* none is known, but the file's thorough table may have one */
	RULE_FULL,	  /* too involved for a row: only the full DWARF rule will do */
};

/* Where a register is saved. Any other value is the number of words below the CFA. */
enum save_slot {
	SLOT_UNCHANGED = 0,
	SLOT_UNKNOWN = 1,
	SLOT_FIRST = 2,
	SLOT_DEEPEST_FOR_BX = 7,
	SLOT_DEEPEST = 14,
	SLOT_AT_BP = 15,
};

#define INDIRECT_ADDEND_BITS 6
#define MOST_LARGE_WORDS     ((1 << 20) - 1)

struct unwind_rule {
	__u8 kind : 4;	  /* enum rule_kind */
	__u8 base : 4;	  /* enum x86_register */
	__u8 bp_slot : 4; /* enum save_slot */
	__u8 bx_slot : 3;
	__u8 is_derived : 1; /* from instructions, so its step is to be checked */
	__s16 words;
};

/* Whether the step needs DWARF's own rule, as it may if it is to restore @all_registers. */
static __always_inline bool rule_needs_full(struct unwind_rule rule, bool all_registers)
{
	return rule.kind == RULE_FULL || (all_registers && !rule.is_derived &&
					  rule.kind >= RULE_OFFSET && rule.kind <= RULE_INDIRECT);
}

static __always_inline struct unwind_rule rule_from_sp(int words)
{
	if (words > 0x7fff)
		return (struct unwind_rule){ RULE_LARGE, words >> 16, .words = (__s16)words };
	return (struct unwind_rule){ RULE_OFFSET, X86_SP, .words = (__s16)words };
}

/* For code that has not touched the stack since it was called. */
static __always_inline struct unwind_rule rule_without_frame(void)
{
	return rule_from_sp(1);
}
