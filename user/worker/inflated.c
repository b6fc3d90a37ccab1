#include "worker/inflated.h"

#include "base/io.h"
#include "base/prefix.h"
#include "tables/request.h"

#define ALIGNMENT 8

/* Takes the whole file, in order, and keeps the part that was asked for. */
struct window {
	u64 start;
	u64 position;
	byte_vec *piece;
};

static void put(struct window *window, const void *bytes, u64 size)
{
	u64 from = MAX(window->position, window->start);
	u64 to = MIN(window->position + size, window->start + INFLATED_PIECE_SIZE);

	if (from < to)
		vec_append(window->piece, (const u8 *)bytes + (from - window->position), to - from);
	window->position += size;
}

static void put_padded(struct window *window, const void *bytes, u64 size)
{
	put(window, bytes, size);
	put(window, (u8[ALIGNMENT]){ 0 }, ROUND_UP(size, ALIGNMENT) - size);
}

static bool next_debug_section(Elf *elf, struct section *section)
{
	while (next_section(elf, section))
		if (section->header.sh_type == SHT_PROGBITS &&
		    !(section->header.sh_flags & SHF_COMPRESSED) &&
		    starts_with(section->name, ".debug_"))
			return true;
	return false;
}

static Elf64_Shdr describe(byte_vec *names, const char *name, u32 type, u64 offset, u64 size)
{
	Elf64_Shdr header = { .sh_name = names->len,
			      .sh_type = type,
			      .sh_offset = offset,
			      .sh_size = size,
			      .sh_addralign = 1 };

	vec_append(names, name, strlen(name) + 1);
	return header;
}

/* The file is its header, the sections, their names, and their headers. */
void build_inflated_piece(Elf *elf, u64 offset, byte_vec *piece)
{
	struct window window = { offset, 0, piece };
	VEC(Elf64_Shdr) sections = { 0 };
	AUTO_BYTES byte_vec names = { 0 };
	struct section section = { 0 };
	u64 end = sizeof(Elf64_Ehdr);
	Elf64_Ehdr header;

	if (!gelf_getehdr(elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64)
		return;
	vec_push(&sections, describe(&names, "", SHT_NULL, 0, 0));
	while (next_debug_section(elf, &section)) {
		struct cursor bytes = section_bytes(&section);

		vec_push(&sections,
			 describe(&names, section.name, SHT_PROGBITS, end, cursor_left(&bytes)));
		end += ROUND_UP(cursor_left(&bytes), ALIGNMENT);
	}
	vec_push(&sections, describe(&names, ".shstrtab", SHT_STRTAB, end, 0));
	vec_last(&sections).sh_size = names.len;
	header.e_phoff = header.e_phnum = 0;
	header.e_shoff = end + ROUND_UP(names.len, ALIGNMENT);
	header.e_shnum = sections.len;
	header.e_shstrndx = sections.len - 1;

	if (end <= LARGEST_INFLATED_COPY) {
		put(&window, &header, sizeof(header));
		for (section = (struct section){ 0 }; next_debug_section(elf, &section);) {
			struct cursor bytes = section_bytes(&section);

			put_padded(&window, bytes.at, cursor_left(&bytes));
		}
		put_padded(&window, names.items, names.len);
		put(&window, sections.items, sections.len * sizeof(*sections.items));
	}
	vec_deinit(&sections);
}
