#include "worker/dwarf_view.h"

#include "base/io.h"

/* An ELF file in which section 1 has the names, and all that follow it are empty. */
static byte_vec make_headers(const struct borrowed_section *sections, size_t count)
{
	Elf64_Ehdr header = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				EV_CURRENT },
			      .e_version = EV_CURRENT,
			      .e_shoff = sizeof(header),
			      .e_ehsize = sizeof(header),
			      .e_shentsize = sizeof(Elf64_Shdr),
			      .e_shnum = count + 2,
			      .e_shstrndx = 1 };
	Elf64_Shdr table = { .sh_type = SHT_STRTAB,
			     .sh_offset = sizeof(header) + header.e_shnum * sizeof(table) };
	AUTO_BYTES byte_vec names = { 0 }, empty = { 0 };
	byte_vec file = { 0 };

	vec_push(&names, '\0');
	for (size_t i = 0; i < count; i++) {
		Elf64_Shdr section = { names.len, SHT_PROGBITS };

		vec_append(&empty, &section, sizeof(section));
		vec_append(&names, sections[i].name, strlen(sections[i].name) + 1);
	}
	table.sh_size = names.len;
	vec_append(&file, &header, sizeof(header));
	vec_append(&file, &(Elf64_Shdr){ 0 }, sizeof(Elf64_Shdr));
	vec_append(&file, &table, sizeof(table));
	vec_append(&file, empty.items, empty.len);
	vec_append(&file, names.items, names.len);
	return file;
}

bool dwarf_view_init(struct dwarf_view *view, const struct borrowed_section *sections, size_t count)
{
	byte_vec file = make_headers(sections, count);

	*view = (struct dwarf_view){ .elf = elf_memory((char *)file.items, file.len), file.items };
	for (size_t i = 0; i < count; i++) {
		Elf_Data *data = elf_getdata(elf_getscn(view->elf, i + 2), NULL);

		if (!data)
			return false;
		data->d_buf = (void *)sections[i].bytes.at;
		data->d_size = cursor_left(&sections[i].bytes);
	}
	view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
	return view->dwarf;
}

void dwarf_view_deinit(struct dwarf_view *view)
{
	dwarf_end(view->dwarf);
	elf_end(view->elf);
	free(view->headers);
	*view = (struct dwarf_view){ 0 };
}
