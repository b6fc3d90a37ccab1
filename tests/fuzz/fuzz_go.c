/*
 * A .gopclntab, which is put in an ELF file and gives it unwind rules, names, lines and inlined
 * calls. The same bytes are searched for the module.
 */
#include "../unit/made_elf.h"
#include "tables.h"
#include "worker/go_module.h"
#include "worker/go_table.h"

#define FUNCTION_SIZE 32
#define CODE_SIZE     (8 * FUNCTION_SIZE)

static void read_strings(struct go_table *table, const struct go_function *function,
			 struct cursor input)
{
	struct go_inlined_call call;

	assert(strlen(go_table_file(table, function, 0)) < cursor_left(&input));
	table->function_data = input;
	if (go_table_inlined_call(table, function, 1, &call))
		assert(strlen(call.name) < cursor_left(&input));
}

void fuzz_one(struct cursor input)
{
	static const u8 code[CODE_SIZE];
	const struct made_section sections[] = {
		{ ".text", code, sizeof(code) },
		{ ".go.buildinfo" },
		{ ".gopclntab", input.at, cursor_left(&input) },
		{ ".go.module", input.at, cursor_left(&input) },
	};
	AUTO_TABLES struct tables tables = { 0 };
	AUTO_BYTES byte_vec scene = { 0 };
	AUTO_BYTES byte_vec file = { 0 };
	struct go_function function;
	struct go_table table;

	/* Inside a mapped file, ASan would not see a read past the table's end. */
	if (go_table_parse(&table, input))
		for (u64 i = 0; i < table.function_count; i++)
			if (go_table_function(&table, i, &function))
				read_strings(&table, &function, input);

	made_elf_put(&file, sections, ARRAY_SIZE(sections));
	put_scene(&scene);
	make_unwind_tables(&tables, cursor_over_bytes(&file));
	read_unwind_tables(&tables, cursor_over_bytes(&scene));
	make_symbol_tables(&tables, cursor_over_bytes(&file));
	read_symbol_tables(&tables);
}

/* The smallest table that Go's linker makes is too large to mutate well, so here is one by hand. */
static const struct {
	char name[24];
	u32 flags;
} functions[] = {
	{ "outer" },
	{ "runtime.goexit", GO_TOP_FRAME },
	{ "runtime.systemstack", GO_WRITES_SP },
	{ "runtime.mcall" },
	{ "runtime.sigreturn" },
	{ "runtime.sigtramp", GO_TOP_FRAME },
};

/* Frame sizes at 1, files at 8, lines at 13, and at 20 inlined calls: none, the first, the second.
 */
static const u8 values[] = { 0, 2, 4, 48, 24, 47, 4, 0, 2, 16, 2, 16, 0, 22,
			     8, 2, 8, 5,  16, 0,  0, 8, 2, 8,  2, 16, 0 };

/* Two calls, one within the other: before Go 1.20, and since. */
#define NAME(index) ((index) * sizeof(*functions))
static const u32 inline_trees[2][10] = {
	{ 0xffff, 0, 10, NAME(1), 4, 0, 0, 11, NAME(2), 12 },
	{ 0, NAME(1), 4, 10, 0, NAME(2), 12, 11 },
};

static void put_u32(byte_vec *table, u32 value)
{
	vec_append(table, &value, sizeof(value));
}

static void put_functions(byte_vec *table, bool has_start_line)
{
	const u32 count = ARRAY_SIZE(functions), entry_size = has_start_line ? 72 : 68;

	for (u32 i = 0; i <= count; i++) {
		put_u32(table, i * FUNCTION_SIZE);
		put_u32(table, 8 * (count + 1) + i * entry_size);
	}
	for (u32 i = 0; i < count; i++) {
		const u32 entry[] = { i * FUNCTION_SIZE, NAME(i), 0, 0, 1, 8, 13, 3, 0 };
		/* Three more tables of values, and four offsets in the function data. */
		const u32 lists[] = { 0, 0, 20, ~0U, ~0U, ~0U, i % 2 ? ~0U : 0 };

		vec_append(table, entry, sizeof(entry));
		if (has_start_line)
			put_u32(table, 10);
		put_u32(table, functions[i].flags << 8 | 4 << 24);
		vec_append(table, lists, sizeof(lists));
	}
}

/* Returns where the part starts. */
static u64 put_part(byte_vec *table, const void *bytes, size_t size)
{
	vec_append(table, bytes, size);
	return table->len - size;
}

void fuzz_write_seeds(struct seeds *seeds)
{
	static const char file_names[] = "a.go\0b.go";
	static const u32 unit_files[] = { 0, 5 };
	static const struct go_module module = {
		.table = MADE_ELF_START + CODE_SIZE,
		.code_start = MADE_ELF_START,
		.code_end = MADE_ELF_START + ARRAY_SIZE(functions) * FUNCTION_SIZE,
		.text_start = MADE_ELF_START,
		.further = { MADE_ELF_START,
			     MADE_ELF_START + CODE_SIZE + 9 * sizeof(u64) + sizeof(module) },
	};

	for (u64 is_1_20 = 0; is_1_20 <= 1; is_1_20++) {
		u64 header[9] = { 0x08010000fffffff0 + is_1_20, ARRAY_SIZE(functions), 2 };
		AUTO_BYTES byte_vec table = { 0 };

		put_part(&table, header, sizeof(header));
		put_part(&table, &module, sizeof(module));
		put_part(&table, inline_trees[is_1_20], sizeof(*inline_trees));
		if (!is_1_20)
			header[3] = module.text_start;
		header[4] = put_part(&table, functions, sizeof(functions));
		header[5] = put_part(&table, unit_files, sizeof(unit_files));
		header[6] = put_part(&table, file_names, sizeof(file_names));
		header[7] = put_part(&table, values, sizeof(values));
		header[8] = table.len;
		put_functions(&table, is_1_20);
		memcpy(table.items, header, sizeof(header));
		seeds_add(seeds, table.items, table.len);
	}
}
