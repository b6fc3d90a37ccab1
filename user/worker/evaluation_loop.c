#include "worker/evaluation_loop.h"

#include "base/io.h"
#include "decode/instruction.h"
#include "worker/cfi.h"
#include "worker/full_rule.h"

/* The loop's is some ten times this, and that of nearly any other function is less. */
#define SMALLEST_COLD_PART 1024

/* V8's take over 1 MiB. */
#define SMALLEST_BUILTINS (256 * KIB)

struct stretch {
	u64 start, end;
};

typedef VEC(struct stretch) stretches;

struct cold_search {
	struct elf_set *set;
	byte_vec body_rule;
	u64 start, size;
};

static void get_rule(struct elf_set *set, u64 address, byte_vec *rule)
{
	u64 offset;

	if (elf_set_offset(set, address, &offset))
		build_full_rule(set, offset, rule);
}

static void consider(void *context, const struct fde *fde)
{
	struct cold_search *search = context;
	AUTO_BYTES byte_vec rule = { 0 };

	if (fde->end - fde->start <= MAX(search->size, SMALLEST_COLD_PART))
		return;
	get_rule(search->set, fde->start, &rule);
	if (rule.len && rule.len == search->body_rule.len &&
	    !memcmp(rule.items, search->body_rule.items, rule.len)) {
		search->start = fde->start;
		search->size = fde->end - fde->start;
	}
}

/* In a stripped file it is the largest piece of code that begins within a frame like the loop's. */
static GElf_Sym find_cold_part(struct elf_set *set, const GElf_Sym *loop)
{
	struct cold_search search = { set };

	get_rule(set, loop->st_value + loop->st_size / 2, &search.body_rule);
	cfi_visit(set, consider, &search);
	vec_deinit(&search.body_rule);
	return (GElf_Sym){ .st_value = search.start, .st_size = search.size };
}

bool locate_loop(struct elf_set *set, const struct named_symbol *loop,
		 const struct named_symbol *cold, u64 state_address,
		 struct runtime_description *runtime)
{
	struct section section;
	bool is_stripped = !find_section(set->files[FILE_MAIN], ".symtab", &section);
	GElf_Sym parts[2] = { loop->symbol };

	if (!loop->symbol.st_size)
		return false;
	if (cold)
		parts[1] = is_stripped ? find_cold_part(set, &loop->symbol) : cold->symbol;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		u64 offset;

		if (!parts[i].st_size || !elf_set_offset(set, parts[i].st_value, &offset))
			continue;
		runtime->loop.parts[i].offset = offset;
		runtime->loop.parts[i].size = parts[i].st_size;
	}
	runtime->state =
		(s64)(state_address - loop->symbol.st_value + runtime->loop.parts[0].offset);
	return runtime->loop.parts[0].size;
}

static void take_size(void *context, const struct fde *fde)
{
	GElf_Sym *function = context;

	if (fde->start == function->st_value)
		function->st_size = fde->end - fde->start;
}

/* Its usual way comes first, and leaves it by a jump, or by a return just after the call. */
GElf_Sym find_last_callee(const struct elf_set *set, const GElf_Sym *caller)
{
	struct cursor code = elf_set_code(set, caller->st_value);
	struct instruction instruction = { .flow = FLOW_ONWARD };
	GElf_Sym callee = { 0 };

	for (u64 offset = 0; offset < caller->st_size && goes_onward(&instruction);
	     offset += instruction.size) {
		decode_instruction(&code, caller->st_value + offset, &instruction);
		if (instruction.flow == FLOW_CALL || instruction.flow == FLOW_JUMP)
			callee.st_value = instruction.target;
	}
	if (callee.st_value - caller->st_value >= caller->st_size)
		cfi_visit(set, take_size, &callee);
	return callee;
}

static void list_function(void *context, const struct fde *fde)
{
	vec_push((stretches *)context, { fde->start, fde->end });
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct stretch *)a)->start, ((const struct stretch *)b)->start);
}

/* Their symbols may be stripped. But they are by far the largest code without unwind rules. */
bool locate_builtins(struct elf_set *set, struct runtime_description *runtime)
{
	stretches functions = { 0 };
	struct stretch gap = { 0, 0 };
	u64 covered = 0, offset;

	cfi_visit(set, list_function, &functions);
	vec_sort(&functions, by_start);
	vec_for_each(function, &functions) {
		if (covered && function->start > covered &&
		    function->start - covered > gap.end - gap.start)
			gap = (struct stretch){ covered, function->start };
		covered = MAX(covered, function->end);
	}
	vec_deinit(&functions);
	if (gap.end - gap.start < SMALLEST_BUILTINS || !elf_set_offset(set, gap.start, &offset))
		return false;
	runtime->loop.parts[0].offset = offset;
	runtime->loop.parts[0].size = gap.end - gap.start;
	return true;
}
