#include "worker/symbols.h"

#include "base/io.h"
#include "worker/cfi.h"
#include "worker/debug_info.h"
#include "worker/mini_debug.h"
#include "worker/plt.h"
#include "worker/units.h"

static void add_symbol_table(struct function_list *functions, Elf *elf, const struct section *table)
{
	Elf_Data *data = elf_getdata(table->scn, NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		const char *name;
		GElf_Shdr home;

		elf_set_note_reading(functions->set, sizeof(symbol));
		/* Hand-written assembly often leaves out the type, and the size. */
		if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
		    symbol.st_shndx == SHN_UNDEF ||
		    !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home) ||
		    !(home.sh_flags & SHF_EXECINSTR))
			continue;
		name = elf_strptr(elf, table->header.sh_link, symbol.st_name);
		/* mold names its stubs, in its own way. "$x" and "$d" only tell code from data. */
		if (!name || !*name || strstr(name, "$plt") || (*name == '$' && type == STT_NOTYPE))
			continue;
		function_list_add(functions,
				  (struct function){
					  .start = symbol.st_value,
					  .end = symbol.st_size ? symbol.st_value + symbol.st_size
								: home.sh_addr + home.sh_size,
					  .name = name,
					  .end_is_limit = !symbol.st_size,
					  .local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
					  .is_resolver = type == STT_GNU_IFUNC,
				  });
	}
}

static void add_symbol_tables(struct function_list *functions, Elf *elf)
{
	struct section section = { 0 };

	while (next_section(elf, &section))
		if (section.header.sh_type == SHT_SYMTAB || section.header.sh_type == SHT_DYNSYM)
			add_symbol_table(functions, elf, &section);
}

struct extents {
	struct function_list *list;
	size_t named; /* so many come first in that, by their starts */
};

/* One that starts with a symbol would lose to that, and nearly all do. */
static void add_extent(void *context, const struct fde *fde)
{
	const struct extents *extents = context;
	const struct function *named = extents->list->functions.items;
	size_t below = count_at_or_below(named, extents->named, sizeof(*named), fde->start);

	elf_set_note_reading(extents->list->set, fde->size);
	if (!below || named[below - 1].start != fde->start)
		function_list_add(extents->list, (struct function){ fde->start, fde->end });
}

static void add_extents(struct function_list *list)
{
	elf_set_drop_pages(list->set);
	vec_sort(&list->functions, compare_leading_u64);
	cfi_visit(list->set, add_extent, &(struct extents){ list, list->functions.len });
	elf_set_drop_pages(list->set);
}

static void add_go_functions(struct function_list *functions, const struct go_table *table)
{
	struct go_function function;

	for (u64 i = 0; i < table->function_count; i++)
		if (go_table_function(table, i, &function) && *function.name)
			function_list_add(
				functions,
				(struct function){ function.start, function.end, function.name });
}

/* gold, lld and mold have --icf, and each signs its work. GNU ld does neither. */
static bool is_by_folding_linker(Elf *elf)
{
	struct section section;

	if (find_section(elf, ".note.gnu.gold-version", &section))
		return true;
	if (!find_section(elf, ".comment", &section))
		return false;
	for (struct cursor comments = section_bytes(&section); cursor_left(&comments);
	     cursor_string(&comments))
		if (cursor_accept(&comments, "Linker: ") || cursor_accept(&comments, "mold "))
			return true;
	return false;
}

/* Units that each had a copy of one inline function all claim it. The linker kept the first. */
static int compare_unit_ranges(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(b->unit, a->unit);
}

static void put_unit_list(struct elf_set *set, const struct go_table *go, byte_vec *flat)
{
	AUTO_FREE char *fault = find_debug_info_fault(set);
	Dwarf *dwarf = open_debug_info(set);
	struct unit_list list = { 0 };

	string_pool_init(&list.split_names);
	if (dwarf)
		list_dwarf_units(set, dwarf, &list);
	else if (go)
		list_go_units(go, &list.ranges);
	vec_sort(&list.ranges, compare_unit_ranges);
	flat_put_vec(flat, &list.ranges);
	flat_put_vec(flat, &list.split_units);
	flat_put_vec(flat, &list.split_names.text);
	flat_put_text(flat, fault ?: list.fault);
	vec_deinit(&list.ranges);
	vec_deinit(&list.split_units);
	string_pool_deinit(&list.split_names);
}

static void put_pages(struct elf_set *set, const struct go_table *go, struct outlet *outlet,
		      page_places *places)
{
	AUTO_BYTES byte_vec mini_storage = { 0 };
	Elf *mini = open_mini_debug_info(set->files[FILE_MAIN], &mini_storage);
	struct function_list functions = { set };

	functions.linker_folds = is_by_folding_linker(set->files[FILE_MAIN]) ||
				 is_by_folding_linker(set->files[FILE_DEBUG]);
	add_symbol_tables(&functions, set->files[FILE_MAIN]);
	add_symbol_tables(&functions, set->files[FILE_DEBUG]);
	add_symbol_tables(&functions, mini);
	add_plt_stubs(&functions);
	if (go)
		add_go_functions(&functions, go);
	add_extents(&functions);
	function_list_put(&functions, outlet, places);
	function_list_deinit(&functions);
	elf_end(mini);
	elf_set_drop_pages(set);
}

void build_symbol_index(struct elf_set *set, struct outlet *outlet)
{
	struct go_table table;
	const struct go_table *go = go_table_find(&table, set) ? &table : NULL;
	page_places places = { 0 };
	u64 head;

	put_pages(set, go, outlet, &places);
	head = outlet_position(outlet);
	flat_put_vec(outlet->flat, &set->segments);
	flat_put_vec(outlet->flat, &places);
	vec_deinit(&places);
	put_unit_list(set, go, outlet->flat);
	vec_append(outlet->flat, &head, sizeof(head));
}

void build_units(struct elf_set *set, const u64_vec *ids, int split_fd, byte_vec *flat)
{
	Dwarf *dwarf = open_debug_info(set);
	struct go_table go;
	bool is_go = !dwarf && go_table_find(&go, set);

	vec_for_each(id, ids) {
		struct unit_builder unit;

		unit_builder_init(&unit);
		if (dwarf)
			decode_dwarf_unit(set, dwarf, *id, split_fd, &unit);
		else if (is_go)
			decode_go_unit(&go, *id, &unit);
		unit_builder_put(&unit, *id, flat);
		unit_builder_deinit(&unit);
	}
}

void list_code_sections(const struct elf_set *set, byte_vec *flat)
{
	VEC(struct segment) code = { 0 };
	struct section section = { 0 };

	while (next_section(set->files[FILE_MAIN], &section))
		if (section.header.sh_flags & SHF_EXECINSTR)
			vec_push(&code, { section.header.sh_offset, section.header.sh_addr,
					  section.header.sh_size });
	if (!code.len)
		vec_append(&code, set->segments.items, set->segments.len);
	flat_put_vec(flat, &code);
	vec_deinit(&code);
}
