/* Finds a few symbols of a file by name, whether it exports them or only lists them. */
#pragma once

#include "abi.h"
#include "worker/elf_file.h"

struct named_symbol {
	const char *name;
	GElf_Sym symbol; /* zeroes if the file does not define it */
};

/* Looks only in a table that has the word @telltale, which spares most files the search. */
void find_named_symbols(struct elf_set *set, const char *telltale, struct named_symbol *wanted,
			size_t count);

static inline bool is_defined(const struct named_symbol *named)
{
	return named->symbol.st_shndx != SHN_UNDEF;
}

/* If not, no offset that we know holds for its variables. */
static inline bool is_of_this_machine(const struct elf_set *set)
{
	return set->header.e_machine == ELF_MACHINE && set->header.e_ident[EI_CLASS] == ELFCLASS64;
}

/* What the file has from the symbol's address to the end of its section. */
struct cursor initial_value(const struct elf_set *set, const struct named_symbol *named);
