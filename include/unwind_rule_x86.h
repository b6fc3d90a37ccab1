/*
 * A compact unwind table: rows sorted by file offset, each good until the next. A rule says how to
 * find the caller's ip, sp, bp and bx. Those are all that compilers and the dynamic linker base a
 * frame on across a call.
 *
 * The CFA (canonical frame address) is the caller's sp.
 */
#pragma once

#include "shared_types.h"

/* DWARF's numbering. */
enum x86_register {
	X86_AX,
	X86_DX,
	X86_CX,
	X86_BX,
	X86_SI,
	X86_DI,
	X86_BP,
	X86_SP,
	X86_R8,
	X86_R9,
	X86_R10,
	X86_R11,
	X86_R12,
	X86_R13,
	X86_R14,
	X86_R15,
	X86_IP,
	X86_REGISTERS,
};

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

struct unwind_row {
	__u32 offset;
	struct unwind_rule rule;
};
ASSERT_SIZE(struct unwind_row, 8);

/*
 * In the kernel a table also has an index, since each step of a search over all its rows would
 * miss the CPU's caches. The index has an entry for each stretch of the file. A row then needs only
 * its place within its stretch, which frees the room for one entry: cell N holds both row N and,
 * unrelated to it, entry N.
 */
#define STRETCH_BITS 9
#define STRETCH_SIZE (1U << STRETCH_BITS)
#define MAX_CELLS    ((1U << (32 - STRETCH_BITS)) - 1)

struct table_cell {
	__u32 rows_before : 32 - STRETCH_BITS; /* stretch N */
	__u32 place : STRETCH_BITS;
	struct unwind_rule rule;
};
ASSERT_SIZE(struct table_cell, 8);
