#include "worker/symbols.h"

#include "binary/flat.h"
#include "symbol/symbol_index.h"
#include "worker/function_list.h"

static void add_symbol_table(struct function_list *functions, Elf *elf, const struct section *table)
{
	Elf_Data *data = elf_getdata(table->scn, NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		const char *name;
		GElf_Shdr home;

		/* Hand-written assembly often leaves out the type, and the size. */
		if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
		    symbol.st_shndx == SHN_UNDEF ||
		    !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home) ||
		    !(home.sh_flags & SHF_EXECINSTR))
			continue;
		name = elf_strptr(elf, table->header.sh_link, symbol.st_name);
		if (!name || !*name)
			continue;
		function_list_add(functions,
				  (struct function){
					  .start = symbol.st_value,
					  .end = symbol.st_size ? symbol.st_value + symbol.st_size
								: home.sh_addr + home.sh_size,
					  .name = name,
					  .end_is_limit = !symbol.st_size,
					  .local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
				  });
	}
}

static void add_symbol_tables(struct function_list *functions, Elf *elf)
{
	struct section section = { 0 };

	while (next_section(elf, &section))
		if (section.header.sh_type == SHT_SYMTAB || section.header.sh_type == SHT_DYNSYM)
			add_symbol_table(functions, elf, &section);
}

void build_symbol_index(struct elf_set *set, byte_vec *flat)
{
	struct function_list functions = { 0 };
	struct string_pool strings;

	string_pool_init(&strings);
	add_symbol_tables(&functions, set->files[FILE_MAIN]);

	flat_put_vec(flat, &set->segments);
	function_list_put(&functions, &strings, flat);
	flat_put_vec(flat, &strings.text);
	string_pool_deinit(&strings);
	function_list_deinit(&functions);
}
