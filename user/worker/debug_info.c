#include "worker/debug_info.h"

static const char *const file_titles[REQUEST_FILES] = {
	[FILE_MAIN] = "the file",
	[FILE_DEBUG] = "its debug file",
	[FILE_SHARED_DEBUG] = "its shared debug file",
};

static enum request_file file_with_dwarf(const struct elf_set *set)
{
	return set->files[FILE_DEBUG] ? FILE_DEBUG : FILE_MAIN;
}

static bool has_section(Elf *elf, const char *name)
{
	struct section section;

	return find_section(elf, name, &section);
}

/* Where dwz found only strings to share, libdw does not take the result for DWARF. */
static Dwarf *open_shared(struct elf_set *set)
{
	Elf *elf = set->files[FILE_SHARED_DEBUG];

	if (has_section(elf, ".debug_info"))
		return elf_set_dwarf(set, FILE_SHARED_DEBUG);
	if (!set->shared_strings.headers && has_section(elf, ".debug_str")) {
		struct borrowed_section sections[] = {
			{ ".debug_str", section_named(elf, ".debug_str") },
			{ ".debug_line", cursor_over("", 1) },
		};

		dwarf_view_init(&set->shared_strings, sections, ARRAY_SIZE(sections));
	}
	return set->shared_strings.dwarf;
}

Dwarf *open_debug_info(struct elf_set *set)
{
	enum request_file file = file_with_dwarf(set);
	Dwarf *dwarf =
		has_section(set->files[file], ".debug_info") ? elf_set_dwarf(set, file) : NULL;

	if (dwarf && open_shared(set))
		dwarf_setalt(dwarf, open_shared(set));
	return dwarf;
}

static char *find_file_fault(struct elf_set *set, enum request_file file)
{
	struct section section = { 0 };

	if (set->is_refused[file])
		return must_asprintf("%s is damaged", file_titles[file]);
	if (is_truncated(set->files[file]))
		return must_asprintf("%s is truncated", file_titles[file]);
	while (next_section(set->files[file], &section)) {
		const char *fault = is_debug_section(&section) ? section_fault(&section) : NULL;

		if (fault)
			return must_asprintf("%.32s in %s %s", section.name, file_titles[file],
					     fault);
	}
	return NULL;
}

char *find_debug_info_fault(struct elf_set *set)
{
	Elf *elf = set->files[file_with_dwarf(set)];
	Dwarf *dwarf = open_debug_info(set);
	char *fault = NULL;

	for (enum request_file file = file_with_dwarf(set); !fault && file < REQUEST_FILES; file++)
		fault = find_file_fault(set, file);
	if (fault || !has_section(elf, ".debug_info"))
		return fault;
	if (!dwarf)
		return must_strdup("its DWARF is damaged");
	if ((has_section(elf, ".gnu_debugaltlink") || has_section(elf, ".debug_sup")) &&
	    !open_shared(set))
		return must_strdup("its shared debug file is missing or damaged");
	return NULL;
}
