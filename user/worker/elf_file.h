/* The ELF files that describe one binary, opened with libelf. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/vec.h"
#include "files/identity.h"
#include "tables/request.h"
#include "tables/segment.h"
#include "worker/dwarf_view.h"

/* How much of a file is read before its pages are given back. */
#define READING_WINDOW MIB

struct elf_set {
	Elf *files[REQUEST_FILES]; /* only FILE_MAIN is always there */
	GElf_Ehdr header;	   /* of the main file */
	VEC(struct segment) segments;
	Dwarf *dwarf[REQUEST_FILES];	  /* see elf_set_dwarf() */
	Dwarf_CFI *eh_frame;		  /* once a full rule has been asked for */
	bool lacked_memory;		  /* so a section may be missing */
	bool is_refused[REQUEST_FILES];	  /* it was given, but libelf could not open it */
	struct dwarf_view shared_strings; /* if that is all that the shared file has */
	Elf *split;			  /* see elf_set_split_file() */
	struct file_identity split_identity;
	bool is_mapped[REQUEST_FILES]; /* or else libelf has read it into the heap */
	u64 bytes_read;		       /* since the pages were last dropped */
	u64 units_met_to;	       /* libdw knows those below this offset */
};

/* Maps the files, so the descriptors can be closed afterwards. A failure leaves nothing to free. */
struct error *elf_set_init(struct elf_set *set, const int fds[REQUEST_FILES]);
void elf_set_deinit(struct elf_set *set);

/*
 * A page of a file that has been read stays resident, and a compiler's library has 200 MB.
 * This unmaps them all. Pointers stay valid: what is read again comes from the page cache.
 */
void elf_set_drop_pages(struct elf_set *set);
/* For a pass over much of a file, which has gone @size bytes further. It drops them now and then.
 */
void elf_set_note_reading(struct elf_set *set, u64 size);

/* The DWARF of one of the files, opened at first use; NULL if it has none. */
Dwarf *elf_set_dwarf(struct elf_set *set, enum request_file file);

/* A .dwo or .dwp file, or NULL. The last stays open, since a package serves many requests. */
Elf *elf_set_split_file(struct elf_set *set, int fd);

bool elf_set_offset(const struct elf_set *set, u64 address, u64 *offset);
/* The main file's code from a link-time address on; a failed cursor if there is none. */
struct cursor elf_set_code(const struct elf_set *set, u64 address);
/* memmem() in what may be much of a file. @size is not 0. */
const u8 *elf_set_search(struct elf_set *set, struct cursor bytes, const void *wanted, size_t size);
/* The same in the code between two link-time addresses. Gives an address, or 0. */
u64 elf_set_find_code(struct elf_set *set, u64 start, u64 end, const void *wanted, size_t size);

struct section {
	Elf_Scn *scn;
	GElf_Shdr header;
	const char *name;
	Elf *elf; /* section_bytes() can do without these two, but for compressed debug sections */
};

/* Steps through the sections of @elf, which may be NULL. Start from all zeroes. */
bool next_section(Elf *elf, struct section *section);
/* These two pass over a section without contents, and take .zdebug_x for .debug_x. */
bool section_is(const struct section *section, const char *name);
bool find_section(Elf *elf, const char *name, struct section *section);
/* These two decompress, and give nothing on failure. The bytes last as long as the file. */
struct cursor section_bytes(const struct section *section);
struct cursor section_named(Elf *elf, const char *name);
/* Why they would fail: "is truncated". NULL if not. */
const char *section_fault(const struct section *section);

/* Whether it ends before its table of sections does. */
bool is_truncated(Elf *elf);
bool is_debug_section(const struct section *section);
/* Of those, the ones that we never read, such as what describes variables and macros. */
bool is_unused_section(const struct section *section);

static inline bool is_plt_section(const struct section *section)
{
	return !strncmp(section->name, ".plt", 4) || !strcmp(section->name, ".iplt");
}
