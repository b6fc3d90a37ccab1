/* Derives the rules that a file lacks from its instructions. */
#pragma once

#include "worker/row_builder.h"

/*
 * Last of all, since it takes what no span covers.
 * Unless @is_thorough, all but a little of that is left as RULE_PENDING.
 */
void derive_rules(struct row_builder *builder, bool is_thorough);
