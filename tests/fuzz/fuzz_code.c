/* Machine code without tables: its rules are derived, and its callers sought as if generated. */
#include "fuzz.h"

#include "../unit/made_elf.h"
#include "abi.h"
#include "tables/unwind_rows.h"
#include "unwind/recovery.h"
#include "worker/call_site.h"
#include "worker/unwind_table.h"

#define STACK	  0x100000
#define MOST_CODE 4096
/* Between the places from which to look ahead. */
#define STRIDE 257

static void check_table(const byte_vec *flat)
{
	unwind_rows rows = unwind_rows_of(flat);

	assert(rows.len && !rows.items[0].offset);
	for (size_t i = 1; i < rows.len; i++) {
		assert(rows.items[i - 1].offset < rows.items[i].offset);
		assert(!rule_needs_full(rows.items[i].rule, false));
		assert(!rule_is(rows.items[i].rule, RULE_PENDING));
	}
}

static bool find_call_site(const void *set, u64 return_address, struct call_site *site)
{
	AUTO_BYTES byte_vec flat = { 0 };

	build_call_site((struct elf_set *)set, return_address % MOST_CODE, &flat);
	call_site_of(&flat, site);
	return true;
}

/* The code also serves as the stack. */
static void seek_callers(struct elf_set *set, struct cursor code)
{
	CLEANUP(stack_copy_deinit) struct stack_copy memory = { 0 };
	size_t size = cursor_left(&code);

	stack_copy_add(&memory, MADE_ELF_START, code.at, size);
	stack_copy_add(&memory, STACK, code.at, size);
	for (u64 ip = MADE_ELF_START; ip < MADE_ELF_START + size; ip += STRIDE) {
		struct walk_state state = { 0 };

		register_set(&state.regs, REGISTER_IP, ip);
		register_set(&state.regs, REGISTER_SP, STACK + size / 2);
		register_set(&state.regs, REGISTER_FP, STACK + size / 2 + 64);
		if (step_by_looking_ahead(&state, &memory) ||
		    step_by_dispatcher(&state, &memory, find_call_site, set) == WALK_GOES_ON)
			assert(register_value(&state.regs, REGISTER_SP) >= STACK + size / 2);
	}
}

void fuzz_one(struct cursor input)
{
	struct cursor code = cursor_slice(&input, MIN(cursor_left(&input), MOST_CODE));
	AUTO_BYTES byte_vec file = { 0 }, table = { 0 };
	AUTO_CLOSE int fd = -1;
	int fds[REQUEST_FILES];
	struct elf_set set;

	made_elf_put(&file, &(struct made_section){ ".text", code.at, cursor_left(&code) }, 1);
	memset(fds, -1, sizeof(fds));
	fds[FILE_MAIN] = fd = file_in_memory(file.items, file.len);
	if (!succeeded(elf_set_init(&set, fds)))
		abort();
	build_thorough_table(&set, &(struct outlet){ &table });
	check_table(&table);
	seek_callers(&set, code);
	elf_set_deinit(&set);
}

void fuzz_write_seeds(struct seeds *seeds)
{
	vec_for_each(sample, &seeds->samples) {
		Elf *elf;
		struct section text;

		elf_version(EV_CURRENT);
		elf = elf_memory((char *)sample->items, sample->len);
		if (find_section(elf, ".text", &text))
			seeds_add(seeds, sample->items + text.header.sh_offset,
				  text.header.sh_size);
		elf_end(elf);
	}
}
