#include "worker/dwarf_split.h"

#include "worker/dwarf_package.h"
#include "worker/elf_file.h"

#define DAMAGED	    "is damaged"
#define OTHER_BUILD "is from another build"

static const char *const section_names[SPLIT_SECTIONS] = {
	[SPLIT_INFO] = ".debug_info.dwo",
	[SPLIT_ABBREV] = ".debug_abbrev.dwo",
	[SPLIT_STR_OFFSETS] = ".debug_str_offsets.dwo",
	[SPLIT_RNGLISTS] = ".debug_rnglists.dwo",
	[SPLIT_STR] = ".debug_str.dwo",
};

const char *split_file_name(Dwarf_Die *unit)
{
	return string_of(unit, DW_AT_dwo_name) ?: string_of(unit, DW_AT_GNU_dwo_name);
}

/* DWARF 4 has it in an attribute, and DWARF 5 in the header. */
static u64 id_of(Dwarf_Die *unit)
{
	uint64_t id = 0;

	dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return number_of(unit, DW_AT_GNU_dwo_id, id);
}

static const char *find_unit(struct split_dwarf *split, u64 id,
			     const struct cursor sections[static SPLIT_SECTIONS])
{
	struct borrowed_section borrowed[SPLIT_SECTIONS];
	Dwarf_CU *unit = NULL;
	int status;

	for (int i = 0; i < SPLIT_SECTIONS; i++)
		borrowed[i] = (struct borrowed_section){ section_names[i], sections[i] };
	dwarf_view_deinit(&split->view);
	if (!dwarf_view_init(&split->view, borrowed, SPLIT_SECTIONS))
		return DAMAGED;
	split->tables.lists = sections[SPLIT_RNGLISTS];
	while (!(status = dwarf_get_units(split->view.dwarf, unit, &unit, NULL, NULL, &split->top,
					  NULL))) {
		if (!split->top.addr || dwarf_tag(&split->top) == DW_TAG_invalid)
			return DAMAGED;
		if (dwarf_tag(&split->top) == DW_TAG_compile_unit && id_of(&split->top) == id)
			return NULL;
	}
	return status < 0 ? DAMAGED : OTHER_BUILD;
}

static const char *find_in_package(struct split_dwarf *split, u64 id, struct cursor index,
				   struct cursor sections[static SPLIT_SECTIONS])
{
	struct cursor header = index;

	if (split->tables.version >= 5 && cursor_u32(&header) == 2)
		return "is from GNU dwp, which loses DWARF 5 (llvm-dwp does not)";
	switch (narrow_to_unit(index, id, sections)) {
	case PACKAGE_HAS_UNIT:
		return find_unit(split, id, sections);
	case PACKAGE_LACKS_UNIT:
		return "lacks a unit: it is from another build, or was packed without it";
	default:
		return DAMAGED;
	}
}

/* With -fdebug-types-section, each type has a section of the same name as the unit's. */
static const char *find_in_object(struct split_dwarf *split, u64 id, Elf *file,
				  struct cursor sections[static SPLIT_SECTIONS])
{
	const char *fault = "has no split DWARF";
	struct section section = { 0 };

	while (fault && next_section(file, &section)) {
		if (!section_is(&section, section_names[SPLIT_INFO]))
			continue;
		sections[SPLIT_INFO] = section_bytes(&section);
		fault = find_unit(split, id, sections);
	}
	return fault;
}

static void take_from_skeleton(struct split_tables *tables, Dwarf_Die *skeleton)
{
	Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu));
	u64 first_address = number_of(skeleton, DW_AT_GNU_addr_base, 0);
	Dwarf_Addr base;

	tables->addresses = cursor_from(section_named(elf, ".debug_addr"),
					number_of(skeleton, DW_AT_addr_base, first_address));
	tables->base = dwarf_lowpc(skeleton, &base) ? 0 : base;
	if (tables->version < 5)
		tables->lists = cursor_from(section_named(elf, ".debug_ranges"),
					    number_of(skeleton, DW_AT_GNU_ranges_base, 0));
}

const char *split_dwarf_init(struct split_dwarf *split, Dwarf_Die *skeleton, Elf *file)
{
	struct split_tables *tables = &split->tables;
	struct cursor sections[SPLIT_SECTIONS];
	struct section section;
	const char *fault;

	*split = (struct split_dwarf){ 0 };
	dwarf_cu_info(skeleton->cu, &tables->version, NULL, NULL, NULL, NULL, NULL, NULL);
	if (!file || is_truncated(file))
		return file ? "is truncated" : DAMAGED;
	for (int i = 0; i < SPLIT_SECTIONS; i++) {
		if (find_section(file, section_names[i], &section) &&
		    (fault = section_fault(&section)))
			return fault;
		sections[i] = section_named(file, section_names[i]);
	}
	if (find_section(file, ".debug_cu_index", &section))
		fault = find_in_package(split, id_of(skeleton), section_bytes(&section), sections);
	else
		fault = find_in_object(split, id_of(skeleton), file, sections);
	if (fault)
		return fault;
	dwarf_cu_info(split->top.cu, NULL, NULL, NULL, NULL, NULL, &tables->address_size,
		      &tables->offset_size);
	take_from_skeleton(tables, skeleton);
	return NULL;
}

void split_dwarf_deinit(struct split_dwarf *split)
{
	dwarf_view_deinit(&split->view);
}
