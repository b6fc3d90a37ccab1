#include "worker/named_symbols.h"

static struct cursor bytes_of(Elf *elf, size_t index, GElf_Addr *address)
{
	struct section section = { elf_getscn(elf, index) };

	if (!gelf_getshdr(section.scn, &section.header) || section.header.sh_type == SHT_NOBITS)
		return cursor_over(NULL, 0);
	*address = section.header.sh_addr;
	return section_bytes(&section);
}

static void search_table(Elf *elf, const struct section *table, struct named_symbol *wanted,
			 size_t count)
{
	Elf_Data *data = elf_getdata(table->scn, NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, table->header.sh_link, symbol.st_name);

		for (size_t j = 0; name && symbol.st_shndx != SHN_UNDEF && j < count; j++)
			if (!strcmp(name, wanted[j].name))
				wanted[j].symbol = symbol;
	}
}

void find_named_symbols(struct elf_set *set, const char *telltale, struct named_symbol *wanted,
			size_t count)
{
	Elf *elf = set->files[FILE_MAIN];
	struct section table = { 0 };

	while (next_section(elf, &table)) {
		struct cursor names;

		if (table.header.sh_type != SHT_SYMTAB && table.header.sh_type != SHT_DYNSYM)
			continue;
		names = bytes_of(elf, table.header.sh_link, &(GElf_Addr){ 0 });
		if (elf_set_search(set, names, telltale, strlen(telltale)))
			search_table(elf, &table, wanted, count);
	}
}

struct cursor initial_value(const struct elf_set *set, const struct named_symbol *named)
{
	GElf_Addr start = 0;
	struct cursor section = bytes_of(set->files[FILE_MAIN], named->symbol.st_shndx, &start);

	return cursor_from(section, named->symbol.st_value - start);
}
