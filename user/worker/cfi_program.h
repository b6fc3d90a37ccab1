/* Runs the program of an FDE, and has the architecture reduce each state to a compact rule. */
#pragma once

#include "worker/cfi.h"
#include "worker/row_builder.h"

void add_fde_rows(struct row_builder *builder, const struct fde *fde);
