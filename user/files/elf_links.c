#include "files/elf_links.h"

#include <elf.h>
#include <stdio.h>

#include "base/io.h"

#define MAX_TABLE_SIZE (4 * MIB)
#define MAX_NOTES_SIZE (16 * KIB)
/* Of the segments or sections that we read; a real file has a handful. */
#define MAX_READS 64

struct reader {
	int fd;
	size_t word; /* the size of an address: 4 or 8 */
	int reads_left;
	byte_vec contents;
};

struct table_place {
	u64 offset, entry_size, count;
};

struct section_header {
	u32 name, type;
	u64 flags, offset, size;
};

static struct cursor read_part(int fd, u64 offset, u64 size, byte_vec *buffer)
{
	ssize_t got;

	size = MIN(size, MAX_TABLE_SIZE);
	got = pread(fd, vec_reserve(buffer, size), size, (off_t)offset);
	return cursor_over(buffer->items, (size_t)MAX(got, 0));
}

static struct cursor read_contents(struct reader *reader, u64 offset, u64 size)
{
	if (reader->reads_left-- <= 0)
		return cursor_over(NULL, 0);
	return read_part(reader->fd, offset, MIN(size, MAX_NOTES_SIZE), &reader->contents);
}

static void format_build_id(char *text, struct cursor bytes)
{
	if (cursor_left(&bytes) <= MAX_BUILD_ID_SIZE)
		while (cursor_left(&bytes))
			text += sprintf(text, "%02x", cursor_u8(&bytes));
}

static void find_build_id(struct cursor notes, struct elf_links *links)
{
	while (cursor_left(&notes) && !*links->build_id) {
		u64 name_size = cursor_u32(&notes), size = cursor_u32(&notes);
		u32 type = cursor_u32(&notes);
		struct cursor name = cursor_slice(&notes, ROUND_UP(name_size, 4));
		struct cursor description = cursor_slice(&notes, size);

		if (type == NT_GNU_BUILD_ID && !strcmp(cursor_string(&name), ELF_NOTE_GNU))
			format_build_id(links->build_id, description);
		cursor_take(&notes, ROUND_UP(size, 4) - size);
	}
}

static void read_segments(struct reader *reader, struct table_place place, struct elf_links *links)
{
	AUTO_BYTES byte_vec buffer = { 0 };
	struct cursor table =
		read_part(reader->fd, place.offset, place.entry_size * place.count, &buffer);

	while (cursor_left(&table) && !*links->build_id) {
		struct cursor header = cursor_slice(&table, place.entry_size);
		u64 type = (u32)cursor_uint(&header, reader->word); /* 64-bit: with the flags */
		u64 offset = cursor_uint(&header, reader->word);

		cursor_take(&header, 2 * reader->word); /* two addresses */
		if (type == PT_NOTE)
			find_build_id(
				read_contents(reader, offset, cursor_uint(&header, reader->word)),
				links);
	}
}

static struct section_header parse_section(const struct reader *reader, struct cursor header)
{
	struct section_header section;

	section.name = cursor_u32(&header);
	section.type = cursor_u32(&header);
	section.flags = cursor_uint(&header, reader->word);
	cursor_take(&header, reader->word); /* the address */
	section.offset = cursor_uint(&header, reader->word);
	section.size = cursor_uint(&header, reader->word);
	return section;
}

/* DWARF 5, section 7.3.6. Its checksum serves as the build ID of the shared file. */
static void read_supplement(struct cursor contents, struct elf_links *links)
{
	u64 version = cursor_uint(&contents, 2);
	bool is_shared = cursor_u8(&contents);
	const char *path = cursor_string(&contents);
	struct cursor checksum = cursor_slice(&contents, cursor_uleb(&contents));

	if (version != 5 || contents.failed)
		return;
	if (!is_shared)
		snprintf(links->shared_link, sizeof(links->shared_link), "%s", path);
	format_build_id(is_shared ? links->build_id : links->shared_build_id, checksum);
}

static void read_section(struct reader *reader, const char *name, struct section_header section,
			 struct elf_links *links)
{
	struct cursor contents;

	if (!strcmp(name, ".debug_info") || !strcmp(name, ".zdebug_info")) {
		links->has_dwarf = true;
		links->has_compressed_dwarf = section.flags & SHF_COMPRESSED;
	} else if (section.type == SHT_NOTE && !*links->build_id) {
		find_build_id(read_contents(reader, section.offset, section.size), links);
	} else if (!strcmp(name, ".gnu_debuglink")) {
		contents = read_contents(reader, section.offset, section.size);
		name = cursor_string(&contents);
		cursor_take(&contents, 3 - strlen(name) % 4);
		links->debug_crc = cursor_u32(&contents);
		if (!strchr(name, '/'))
			snprintf(links->debug_link, sizeof(links->debug_link), "%s", name);
	} else if (!strcmp(name, ".gnu_debugaltlink")) {
		contents = read_contents(reader, section.offset, section.size);
		snprintf(links->shared_link, sizeof(links->shared_link), "%s",
			 cursor_string(&contents));
		format_build_id(links->shared_build_id, contents);
	} else if (!strcmp(name, ".debug_sup") && !(section.flags & SHF_COMPRESSED)) {
		read_supplement(read_contents(reader, section.offset, section.size), links);
	}
}

static void read_sections(struct reader *reader, struct table_place place, u64 names_index,
			  struct elf_links *links)
{
	AUTO_BYTES byte_vec table_buffer = { 0 };
	AUTO_BYTES byte_vec names_buffer = { 0 };
	struct cursor table =
		read_part(reader->fd, place.offset, place.entry_size * place.count, &table_buffer);
	struct section_header section =
		parse_section(reader, cursor_from(table, names_index * place.entry_size));
	struct cursor names = read_part(reader->fd, section.offset, section.size, &names_buffer);

	while (cursor_left(&table)) {
		struct cursor name;

		section = parse_section(reader, cursor_slice(&table, place.entry_size));
		name = cursor_from(names, section.name);
		if (section.type != SHT_NOBITS)
			read_section(reader, cursor_string(&name), section, links);
	}
}

bool elf_links_read(int fd, struct elf_links *links)
{
	AUTO_BYTES byte_vec buffer = { 0 };
	struct cursor header = read_part(fd, 0, sizeof(Elf64_Ehdr), &buffer);
	const u8 *ident = cursor_take(&header, EI_NIDENT);
	struct reader reader = { fd, .reads_left = MAX_READS };
	struct table_place segments, sections;

	memset(links, 0, sizeof(*links));
	if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0 || ident[EI_DATA] != ELFDATA2LSB)
		return false;
	reader.word = ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	cursor_take(&header, 8 + reader.word); /* type, machine, version, entry point */
	segments.offset = cursor_uint(&header, reader.word);
	sections.offset = cursor_uint(&header, reader.word);
	cursor_take(&header, 6); /* flags, the header's size */
	segments.entry_size = cursor_uint(&header, 2);
	segments.count = cursor_uint(&header, 2);
	sections.entry_size = cursor_uint(&header, 2);
	sections.count = cursor_uint(&header, 2);

	read_segments(&reader, segments, links);
	read_sections(&reader, sections, cursor_uint(&header, 2), links);
	vec_deinit(&reader.contents);
	return true;
}
