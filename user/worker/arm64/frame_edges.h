/*
 * LLVM before 15 describes a function on arm64 only as it is at its calls: no frame up to the end
 * of the prologue, and the whole frame from there on. A sample in the prologue or in an epilogue
 * would get a wrong caller, so those stretches get their rules from their instructions.
 */
#pragma once

#include "worker/cfi.h"
#include "worker/row_builder.h"

/* Just after @fde's rows, which it leaves as they are unless they are of that kind. */
void mend_frame_edges(struct row_builder *builder, const struct fde *fde);
