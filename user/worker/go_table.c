#include "worker/go_table.h"

#include "abi.h"
#include "worker/go_module.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
/* Two zeroes, the size of the shortest instruction, and that of a pointer. */
#define OUR_LAYOUT (SHORTEST_INSTRUCTION << 16 | 8 << 24)

/* PCDATA_InlTreeIndex and FUNCDATA_InlTree, in internal/abi/symtab.go. */
#define INLINED_CALLS_SLOT 2
#define INLINE_TREE_SLOT   3
#define NO_INLINE_TREE	   UINT32_MAX
#define TREES_TO_TRY	   32

bool go_table_parse(struct go_table *table, struct cursor bytes)
{
	struct cursor header = bytes;
	u32 magic = cursor_u32(&header);

	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u32(&header) != OUR_LAYOUT)
		return false;
	*table = (struct go_table){ .has_start_line = magic == MAGIC_1_20 };
	table->function_count = cursor_u64(&header);
	cursor_u64(&header); /* the number of files */
	table->text_start = cursor_u64(&header);
	table->names = cursor_from(bytes, cursor_u64(&header));
	table->unit_files = cursor_from(bytes, cursor_u64(&header));
	table->file_names = cursor_from(bytes, cursor_u64(&header));
	table->values = cursor_from(bytes, cursor_u64(&header));
	table->functions = cursor_from(bytes, cursor_u64(&header));
	return !header.failed && table->function_count &&
	       table->function_count < cursor_left(&table->functions) / 8;
}

/*
 * A table may not say where the code starts: lld leaves that to a relocation, and Go 1.26 omits it.
 * Nor need that be where .text starts, since a system linker puts C code first. So ask the module,
 * and check it against the table as the runtime does.
 */
static bool find_text_start(struct go_table *table, const struct go_module *module)
{
	struct cursor first = table->functions;
	struct cursor end = cursor_from(table->functions, 8 * table->function_count);

	table->text_start = module->text_start;
	return module->code_start == module->text_start + cursor_u32(&first) &&
	       module->code_end == module->text_start + cursor_u32(&end);
}

static struct cursor data_at(Elf *elf, u64 address)
{
	struct section section = { 0 };

	while (next_section(elf, &section))
		if ((section.header.sh_flags & SHF_ALLOC) &&
		    section.header.sh_type == SHT_PROGBITS &&
		    address - section.header.sh_addr < section.header.sh_size)
			return cursor_from(section_bytes(&section),
					   address - section.header.sh_addr);
	return cursor_over(NULL, 0);
}

/* Zeroes would pass for a call of the first name, so that one does not count. */
static bool has_inline_trees(const struct go_table *table)
{
	u32 tried = 0, named = 0;

	for (u64 i = 0; i < table->function_count && tried < TREES_TO_TRY; i++) {
		struct go_function function;
		struct go_inlined_call call;

		if (!go_table_function(table, i, &function) ||
		    function.inline_tree == NO_INLINE_TREE)
			continue;
		if (!go_table_inlined_call(table, &function, 0, &call))
			return false;
		tried++;
		named += call.name != (const char *)table->names.at;
	}
	return 2 * named > tried;
}

/* The module's member gofunc moves from version to version, so know it by what it points to. */
static void find_function_data(struct go_table *table, Elf *elf, const struct go_module *module)
{
	for (size_t i = 0; i < ARRAY_SIZE(module->further); i++) {
		table->function_data = data_at(elf, module->further[i]);
		if (has_inline_trees(table))
			return;
	}
	table->function_data = cursor_over(NULL, 0);
}

static bool complete_from_module(struct go_table *table, Elf *elf, u64 address)
{
	struct go_module module;

	if (!go_module_find(&module, elf, address))
		return table->text_start;
	if (!table->text_start && !find_text_start(table, &module))
		return false;
	find_function_data(table, elf, &module);
	return true;
}

bool go_table_find(struct go_table *table, const struct elf_set *set)
{
	static const char *const homes[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	Elf *elf = set->files[FILE_MAIN];
	struct section section;

	/* Older plugins have only the second. */
	if (!find_section(elf, ".go.buildinfo", &section) &&
	    !find_section(elf, ".note.go.buildid", &section))
		return false;
	/* A system linker merges the table into the last of these, so search. */
	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		struct cursor bytes;

		if (!find_section(elf, homes[i], &section))
			continue;
		bytes = section_bytes(&section);
		for (u64 at = 0; at < cursor_left(&bytes); at += 8)
			if (go_table_parse(table, cursor_from(bytes, at)))
				return complete_from_module(table, elf,
							    section.header.sh_addr + at);
	}
	return false;
}

