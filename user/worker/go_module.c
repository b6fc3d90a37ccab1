#include "worker/go_module.h"

#include "abi.h"
#include "base/io.h"

static void relocate(byte_vec *data, u64 address, const struct section *relocations)
{
	Elf_Data *list = elf_getdata(relocations->scn, NULL);
	GElf_Rela relocation;

	for (int i = 0; gelf_getrela(list, i, &relocation); i++) {
		u64 at = relocation.r_offset - address;

		if (GELF_R_TYPE(relocation.r_info) == ELF_RELATIVE_RELOCATION && at < data->len &&
		    data->len - at >= sizeof(u64))
			memcpy(data->items + at, &relocation.r_addend, sizeof(u64));
	}
}

/* As if the file were loaded at its link-time addresses. lld leaves pointers 0 until then. */
static void load_section(byte_vec *data, Elf *elf, const struct section *section)
{
	struct cursor bytes = section_bytes(section);
	struct section other = { 0 };

	vec_append(data, bytes.at, cursor_left(&bytes));
	while (next_section(elf, &other))
		if (other.header.sh_type == SHT_RELA)
			relocate(data, section->header.sh_addr, &other);
}

bool go_module_find(struct go_module *module, Elf *elf, u64 table)
{
	AUTO_BYTES byte_vec data = { 0 };
	struct section section;

	/* It has a section of its own since Go 1.26. */
	if (!find_section(elf, ".go.module", &section) &&
	    !find_section(elf, ".noptrdata", &section))
		return false;
	load_section(&data, elf, &section);
	for (struct cursor at = cursor_over_bytes(&data); cursor_left(&at); cursor_u64(&at)) {
		struct cursor candidate = at;

		if (cursor_copy(&candidate, module, sizeof(*module)) && module->table == table)
			return true;
	}
	return false;
}
