/* MiniDebugInfo: a small ELF file of symbols, compressed with xz into .gnu_debugdata. */
#pragma once

#include "worker/elf_file.h"

/* NULL if @elf has none. The result lives in @storage, and the caller ends it. */
Elf *open_mini_debug_info(Elf *elf, byte_vec *storage);
