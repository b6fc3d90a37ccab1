/* Derives the rules that a file lacks from its instructions. */
#pragma once

#include "worker/row_builder.h"

/* Last of all, since it takes what no span covers. It adds only patches. */
void derive_rules(struct row_builder *builder);
