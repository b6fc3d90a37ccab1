/* An ELF file: its notes and links, symbols, stubs, MiniDebugInfo, DWARF and runtime. */
#include "../unit/made_elf.h"
#include "tables.h"

static void read_links(struct cursor input)
{
	AUTO_CLOSE int fd = file_in_memory(input.at, cursor_left(&input));
	struct elf_links links;

	elf_links_read(fd, &links);
	/* These become parts of paths that root opens. */
	assert(!links.build_id[strspn(links.build_id, "0123456789abcdef")]);
	assert(!links.shared_build_id[strspn(links.shared_build_id, "0123456789abcdef")]);
	assert(!strchr(links.debug_link, '/'));
	assert(strlen(links.build_id) < sizeof(links.build_id));
	assert(strlen(links.shared_link) < sizeof(links.shared_link));
}

void fuzz_one(struct cursor input)
{
	AUTO_TABLES struct tables tables = { 0 };

	read_links(input);
	describe_file(input);
	copy_as_debug_file(input);
	make_symbol_tables(&tables, input);
	read_symbol_tables(&tables);
}

void fuzz_write_seeds(struct seeds *seeds)
{
	vec_for_each(sample, &seeds->samples)
		seeds_add(seeds, sample->items, sample->len);
}
