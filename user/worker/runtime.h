/* Whether a file is an interpreter whose frames a walk can read, and how. */
#pragma once

#include "worker/elf_file.h"

/* Writes what tables/runtime.h reads. */
void describe_runtime(struct elf_set *set, byte_vec *flat);
