#include "tables/flat.h"
#include "worker/demangle.h"
#include "worker/dwarf_names.h"
#include "worker/dwarf_split.h"
#include "worker/line_program.h"
#include "worker/units.h"

#define MAX_NESTING 512
/* More lines than any function has. */
#define FAR_AWAY 1000000

#define DAMAGED_UNIT "a unit of its DWARF is damaged"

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
	int language;
	const struct split_tables *split; /* or NULL */
	struct dwarf_scopes scopes;
	code_ranges ranges; /* of the entry at hand */
	bool met_damage;
};

/* A linker leaves the debug information of code that it discards, at address 0 or -1. */
static bool is_linked(const struct elf_set *set, u64 start, u64 end)
{
	u64 offset;

	return start && start < end && elf_set_offset(set, start, &offset);
}

/* libdw takes a skeleton of DWARF 4 for a split unit, if -fsplit-dwarf-inlining gave it entries. */
static bool has_code(u8 unit_type)
{
	return unit_type == DW_UT_compile || unit_type == DW_UT_skeleton ||
	       unit_type == DW_UT_split_compile;
}

static bool list_unit(const struct elf_set *set, Dwarf_Die *die, struct unit_list *list)
{
	size_t before = list->ranges.len;
	code_ranges ranges = { 0 };
	bool is_sound = read_code_ranges(die, NULL, &ranges);

	vec_for_each(range, &ranges)
		if (is_linked(set, range->start, range->end))
			vec_push(&list->ranges, { range->start, range->end, dwarf_dieoffset(die) });
	vec_deinit(&ranges);
	if (list->ranges.len > before && split_file_name(die))
		vec_push(&list->split_units,
			 { dwarf_dieoffset(die),
			   string_pool_add(&list->split_names, string_of(die, DW_AT_comp_dir)),
			   string_pool_add(&list->split_names, split_file_name(die)) });
	return is_sound;
}

