/* What the worker needs of an architecture. Its folder beside this file defines these. */
#pragma once

#include "worker/cfi.h"
#include "worker/cfi_frame.h"
#include "worker/go_table.h"
#include "worker/row_builder.h"

/* One that only DWARF's own can follow, if a row cannot tell of @frame or that is NULL. */
struct unwind_rule rule_of_cfi(const struct cie *cie, const struct cfi_frame *frame);

/* Just after @fde's rows, for where those are wrong. The FDE before ends at @previous_end. */
void mend_fde_rows(struct row_builder *builder, const struct fde *fde, u64 previous_end);

void add_go_rows(struct row_builder *builder, const struct go_table *table,
		 const struct go_function *function);

/* Last of all: for the code of linkers, C libraries and the kernel that has no CFI. */
void add_undescribed_code(struct row_builder *builder);

struct plt_stub {
	u64 slot; /* through which it jumps; 0 if there is no stub */
	u32 size; /* up to where the next may begin */
};

struct plt_stub plt_stub_at(struct cursor code, u64 address);
