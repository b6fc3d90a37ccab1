/* The runtime's own record of a Go program or library: struct moduledata in runtime/symtab.go. */
#pragma once

#include "worker/elf_file.h"

/* Link-time addresses. */
struct go_module {
	u64 table;		  /* of its .gopclntab */
	u64 slices[6][3];	  /* the parts of that table */
	u64 buckets;		  /* an index of it */
	u64 code_start, code_end; /* of the first function, and of the last */
	u64 text_start;		  /* what the table's offsets count from */
	u64 further[24];	  /* more addresses, which differ with the version */
};

/* Finds the one whose table is at the link-time address @table. */
bool go_module_find(struct go_module *module, Elf *elf, u64 table);
