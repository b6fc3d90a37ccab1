/*
 * Reads the entries of .eh_frame and .debug_frame. libdw could, but it finds the rule at one
 * address by running a function's program from its start, and a table needs them all.
 */
#pragma once

#include "worker/elf_file.h"

struct cie {
	u64 code_alignment;
	s64 data_alignment;
	u64 return_register;
	u8 word_size;
	u8 pointer_encoding; /* DW_EH_PE_* */
	bool has_augmentation, is_signal_frame;
	struct cursor instructions;
};

struct fde {
	u64 start, end; /* link-time addresses */
	const struct cie *cie;
	struct cursor instructions;
	u64 size; /* of the entry, without its length and id */
};

/* Of the code in a file; 0 if it has no CFI that we follow. Each architecture defines this. */
u8 word_size_of(const GElf_Ehdr *header);

typedef void fde_visitor(void *context, const struct fde *fde);

/* Both sections of the main file, .eh_frame first, but not another machine's. Skips damage. */
void cfi_visit(const struct elf_set *set, fde_visitor *visit, void *context);
/* A separate debug file may have the .debug_frame that was stripped from that. */
void cfi_visit_debug_file(const struct elf_set *set, fde_visitor *visit, void *context);
