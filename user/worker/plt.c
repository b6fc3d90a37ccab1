/* Linkers lay stubs out in many ways, but each jumps through the slot that a relocation fills. */
#include "worker/plt.h"

#include "abi.h"
#include "base/table.h"
#include "tables/names.h"
#include "worker/architecture.h"

struct slot {
	u64 address;
	const char *name;
};

struct resolver {
	u64 address;
	const char *name;
};

static void find_resolvers(struct table *resolvers, const struct function_list *functions)
{
	vec_for_each(function, &functions->functions) {
		struct resolver *resolver;

		if (!function->is_resolver)
			continue;
		resolver = table_insert(resolvers, &function->start, NULL);
		if (!resolver->name || is_better_alias(function->name, resolver->name))
			resolver->name = function->name;
	}
}

static void find_slots(struct table *slots, const struct table *resolvers, struct elf_set *set,
		       const struct section *relocations)
{
	Elf *elf = relocations->elf;
	Elf_Scn *table = elf_getscn(elf, relocations->header.sh_link);
	Elf_Data *data = elf_getdata(relocations->scn, NULL), *symbols = elf_getdata(table, NULL);
	GElf_Shdr table_header = { 0 };
	GElf_Rela relocation;

	gelf_getshdr(table, &table_header);
	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		u64 type = GELF_R_TYPE(relocation.r_info);
		const struct resolver *resolver;
		const char *name = NULL;
		GElf_Sym symbol;

		elf_set_note_reading(set, sizeof(relocation));
		if (type == ELF_RESOLVER_RELOCATION) {
			resolver = table_find(resolvers, &relocation.r_addend);
			name = resolver ? resolver->name : NULL;
		} else if ((type == ELF_CALL_RELOCATION || type == ELF_ADDRESS_RELOCATION) &&
			   gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol)) {
			name = elf_strptr(elf, table_header.sh_link, symbol.st_name);
		}
		if (name && *name)
			((struct slot *)table_insert(slots, &relocation.r_offset, NULL))->name =
				name;
	}
}

static void add_stubs(struct function_list *functions, const struct table *slots,
		      const struct section *section)
{
	struct cursor code = section_bytes(section);
	u64 start = section->header.sh_addr, size = cursor_left(&code);

	for (u64 at = 0, end; at < size; at = end) {
		struct plt_stub stub = plt_stub_at(cursor_from(code, at), start + at);
		const struct slot *slot = table_find(slots, &stub.slot);
		AUTO_FREE char *name =
			slot ? must_asprintf("%.*s@plt", (int)strcspn(slot->name, "@"), slot->name)
			     : NULL;

		end = MIN(at + stub.size, size);
		if (name)
			function_list_add(
				functions,
				(struct function){ start + at, start + end,
						   arena_strdup(&functions->text, name) });
	}
}

void add_plt_stubs(struct function_list *functions)
{
	struct elf_set *set = functions->set;
	struct table slots = TABLE_OF(struct slot, name),
		     resolvers = TABLE_OF(struct resolver, name);
	Elf *elf = set->files[FILE_MAIN];
	struct section section;

	if (set->header.e_machine != ELF_MACHINE)
		return;
	find_resolvers(&resolvers, functions);
	elf_set_drop_pages(set);
	for (section = (struct section){ 0 }; next_section(elf, &section);)
		if (section.header.sh_type == SHT_RELA)
			find_slots(&slots, &resolvers, set, &section);
	for (section = (struct section){ 0 }; next_section(elf, &section);)
		if (is_plt_section(&section))
			add_stubs(functions, &slots, &section);
	table_deinit(&slots);
	table_deinit(&resolvers);
}
