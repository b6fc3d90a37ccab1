#include "worker/elf_file.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/prefix.h"
#include "worker/compression.h"

/* Either way, libelf lets go of the descriptor. */
static Elf *begin_elf(int fd, Elf_Cmd rest)
{
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);

	if (elf && elf_kind(elf) == ELF_K_ELF && !elf_cntl(elf, rest) && elf_rawfile(elf, NULL))
		return elf;
	elf_end(elf);
	return NULL;
}

static Elf *open_elf(int fd, bool *is_mapped)
{
	Elf *elf = begin_elf(fd, ELF_C_FDDONE);

	*is_mapped = elf;
	return elf ?: begin_elf(fd, ELF_C_FDREAD);
}

static void close_elf(Elf *elf)
{
	free_inflated_sections(elf);
	elf_end(elf);
}

static void read_segments(struct elf_set *set)
{
	size_t count = 0;
	GElf_Phdr header;

	elf_getphdrnum(set->files[FILE_MAIN], &count);
	for (int i = 0; (size_t)i < count && gelf_getphdr(set->files[FILE_MAIN], i, &header); i++)
		if (header.p_type == PT_LOAD && (header.p_flags & PF_X))
			vec_push(&set->segments,
				 { header.p_offset, header.p_vaddr, header.p_filesz });
}

struct error *elf_set_init(struct elf_set *set, const int fds[REQUEST_FILES])
{
	*set = (struct elf_set){ 0 };
	elf_version(EV_CURRENT);
	for (int file = 0; file < REQUEST_FILES; file++) {
		set->files[file] = open_elf(fds[file], &set->is_mapped[file]);
		set->is_refused[file] = fds[file] >= 0 && !set->files[file];
	}
	if (!gelf_getehdr(set->files[FILE_MAIN], &set->header)) {
		elf_set_deinit(set);
		return error_new("it is not an ELF file, or a damaged one");
	}
	read_segments(set);
	return NULL;
}

void elf_set_deinit(struct elf_set *set)
{
	dwarf_cfi_end(set->eh_frame);
	for (int file = 0; file < REQUEST_FILES; file++) {
		dwarf_end(set->dwarf[file]);
		close_elf(set->files[file]);
	}
	dwarf_view_deinit(&set->shared_strings);
	close_elf(set->split);
	vec_deinit(&set->segments);
}

void elf_set_drop_pages(struct elf_set *set)
{
	for (int file = 0; file < REQUEST_FILES; file++) {
		size_t size = 0;
		char *image = set->is_mapped[file] ? elf_rawfile(set->files[file], &size) : NULL;

		if (image)
			madvise(image, size, MADV_DONTNEED);
	}
	set->bytes_read = 0;
}

void elf_set_note_reading(struct elf_set *set, u64 size)
{
	set->bytes_read += size;
	if (set->bytes_read >= READING_WINDOW)
		elf_set_drop_pages(set);
}

Elf *elf_set_split_file(struct elf_set *set, int fd)
{
	struct file_identity identity;
	struct stat status;

	if (fstat(fd, &status))
		return NULL;
	identity = file_identity_of(&status);
	if (memcmp(&identity, &set->split_identity, sizeof(identity)) != 0) {
		close_elf(set->split);
		set->split = open_elf(fd, &(bool){ false });
		set->split_identity = identity;
	}
	return set->split;
}

bool is_truncated(Elf *elf)
{
	GElf_Ehdr header;
	size_t size;

	return gelf_getehdr(elf, &header) && elf_rawfile(elf, &size) && header.e_shoff &&
	       (header.e_shoff > size ||
		(u64)header.e_shnum * header.e_shentsize > size - header.e_shoff);
}

bool is_debug_section(const struct section *section)
{
	return section->header.sh_type != SHT_NOBITS &&
	       (starts_with(section->name, ".debug_") || starts_with(section->name, ".zdebug_"));
}

bool is_unused_section(const struct section *section)
{
	static const char *const unused[] = { ".debug_loc", ".debug_mac", ".debug_pub",
					      ".debug_aranges" };

	for (size_t i = 0; i < ARRAY_SIZE(unused); i++)
		if (starts_with(section->name, unused[i]))
			return true;
	return false;
}

