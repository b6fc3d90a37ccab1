#include "worker/cfi.h"

#include <dwarf.h>

struct cfi_section {
	struct cursor bytes;
	u64 address;
	bool is_debug_frame;
	u8 word_size;
};

/* An entry without its length and id. */
struct entry {
	struct cursor body;
	bool is_cie;
	u64 cie_offset;
};

static u64 offset_in(const struct cfi_section *section, const struct cursor *at)
{
	return (u64)(at->at - section->bytes.at);
}

static u64 read_encoded(const struct cfi_section *section, struct cursor *from, u8 encoding)
{
	u64 here = from->failed ? 0 : section->address + offset_in(section, from), value = 0;

	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		value = cursor_uint(from, section->word_size);
		break;
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		value = cursor_u64(from);
		break;
	case DW_EH_PE_udata4:
		value = cursor_u32(from);
		break;
	case DW_EH_PE_sdata4:
		value = (u64)cursor_int(from, 4);
		break;
	case DW_EH_PE_udata2:
		value = cursor_uint(from, 2);
		break;
	case DW_EH_PE_sdata2:
		value = (u64)cursor_int(from, 2);
		break;
	case DW_EH_PE_uleb128:
		value = cursor_uleb(from);
		break;
	case DW_EH_PE_sleb128:
		value = (u64)cursor_sleb(from);
		break;
	default:
		cursor_fail(from);
	}
	return (encoding & 0x70) == DW_EH_PE_pcrel ? here + value : value;
}

static bool next_entry(const struct cfi_section *section, struct cursor *entries,
		       struct entry *entry)
{
	u64 length = cursor_u32(entries), id, id_offset;
	size_t id_size = 4;

	if (length == UINT32_MAX) {
		length = cursor_u64(entries);
		id_size = section->is_debug_frame ? 8 : 4;
	}
	id_offset = offset_in(section, entries);
	entry->body = cursor_slice(entries, length);
	id = (u64)cursor_int(&entry->body, id_size);
	entry->is_cie = id == (section->is_debug_frame ? UINT64_MAX : 0);
	entry->cie_offset = section->is_debug_frame ? id : id_offset - id;
	return !entry->body.failed;
}

static bool read_augmentation(const struct cfi_section *section, const char *letters,
			      struct cursor *body, struct cie *cie)
{
	struct cursor data;

	if (*letters != 'z')
		return !*letters;
	cie->has_augmentation = true;
	data = cursor_slice(body, cursor_uleb(body));
	for (letters++; *letters; letters++) {
		if (*letters == 'R')
			cie->pointer_encoding = cursor_u8(&data);
		else if (*letters == 'P')
			read_encoded(section, &data, cursor_u8(&data));
		else if (*letters == 'L')
			cursor_u8(&data);
		else if (*letters == 'S')
			cie->is_signal_frame = true;
		else
			break;
	}
	return !data.failed;
}

static bool read_cie(const struct cfi_section *section, u64 offset, struct cie *cie)
{
	struct cursor at = cursor_from(section->bytes, offset);
	const char *augmentation;
	struct entry entry;
	u8 version;

	if (!next_entry(section, &at, &entry) || !entry.is_cie)
		return false;
	*cie = (struct cie){ .word_size = section->word_size, .pointer_encoding = DW_EH_PE_absptr };
	version = cursor_u8(&entry.body);
	augmentation = cursor_string(&entry.body);
	if (version >= 4)
		cursor_take(&entry.body, 2); /* the sizes of an address and of a segment */
	cie->code_alignment = cursor_uleb(&entry.body);
	cie->data_alignment = cursor_sleb(&entry.body);
	cie->return_register = version == 1 ? cursor_u8(&entry.body) : cursor_uleb(&entry.body);
	if (!read_augmentation(section, augmentation, &entry.body, cie))
		return false;
	cie->instructions = entry.body;
	return !entry.body.failed;
}

static void visit_section(const struct cfi_section *section, fde_visitor *visit, void *context)
{
	struct cursor entries = section->bytes;
	u64 cie_offset = 0;
	bool have_cie = false;
	struct entry entry;
	struct cie cie;

	while (next_entry(section, &entries, &entry)) {
		struct fde fde = { .cie = &cie, .size = cursor_left(&entry.body) };

		if (entry.is_cie)
			continue;
		if (!have_cie || entry.cie_offset != cie_offset)
			have_cie = read_cie(section, entry.cie_offset, &cie);
		cie_offset = entry.cie_offset;
		if (!have_cie)
			continue;
		fde.start = read_encoded(section, &entry.body, cie.pointer_encoding);
		fde.end =
			fde.start + read_encoded(section, &entry.body, cie.pointer_encoding & 0x0f);
		if (cie.has_augmentation)
			cursor_take(&entry.body, cursor_uleb(&entry.body));
		fde.instructions = entry.body;
		if (!entry.body.failed && fde.start < fde.end)
			visit(context, &fde);
	}
}

/* The bytes of the file from a link-time address to the end of its segment. */
static struct cfi_section loaded_at(Elf *elf, u64 address)
{
	size_t size = 0;
	const char *image = elf_rawfile(elf, &size);
	struct cfi_section section = { cursor_over(NULL, 0), address };
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		struct cursor file = cursor_from(cursor_over(image, size), header.p_offset);

		if (header.p_type == PT_LOAD && address - header.p_vaddr < header.p_filesz)
			section.bytes = cursor_from(cursor_slice(&file, header.p_filesz),
						    address - header.p_vaddr);
	}
	return section;
}

/* Without section headers, .eh_frame_hdr says where .eh_frame starts. A zero length ends it. */
static struct cfi_section find_eh_frame(Elf *elf)
{
	struct section section;
	GElf_Phdr header;

	if (find_section(elf, ".eh_frame", &section))
		return (struct cfi_section){ section_bytes(&section), section.header.sh_addr };
	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		struct cfi_section index;
		struct cursor fields;
		u8 encoding;

		if (header.p_type != PT_GNU_EH_FRAME)
			continue;
		index = loaded_at(elf, header.p_vaddr);
		index.word_size = gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT);
		fields = cursor_from(index.bytes, 1);
		encoding = cursor_u8(&fields);
		cursor_take(&fields, 2);
		return loaded_at(elf, read_encoded(&index, &fields, encoding));
	}
	return (struct cfi_section){ cursor_over(NULL, 0) };
}

static void visit_debug_frame(const struct elf_set *set, enum request_file file, fde_visitor *visit,
			      void *context)
{
	const struct cfi_section frames = { section_named(set->files[file], ".debug_frame"), 0,
					    true, word_size_of(&set->header) };

	if (frames.word_size)
		visit_section(&frames, visit, context);
}

void cfi_visit(const struct elf_set *set, fde_visitor *visit, void *context)
{
	struct cfi_section frames = find_eh_frame(set->files[FILE_MAIN]);

	frames.word_size = word_size_of(&set->header);
	if (frames.word_size)
		visit_section(&frames, visit, context);
	visit_debug_frame(set, FILE_MAIN, visit, context);
}

void cfi_visit_debug_file(const struct elf_set *set, fde_visitor *visit, void *context)
{
	visit_debug_frame(set, FILE_DEBUG, visit, context);
}
