#include <dwarf.h>

#include "base/prefix.h"
#include "tables/flat.h"
#include "worker/demangle.h"
#include "worker/dwarf_scopes.h"
#include "worker/line_program.h"
#include "worker/units.h"

#define MAX_NESTING 512
/* More lines than any function has. */
#define FAR_AWAY 1000000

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
	VEC(Dwarf_Die) dies;  /* of the unit's scopes */
	struct line_program lines;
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

/* dwarf_decl_file() would do, but it takes DWARF 5's file 0 for none. */
static const char *declaring_file(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

/* How many lines @row is into the innermost function at its address. */
static u64 distance_of(struct decoder *decoder, const struct program_row *row)
{
	const struct scope_row *at = flat_find(&decoder->unit->scope_rows, row->address);
	const char *file = dwarf_filesrc(decoder->files, row->file, NULL, NULL), *home;
	Dwarf_Die *die;
	int line;

	if (!at || !at->scope)
		return FAR_AWAY;
	die = &decoder->dies.items[at->scope];
	home = declaring_file(die);
	if (!file || !home || strcmp(basename(file), basename(home)) != 0 ||
	    dwarf_decl_line(die, &line) || row->line < (u32)line)
		return FAR_AWAY;
	return MIN(row->line - line, FAR_AWAY);
}

static double mean_distance(struct decoder *decoder, const struct line_sequence *sequence)
{
	u64 sum = 0;

	for (size_t i = 0; i < sequence->row_count; i++)
		sum += distance_of(decoder, &decoder->lines.rows.items[sequence->first_row + i]);
	return (double)sum / (double)sequence->row_count;
}

/*
 * Functions that a linker has folded into one each keep their lines, at the same addresses, and
 * nothing says which are whose. So take those that lie best within the functions that we name.
 */
static const struct line_sequence *choose_sequence(struct decoder *decoder,
						   const struct line_sequence *rivals, size_t count)
{
	const struct line_sequence *best = rivals;
	double least = FAR_AWAY;

	for (size_t i = 0; count > 1 && i < count; i++) {
		double distance = mean_distance(decoder, &rivals[i]);

		if (distance < least) {
			least = distance;
			best = &rivals[i];
		}
	}
	return best;
}

static void add_sequence(struct decoder *decoder, const struct line_sequence *sequence)
{
	for (size_t i = 0; i < sequence->row_count; i++) {
		const struct program_row *row = &decoder->lines.rows.items[sequence->first_row + i];

		unit_builder_add_line(decoder->unit,
				      (struct line_row){ row->address,
							 file_name(decoder, row->file),
							 row->line });
	}
	unit_builder_add_line(decoder->unit, (struct line_row){ sequence->end });
}

static struct cursor line_program_of(Dwarf *dwarf, Dwarf_Die *unit_die)
{
	return cursor_from(section_named(dwarf_getelf(dwarf), ".debug_line"),
			   number_of(unit_die, DW_AT_stmt_list, UINT64_MAX));
}

static void decode_lines(struct decoder *decoder, struct cursor program)
{
	__typeof__(&decoder->lines.sequences) sequences = &decoder->lines.sequences;
	u64 done = 0;

	line_program_init(&decoder->lines, program);
	for (size_t i = 0, count; i < sequences->len; i += count) {
		const struct line_sequence *sequence = &sequences->items[i];

		count = 1;
		while (i + count < sequences->len && sequence[count].start == sequence->start)
			count++;
		if (sequence->start < done ||
		    !is_linked(decoder->set, sequence->start, sequence->end))
			continue;
		sequence = choose_sequence(decoder, sequence, count);
		add_sequence(decoder, sequence);
		done = sequence->end;
	}
	line_program_deinit(&decoder->lines);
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
		/* GCC gives lambdas no linkage name, and they would all be one function. */
		if (name && starts_with(name, "operator()")) {
			AUTO_FREE char *qualified = qualified_name(&origin);

			known->name = string_pool_add(strings, qualified);
		}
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
	vec_push(&decoder->dies, *die);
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
	vec_push(&decoder.dies, die); /* for the placeholder */
	decode_children(&decoder, &die, 0, 0);
	unit_builder_settle_scopes(unit);
	decode_lines(&decoder, line_program_of(dwarf, &die));
	vec_deinit(&decoder.dies);
	free(decoder.file_names);
	table_deinit(&decoder.origins);
}