static const char *string_at(struct cursor strings, u64 offset)
{
	strings = cursor_from(strings, offset);
	return cursor_string(&strings);
}

/* Consumes a list of @count offsets. */
static u32 take_slot(struct cursor *entry, u32 count, u32 slot, u32 absent)
{
	struct cursor list = cursor_from(cursor_slice(entry, 4 * (u64)count), 4 * slot);
	u32 offset = cursor_u32(&list);

	return list.failed ? absent : offset;
}

bool go_table_function(const struct go_table *table, u64 index, struct go_function *function)
{
	struct cursor list = cursor_from(table->functions, 8 * index), entry, lists;
	u32 value_tables, data_items;

	function->start = table->text_start + cursor_u32(&list);
	entry = cursor_from(table->functions, cursor_u32(&list));
	function->end = table->text_start + cursor_u32(&list);

	cursor_u32(&entry); /* its start, again */
	function->name = string_at(table->names, cursor_u32(&entry));
	cursor_take(&entry, 8); /* the size of its arguments; where deferred calls return */
	function->frame_sizes = cursor_u32(&entry);
	function->files = cursor_u32(&entry);
	function->lines = cursor_u32(&entry);
	value_tables = cursor_u32(&entry);
	function->first_file = cursor_u32(&entry);
	cursor_take(&entry, (table->has_start_line ? 4 : 0) + 1); /* the 1: an id for the runtime */
	function->flags = cursor_u8(&entry);

	lists = cursor_from(entry, 1);
	data_items = cursor_u8(&lists);
	function->inlined_calls = take_slot(&lists, value_tables, INLINED_CALLS_SLOT, 0);
	function->inline_tree = take_slot(&lists, data_items, INLINE_TREE_SLOT, NO_INLINE_TREE);
	return !list.failed && !entry.failed && function->start < function->end;
}

const char *go_table_file(const struct go_table *table, const struct go_function *function,
			  s32 number)
{
	struct cursor slot =
		cursor_from(table->unit_files, 4 * ((u64)function->first_file + (u32)number));
	u32 offset = cursor_u32(&slot);

	return slot.failed ? "" : string_at(table->file_names, offset);
}

static bool starts_a_name(const struct go_table *table, u32 offset)
{
	return *string_at(table->names, offset) && (!offset || !table->names.at[offset - 1]);
}

/* struct inlinedCall of the runtime. Before Go 1.20 it also repeats what its site tells. */
bool go_table_inlined_call(const struct go_table *table, const struct go_function *function,
			   u32 number, struct go_inlined_call *call)
{
	u64 size = table->has_start_line ? 16 : 20, name_at = table->has_start_line ? 4 : 12;
	struct cursor entry =
		cursor_from(table->function_data, function->inline_tree + number * size + name_at);
	u32 name = cursor_u32(&entry);

	call->name = string_at(table->names, name);
	call->site = function->start + cursor_u32(&entry);
	return !entry.failed && starts_a_name(table, name) && call->site < function->end;
}

struct go_values go_values_of(const struct go_table *table, const struct go_function *function,
			      u32 which)
{
	return (struct go_values){
		.bytes = which ? cursor_from(table->values, which) : cursor_over(NULL, 0),
		.end = function->start,
		.value = -1,
	};
}

/* Pairs of varints: the change of the value, zigzag-coded, and the length of the stretch. */
bool go_values_next(struct go_values *values)
{
	u32 change = (u32)cursor_uleb(&values->bytes);

	if (!change && values->begun)
		return false;
	values->begun = true;
	values->value = (s32)((u32)values->value + (-(change & 1) ^ (change >> 1)));
	values->start = values->end;
	values->end += cursor_uleb(&values->bytes) * SHORTEST_INSTRUCTION;
	return !values->bytes.failed;
}

bool go_is_root(const struct go_function *function)
{
	/* It leaves a goroutine for good, and starts afresh on the scheduler's stack. */
	if (!strcmp(function->name, "runtime.mcall"))
		return true;
	return (function->flags & GO_TOP_FRAME) && strcmp(function->name, "runtime.sigtramp") != 0;
}
