#pragma once

#include "worker/elf_file.h"

/* Writes what tables/call_site.h describes. */
void build_call_site(struct elf_set *set, u64 offset, byte_vec *flat);
