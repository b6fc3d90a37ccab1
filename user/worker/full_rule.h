#pragma once

#include "worker/elf_file.h"

/* Writes the rule at a file offset as tables/full_rule.h describes it, or nothing. */
void build_full_rule(struct elf_set *set, u64 offset, byte_vec *flat);
