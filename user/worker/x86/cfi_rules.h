/* Runs the program of an FDE, and reduces the state at each address to a compact rule. */
#pragma once

#include "worker/cfi.h"
#include "worker/row_builder.h"

void add_fde_rows(struct row_builder *builder, const struct fde *fde);
