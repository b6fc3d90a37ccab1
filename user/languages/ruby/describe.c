#include <pthread.h>

#include "script/ruby.h"
#include "worker/evaluation_loop.h"
#include "worker/runtime.h"

enum ruby_symbol {
	EVALUATE,
	VERSION_TEXT,
	/* These may have been stripped: */
	LOOP,
	COLD_LOOP,
	SYMBOL_TABLE,
	RUBY_SYMBOLS,
};

/* The table of symbols begins with the last id that is built in. */
#define FEWEST_IDS	   224
#define MOST_IDS	   255
#define SYMBOL_TABLE_ARRAY 16

static const struct known_layout versions[] = {
	{ 3, 1, &(const struct ruby_layout){ 144, 64, 120, 12 } },
	{ 3, 2,
	  &(const struct ruby_layout){ 152, 64, 112, 12,
				       .shapes = 296 + 2 * sizeof(pthread_mutex_t) } },
	{ 3, 3, &(const struct ruby_layout){ 152, 56, 112, 12, 152, 128 } },
	{ 3, 4, &(const struct ruby_layout){ 144, 56, 112, 13, 152, 128 } },
	{ 4, 0, &(const struct ruby_layout){ 176, 56, 112, 13, 152, 136 } },
};

/* In a stripped file, by what it starts with. A walk believes only an array of arrays of strings.
 */
static u64 find_symbol_table(const struct elf_set *set)
{
	struct section section;
	struct cursor data;

	if (!find_section(set->files[FILE_MAIN], ".data", &section))
		return 0;
	data = section_bytes(&section);
	for (u64 address = section.header.sh_addr; cursor_left(&data) >= 8; address += 8) {
		u64 last_id = cursor_u64(&data);
		struct cursor rest = data;

		if (last_id >= FEWEST_IDS && last_id <= MOST_IDS && !cursor_u64(&rest) &&
		    !cursor_u64(&rest))
			return address;
	}
	return 0;
}

bool describe_ruby(struct elf_set *set, struct runtime_description *runtime)
{
	struct named_symbol symbols[RUBY_SYMBOLS] = {
		[EVALUATE] = { "rb_iseq_eval" },
		[VERSION_TEXT] = { "ruby_version" },
		[LOOP] = { "rb_vm_exec" },
		[COLD_LOOP] = { "rb_vm_exec.cold" },
		[SYMBOL_TABLE] = { "ruby_global_symbols" },
	};
	u64 table;

	find_named_symbols(set, symbols[EVALUATE].name, symbols, RUBY_SYMBOLS);
	if (!is_defined(&symbols[EVALUATE]) || !is_defined(&symbols[VERSION_TEXT]))
		return false;
	if (!is_defined(&symbols[LOOP]))
		symbols[LOOP].symbol = find_last_callee(set, &symbols[EVALUATE].symbol);
	table = symbols[SYMBOL_TABLE].symbol.st_value ?: find_symbol_table(set);
	runtime->language = LANGUAGE_RUBY;
	runtime->jit = JIT_SAVES_REGISTERS;
	take_version(initial_value(set, &symbols[VERSION_TEXT]), runtime);
	runtime->refusal =
		take_layout(runtime, versions, ARRAY_SIZE(versions), sizeof(struct ruby_layout));
	((struct ruby_layout *)runtime->layout)->has_symbols = table != 0;
	if (!locate_loop(set, &symbols[LOOP], &symbols[COLD_LOOP], table + SYMBOL_TABLE_ARRAY,
			 runtime) ||
	    !is_of_this_machine(set))
		runtime->refusal = runtime->refusal ?: RUNTIME_ODD_BUILD;
	return true;
}