void list_dwarf_units(struct elf_set *set, Dwarf *dwarf, struct unit_list *list)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Half version;
	Dwarf_Off read_to = 0;
	Dwarf_Die die;
	int status;
	u8 type;

	/* Not .debug_aranges: clang leaves its units out of that. */
	while (!(status = dwarf_get_units(dwarf, unit, &unit, &version, &type, &die, NULL))) {
		if (version > 5)
			list->fault = "its DWARF is damaged, or of a version after 5";
		else if (!die.addr || dwarf_tag(&die) == DW_TAG_invalid ||
			 (has_code(type) && !list_unit(set, &die, list)))
			list->fault = DAMAGED_UNIT;
		if (die.addr && dwarf_dieoffset(&die) > read_to) {
			elf_set_note_reading(set, dwarf_dieoffset(&die) - read_to);
			read_to = dwarf_dieoffset(&die);
		}
	}
	if (status < 0 && !list->fault)
		list->fault = "its .debug_info is damaged";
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
static const char *declaring_file(const struct decoder *decoder, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(inherited_attribute(die, DW_AT_decl_file, &attribute), &index))
		return NULL;
	if (decoder->split || attribute.cu == decoder->dies.items[0].cu)
		return dwarf_filesrc(decoder->files, index, NULL, NULL);
	if (!dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

/* How many lines @row is into the innermost function at its address. */
static u64 distance_of(struct decoder *decoder, const struct program_row *row)
{
	const struct scope_row *at = flat_find(&decoder->unit->scope_rows, row->address);
	const char *file = dwarf_filesrc(decoder->files, row->file, NULL, NULL), *home;
	Dwarf_Attribute attribute;
	Dwarf_Word line;
	Dwarf_Die *die;

	if (!at || !at->scope)
		return FAR_AWAY;
	die = &decoder->dies.items[at->scope];
	home = declaring_file(decoder, die);
	if (!file || !home || strcmp(basename(file), basename(home)) != 0 ||
	    dwarf_formudata(inherited_attribute(die, DW_AT_decl_line, &attribute), &line) ||
	    row->line < line)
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

/* Whether a name is there to be read, or is behind a reference that leads nowhere. */
static bool should_have_name(Dwarf_Die die)
{
	for (int steps = 0; steps < MAX_ORIGINS && step_to_origin(&die); steps++)
		continue;
	return dwarf_tag(&die) != DW_TAG_subprogram || dwarf_hasattr(&die, DW_AT_name) ||
	       dwarf_hasattr(&die, DW_AT_abstract_origin) ||
	       dwarf_hasattr(&die, DW_AT_specification);
}

static void name_origin(struct decoder *decoder, Dwarf_Die *die, struct known_origin *origin)
{
	struct string_pool *strings = &decoder->unit->strings;
	const char *bare = string_of(die, DW_AT_name);
	const char *linkage_name =
		string_of(die, DW_AT_linkage_name) ?: string_of(die, DW_AT_MIPS_linkage_name);
	AUTO_FREE char *described =
		linkage_name ? NULL : qualified_name(&decoder->scopes, die, decoder->language);

	origin->linkage_name = string_pool_add(strings, linkage_name ?: bare);
	origin->name = add_demangled(strings, linkage_name ?: bare);
	/* In C, a linkage name is only an alias, like __GI___libc_read. */
	if (origin->name == origin->linkage_name)
		origin->name = string_pool_add(strings, described ?: bare ?: linkage_name);
	decoder->met_damage |= !origin->name && should_have_name(*die);
}

static void name_scope(struct decoder *decoder, Dwarf_Die *die, struct scope *scope)
{
	struct known_origin *known;
	Dwarf_Die origin;
	bool added;

	if (!follow_reference(die, DW_AT_abstract_origin, &origin))
		origin = *die;
	known = table_insert(&decoder->origins, &origin.addr, &added);
	if (added)
		name_origin(decoder, die, known);
	scope->name = known->name;
	scope->linkage_name = known->linkage_name;
}

/* Returns the new scope, or 0 if the function has no code here. */
static u32 add_scope(struct decoder *decoder, Dwarf_Die *die, u32 inlined_into)
{
	struct unit_builder *unit = decoder->unit;
	struct scope scope = { .inlined_into = inlined_into };
	size_t ranges_before = unit->ranges.len;

	decoder->met_damage |= !read_code_ranges(die, decoder->split, &decoder->ranges);
	vec_for_each(range, &decoder->ranges)
		if (is_linked(decoder->set, range->start, range->end))
			vec_push(&unit->ranges, { range->start, range->end, unit->scopes.len });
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
	int status;

	if (depth > MAX_NESTING)
		return;
	for (status = dwarf_child(parent, &die); !status; status = dwarf_siblingof(&die, &die)) {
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
		case DW_TAG_invalid:
			decoder->met_damage = true;
			break;
		default:
			break;
		}
	}
	decoder->met_damage |= status < 0;
}

/* False if some were lost to damage. */
static bool decode_entries(struct decoder *decoder, Dwarf_Die *top)
{
	decoder->language = (int)number_of(top, DW_AT_language, 0);
	decode_children(decoder, top, 0, 0);
	return !decoder->met_damage;
}

/* For what it takes for a split unit, dwarf_getsrcfiles() gives the files of the first unit. */
static bool read_file_table(struct decoder *decoder, Dwarf_Die *top)
{
	Dwarf_CU *unit = top->cu;
	Dwarf_Off next;

	return !dwarf_next_lines(dwarf_cu_getdwarf(unit),
				 number_of(top, DW_AT_stmt_list, UINT64_MAX), &next, &unit,
				 &decoder->files, &decoder->file_count, NULL, NULL);
}

static void decoder_init(struct decoder *decoder, const struct elf_set *set, Dwarf_Die *top,
			 struct unit_builder *unit)
{
	*decoder = (struct decoder){ set, unit, .origins = TABLE_OF(struct known_origin, name) };
	if (!read_file_table(decoder, top)) {
		decoder->file_count = 0;
		if (dwarf_hasattr(top, DW_AT_stmt_list))
			unit->fault = "a line table of its DWARF is damaged or missing";
	}
	decoder->file_names = must_calloc(decoder->file_count, sizeof(*decoder->file_names));
	decoder->folder = string_of(top, DW_AT_comp_dir);
	dwarf_scopes_init(&decoder->scopes);
	vec_push(&decoder->dies, *top); /* for the placeholder */
}

static void decoder_deinit(struct decoder *decoder)
{
	vec_deinit(&decoder->dies);
	vec_deinit(&decoder->ranges);
	free(decoder->file_names);
	table_deinit(&decoder->origins);
	dwarf_scopes_deinit(&decoder->scopes);
}

/* To find a unit, libdw reads the header of each one before it, and so maps in all between. */
static void approach_unit(struct elf_set *set, Dwarf *dwarf, u64 id)
{
	Dwarf_Die die;

	while (set->units_met_to + READING_WINDOW < id &&
	       dwarf_offdie(dwarf, set->units_met_to + READING_WINDOW, &die)) {
		set->units_met_to += READING_WINDOW;
		elf_set_drop_pages(set);
	}
}

void decode_dwarf_unit(struct elf_set *set, Dwarf *dwarf, u64 id, int split_fd,
		       struct unit_builder *unit)
{
	CLEANUP(split_dwarf_deinit) struct split_dwarf split = { 0 };
	struct decoder decoder;
	Dwarf_Die top;

	approach_unit(set, dwarf, id);
	if (!dwarf_offdie(dwarf, id, &top))
		return;
	if (split_fd >= 0) {
		unit->split_fault =
			split_dwarf_init(&split, &top, elf_set_split_file(set, split_fd));
		if (unit->split_fault)
			return;
	}
	decoder_init(&decoder, set, &top, unit);
	if (split_fd >= 0) {
		decoder.split = &split.tables;
		unit->split_fault =
			decode_entries(&decoder, &split.top) ? NULL : UNDECODABLE_SPLIT_UNIT;
	} else if (!decode_entries(&decoder, &top)) {
		unit->fault = DAMAGED_UNIT;
	}
	unit_builder_settle_scopes(unit);
	decode_lines(&decoder, line_program_of(dwarf, &top));
	decoder_deinit(&decoder);
}