/* libdw inflates every section that it knows. */
static void hide_unused_sections(Elf *elf)
{
	struct section section = { 0 };

	while (next_section(elf, &section)) {
		section.header.sh_type = SHT_NOBITS;
		if (is_unused_section(&section))
			gelf_update_shdr(section.scn, &section.header);
	}
}

/* libdw would do without one that it has no memory for, and then overwrite errno. */
static void inflate_debug_sections(struct elf_set *set, Elf *elf)
{
	struct section section = { 0 };

	while (next_section(elf, &section))
		if (is_debug_section(&section))
			section_bytes(&section);
	set->lacked_memory |= errno == ENOMEM;
}

Dwarf *elf_set_dwarf(struct elf_set *set, enum request_file file)
{
	if (set->dwarf[file] || !set->files[file])
		return set->dwarf[file];
	hide_unused_sections(set->files[file]);
	inflate_debug_sections(set, set->files[file]);
	return set->dwarf[file] = dwarf_begin_elf(set->files[file], DWARF_C_READ, NULL);
}

bool elf_set_offset(const struct elf_set *set, u64 address, u64 *offset)
{
	return address_to_offset(set->segments.items, set->segments.len, address, offset);
}

struct cursor elf_set_code(const struct elf_set *set, u64 address)
{
	size_t size = 0;
	const char *image = elf_rawfile(set->files[FILE_MAIN], &size);
	u64 offset = UINT64_MAX;

	elf_set_offset(set, address, &offset);
	return cursor_from(cursor_over(image, size), offset);
}

const u8 *elf_set_search(struct elf_set *set, struct cursor bytes, const void *wanted, size_t size)
{
	const u8 *found = NULL;

	while (!found && cursor_left(&bytes) >= size) {
		size_t step = MIN(cursor_left(&bytes), READING_WINDOW / 4);

		found = memmem(bytes.at, MIN(cursor_left(&bytes), step + size), wanted, size);
		cursor_take(&bytes, step);
		elf_set_note_reading(set, step);
	}
	return found;
}

u64 elf_set_find_code(struct elf_set *set, u64 start, u64 end, const void *wanted, size_t size)
{
	struct cursor rest = elf_set_code(set, start), code = cursor_slice(&rest, end - start);
	const u8 *found = code.failed ? NULL : elf_set_search(set, code, wanted, size);

	return found ? start + (u64)(found - code.at) : 0;
}

bool next_section(Elf *elf, struct section *section)
{
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return false;
	section->elf = elf;
	section->scn = elf_nextscn(elf, section->scn);
	if (!section->scn || !gelf_getshdr(section->scn, &section->header))
		return false;
	section->name = elf_strptr(elf, names, section->header.sh_name) ?: "";
	return true;
}

bool section_is(const struct section *section, const char *name)
{
	if (section->header.sh_type == SHT_NOBITS)
		return false;
	if (starts_with(section->name, ".zdebug_") && *name == '.')
		return !strcmp(section->name + strlen(".z"), name + 1);
	return !strcmp(section->name, name);
}

bool find_section(Elf *elf, const char *name, struct section *section)
{
	*section = (struct section){ 0 };
	while (next_section(elf, section))
		if (section_is(section, name))
			return true;
	return false;
}

const char *section_fault(const struct section *section)
{
	return inflate_section(section->elf, section->scn, section->name ?: "");
}

static bool has_debug_strings(const struct section *section)
{
	return section->name &&
	       (section_is(section, ".debug_str") || section_is(section, ".debug_str.dwo") ||
		section_is(section, ".debug_line_str"));
}

struct cursor section_bytes(const struct section *section)
{
	Elf_Data *data = section_fault(section) ? NULL : elf_getdata(section->scn, NULL);

	if (!data)
		return cursor_over(NULL, 0);
	/* libdw would give out a last string that has no end. */
	if (has_debug_strings(section))
		while (data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
			data->d_size--;
	return cursor_over(data->d_buf, data->d_size);
}

struct cursor section_named(Elf *elf, const char *name)
{
	struct section section;

	return find_section(elf, name, &section) ? section_bytes(&section) : cursor_over(NULL, 0);
}
