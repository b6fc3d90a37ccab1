#include "worker/inflated.h"

#include <zlib.h>

#define ALIGNMENT 8
#define STEP	  (64 * KIB)

static void put(struct elf_set *set, struct outlet *outlet, struct cursor bytes)
{
	while (cursor_left(&bytes)) {
		size_t size = MIN(cursor_left(&bytes), STEP);

		vec_append(outlet->flat, cursor_take(&bytes, size), size);
		elf_set_note_reading(set, size);
		outlet_drain(outlet);
	}
}

/* libelf would inflate it all at once. */
static bool put_deflated(struct elf_set *set, struct outlet *outlet, Elf_Scn *scn, u64 size)
{
	const Elf_Data *data = elf_getdata(scn, NULL);
	struct cursor packed =
		cursor_from(cursor_over(data->d_buf, data->d_size), sizeof(Elf64_Chdr));
	z_stream stream = { .next_in = (u8 *)packed.at, .avail_in = cursor_left(&packed) };
	int status = inflateInit(&stream);

	while (status == Z_OK && stream.total_out <= size) {
		stream.next_out = vec_extend(outlet->flat, STEP);
		stream.avail_out = STEP;
		status = inflate(&stream, Z_NO_FLUSH);
		outlet->flat->len -= stream.avail_out;
		elf_set_note_reading(set, STEP);
		outlet_drain(outlet);
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END && stream.total_out == size;
}

static bool put_section(struct elf_set *set, struct outlet *outlet, const struct section *section)
{
	GElf_Chdr compression;

	if ((section->header.sh_flags & SHF_COMPRESSED) &&
	    gelf_getchdr(section->scn, &compression) && compression.ch_type == ELFCOMPRESS_ZLIB)
		return put_deflated(set, outlet, section->scn, compression.ch_size);
	put(set, outlet, section_bytes(section));
	return !section_fault(section);
}

/* Code and data are read from the main file. */
static bool is_copied(const struct section *section)
{
	const GElf_Shdr *header = &section->header;

	return header->sh_type != SHT_NOBITS && !is_unused_section(section) &&
	       !(header->sh_type == SHT_PROGBITS && (header->sh_flags & SHF_ALLOC));
}

/* What it will be in the copy, at @offset. */
static Elf64_Shdr describe(const struct section *section, u64 offset)
{
	Elf64_Shdr header = section->header;
	GElf_Chdr compression;

	header.sh_offset = offset;
	header.sh_flags &= ~SHF_COMPRESSED;
	if (!is_copied(section))
		header.sh_type = SHT_NOBITS;
	else if ((section->header.sh_flags & SHF_COMPRESSED) &&
		 gelf_getchdr(section->scn, &compression))
		header.sh_size = compression.ch_size;
	return header;
}

typedef VEC(Elf64_Shdr) section_headers;

/* Sections keep their numbers, by which symbols refer to them. Returns where they end, or 0. */
static u64 plan_sections(Elf *elf, section_headers *headers)
{
	struct section section = { 0 };
	u64 end = sizeof(Elf64_Ehdr);

	if (!gelf_getshdr(elf_getscn(elf, 0), vec_extend(headers, 1)))
		return 0;
	while (end <= LARGEST_INFLATED_COPY && next_section(elf, &section)) {
		vec_push(headers, describe(&section, end));
		if (is_copied(&section))
			end += ROUND_UP(MIN(vec_last(headers).sh_size, LARGEST_INFLATED_COPY),
					ALIGNMENT);
	}
	return end <= LARGEST_INFLATED_COPY ? end : 0;
}

static bool put_copy(struct elf_set *set, struct outlet *outlet, section_headers *headers)
{
	Elf *elf = set->files[FILE_DEBUG];
	struct section section = { 0 };
	Elf64_Ehdr header;

	if (!gelf_getehdr(elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_ident[EI_DATA] != ELFDATA2LSB || is_truncated(elf))
		return false;
	header.e_phoff = header.e_phnum = 0;
	header.e_shoff = plan_sections(elf, headers);
	if (!header.e_shoff)
		return false;
	put(set, outlet, cursor_over(&header, sizeof(header)));
	while (next_section(elf, &section)) {
		const Elf64_Shdr *planned = &headers->items[elf_ndxscn(section.scn)];

		if (planned->sh_type == SHT_NOBITS)
			continue;
		if (!put_section(set, outlet, &section) ||
		    outlet_position(outlet) != planned->sh_offset + planned->sh_size)
			return false;
		put(set, outlet, cursor_over((u8[ALIGNMENT]){ 0 }, -planned->sh_size % ALIGNMENT));
	}
	put(set, outlet, cursor_over(headers->items, headers->len * vec_item_size(headers)));
	return true;
}

struct error *build_inflated_copy(struct elf_set *set, struct outlet *outlet)
{
	section_headers headers = { 0 };
	bool is_whole = put_copy(set, outlet, &headers);

	vec_deinit(&headers);
	return is_whole ? NULL : error_new("its debug file is damaged, or too large to copy");
}
