/* What the worker needs of an architecture. Its folder beside this file defines these. */
#pragma once

#include "worker/cfi.h"
#include "worker/cfi_frame.h"
#include "worker/go_table.h"
#include "worker/row_builder.h"

/* Ours for DWARF's number of a register, in code with words of that size. */
u64 register_of_column(u8 word_size, u64 column);

/* One that only DWARF's own can follow, if a row cannot tell of @frame or that is NULL. */
struct unwind_rule rule_of_cfi(const struct cie *cie, const struct cfi_frame *frame);

/* Just after @fde's rows, for where those are wrong. The FDE before ends at @previous_end. */
void mend_fde_rows(struct row_builder *builder, const struct fde *fde, u64 previous_end);

/* Which moves to the scheduler's stack, in order to grow a goroutine's or to preempt that. */
#define GO_MORESTACK "runtime.morestack"

void add_go_rows(struct row_builder *builder, const struct go_table *table,
		 const struct go_function *function);

/* False if the code between those addresses has no call of the kernel's sigreturn. */
bool add_signal_trampoline(struct row_builder *builder, u64 start, u64 end);
/* For a file that has such a trampoline, and so a C library: the code with which fibers end. */
void add_fiber_ends(struct row_builder *builder);

/* After CFI and Go's tables: for the entry point and linkers' stubs, which are no functions. */
void add_undescribed_code(struct row_builder *builder);

struct plt_stub {
	u64 slot; /* through which it jumps; 0 if there is no stub */
	u32 size; /* up to where the next may begin */
};

struct plt_stub plt_stub_at(struct cursor code, u64 address);
