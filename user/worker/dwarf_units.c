#include <dwarf.h>

#include "worker/demangle.h"
#include "worker/units.h"

#define MAX_NESTING 512

struct known_origin {
	const void *die;
	u32 name, linkage_name;
};

struct decoder {
	const struct elf_set *set;
	struct unit_builder *unit;
	Dwarf_Files *files;
	size_t file_count;
	u32 *file_names;      /* in the unit's strings, once used */
	const char *folder;   /* where it was compiled */
	struct table origins; /* a function is inlined many times, and demangled once */
};

/* A linker leaves the debug information of code that it discards, at address 0 or -1. */
static bool is_linked(const struct elf_set *set, u64 start, u64 end)
{
	u64 offset;

	return start && start < end && elf_set_offset(set, start, &offset);
}

void list_dwarf_units(const struct elf_set *set, Dwarf *dwarf, unit_ranges *ranges)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	u8 type;

	/* Not .debug_aranges: clang leaves its units out of that. */
	while (!dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL)) {
		Dwarf_Addr base, start, end;

		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
			if (is_linked(set, start, end))
				vec_push(ranges, { start, end, dwarf_dieoffset(&die) });
	}
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static u64 number_of(Dwarf_Die *die, unsigned int name, u64 fallback)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? fallback : number;
}

/*
 * A reproducible build has a relative folder, like "./malloc". libdw has put that before the files
 * that are right in it, but not before those like "../include/list.h".
 */
static bool needs_folder(const char *name, const char *folder)
{
	size_t length = folder ? strlen(folder) : 0;

	return length && *name != '/' &&
	       (strncmp(name, folder, length) != 0 || name[length] != '/');
}

static u32 file_name(struct decoder *decoder, u64 index)
{
	AUTO_FREE char *whole = NULL;
	const char *name;

	if (index >= decoder->file_count)
		return 0;
	if (decoder->file_names[index])
		return decoder->file_names[index];
	name = dwarf_filesrc(decoder->files, index, NULL, NULL);
	if (name && needs_folder(name, decoder->folder))
		name = whole = must_asprintf("%s/%s", decoder->folder, name);
	return decoder->file_names[index] = string_pool_add(&decoder->unit->strings, name);
}

static void decode_lines(struct decoder *decoder, Dwarf_Die *unit_die)
{
	Dwarf_Lines *lines;
	size_t count;

	if (dwarf_getsrclines(unit_die, &lines, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		struct line_row row = { 0 };
		Dwarf_Addr address;
		Dwarf_Files *files;
		size_t file;
		int number;
		bool ends;

		if (dwarf_lineaddr(line, &address) || dwarf_lineendsequence(line, &ends))
			continue;
		if (!ends && !dwarf_lineno(line, &number) && !dwarf_line_file(line, &files, &file))
			row = (struct line_row){ 0, file_name(decoder, file), (u32)number };
		row.address = address;
		unit_builder_add_line(decoder->unit, row);
	}
}

static void name_scope(struct decoder *decoder, Dwarf_Die *die, struct scope *scope)
{
	struct string_pool *strings = &decoder->unit->strings;
	struct known_origin *known;
	Dwarf_Attribute attribute;
	Dwarf_Die origin;
	bool added;

	if (!dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin))
		origin = *die;
	known = table_insert(&decoder->origins, &origin.addr, &added);
	if (added) {
		const char *name = string_of(die, DW_AT_linkage_name) ?:
				   string_of(die, DW_AT_MIPS_linkage_name) ?:
									     string_of(die, DW_AT_name);

		known->linkage_name = string_pool_add(strings, name);
		known->name = add_demangled(strings, name);
		/* In C, a linkage name is only an alias, like __GI___libc_read. */
		if (known->name == known->linkage_name)
			known->name = string_pool_add(strings, string_of(die, DW_AT_name) ?: name);
	}
	scope->name = known->name;
	scope->linkage_name = known->linkage_name;
}

/* Returns the new scope, or 0 if the function has no code here. */
static u32 add_scope(struct decoder *decoder, Dwarf_Die *die, u32 inlined_into)
{
	struct unit_builder *unit = decoder->unit;
	struct scope scope = { .inlined_into = inlined_into };
	size_t ranges_before = unit->ranges.len;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (is_linked(decoder->set, start, end))
			vec_push(&unit->ranges, { start, end, unit->scopes.len });
	if (unit->ranges.len == ranges_before)
		return 0;
	name_scope(decoder, die, &scope);
	if (inlined_into) {
		scope.call_file = file_name(decoder, number_of(die, DW_AT_call_file, UINT64_MAX));
		scope.call_line = number_of(die, DW_AT_call_line, 0);
	}
	vec_push(&unit->scopes, scope);
	return unit->scopes.len - 1;
}

static void decode_children(struct decoder *decoder, Dwarf_Die *parent, u32 scope, int depth)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			decode_children(decoder, &die, add_scope(decoder, &die, 0), depth + 1);
			break;
		case DW_TAG_inlined_subroutine:
			if (scope)
				decode_children(decoder, &die,
						add_scope(decoder, &die, scope) ?: scope,
						depth + 1);
			break;
		case DW_TAG_lexical_block:
		case DW_TAG_try_block:
		case DW_TAG_catch_block:
		case DW_TAG_module:
		case DW_TAG_namespace:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type:
			decode_children(decoder, &die, scope, depth + 1);
			break;
		default:
			break;
		}
	} while (!dwarf_siblingof(&die, &die));
}

void decode_dwarf_unit(const struct elf_set *set, Dwarf *dwarf, u64 id, struct unit_builder *unit)
{
	struct decoder decoder = { set, unit, .origins = TABLE_OF(struct known_origin, name) };
	Dwarf_Die die;

	if (!dwarf_offdie(dwarf, id, &die))
		return;
	if (dwarf_getsrcfiles(&die, &decoder.files, &decoder.file_count))
		decoder.file_count = 0;
	decoder.file_names = must_calloc(decoder.file_count, sizeof(*decoder.file_names));
	decoder.folder = string_of(&die, DW_AT_comp_dir);
	decode_lines(&decoder, &die);
	decode_children(&decoder, &die, 0, 0);
	free(decoder.file_names);
	table_deinit(&decoder.origins);
}
