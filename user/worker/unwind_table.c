/* Rules from call frame information, from Go's tables, and for the code that has neither. */
#include "worker/unwind_table.h"

#include "abi.h"
#include "worker/architecture.h"
#include "worker/cfi_program.h"
#include "worker/derive.h"
#include "worker/runtime.h"

/* The parts that compilers split off from a function are nearly all smaller. */
#define LEAST_BLANKET (8 * KIB)

struct compiler {
	struct row_builder builder;
	u64 previous_end; /* of the FDE before this one */
	bool is_go, has_c_library;
};

/* The parts that BOLT splits off may be large, but lie in sections that have nothing else. */
static bool is_split_off(const struct elf_set *set, u64 offset)
{
	static const char *const names[] = { ".text.warm", ".text.cold" };
	struct section section;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (find_section(set->files[FILE_MAIN], names[i], &section) &&
		    offset - section.header.sh_offset < section.header.sh_size)
			return true;
	return false;
}

/*
 * An interpreter in assembly may describe all of itself with the one rule of its main frame, as
 * LuaJIT does. That is wrong in its subroutines.
 */
static bool is_blanket(const struct row_builder *builder)
{
	const struct span *span = &vec_last(&builder->spans);

	return span->end - span->offset >= LEAST_BLANKET &&
	       vec_last(&builder->rows).offset == span->offset &&
	       !same_rule(vec_last(&builder->rows).rule, rule_without_frame()) &&
	       !is_split_off(builder->set, span->offset);
}

static void add_fde(void *context, const struct fde *fde)
{
	struct compiler *compiler = context;
	struct row_builder *builder = &compiler->builder;
	size_t rows = builder->rows.len;

	elf_set_note_reading(builder->set, fde->size);
	/* Go's own CFI knows nothing of its stack switches. It is the kind without augmentation. */
	if (compiler->is_go && !fde->cie->has_augmentation)
		return;
	/* The mark alone says only that a frame is not like others, as where stacks are switched.
	 */
	if (fde->cie->is_signal_frame && add_signal_trampoline(builder, fde->start, fde->end)) {
		compiler->has_c_library = true;
		return;
	}
	add_fde_rows(builder, fde);
	if (builder->rows.len > rows) {
		vec_last(&builder->spans).is_doubted |= is_blanket(builder);
		mend_fde_rows(builder, fde, compiler->previous_end);
	}
	compiler->previous_end = fde->end;
}

static void add_go_functions(struct row_builder *builder, const struct go_table *table)
{
	struct go_function function;

	for (u64 i = 0; i < table->function_count; i++)
		if (go_table_function(table, i, &function))
			add_go_rows(builder, table, &function);
}

/* V8's builtins keep frame pointers, and its own walker knows those that are odd. */
static void exempt_builtins(struct row_builder *builder)
{
	const struct elf_set *set = builder->set;
	struct runtime_description v8 = { 0 };
	u64 start;

	if (describe_javascript(builder->set, &v8) &&
	    offset_to_address(set->segments.items, set->segments.len, v8.loop.parts[0].offset,
			      &start))
		row_builder_add_span(builder, start, start + v8.loop.parts[0].size, NO_RULE);
}

static void build_table(struct elf_set *set, bool is_thorough, struct outlet *outlet)
{
	struct compiler compiler = { .builder.set = set };
	bool is_native = set->header.e_machine == ELF_MACHINE;
	struct go_table go;

	compiler.is_go = is_native && go_table_find(&go, set);
	if (compiler.is_go)
		add_go_functions(&compiler.builder, &go);
	cfi_visit(set, add_fde, &compiler);
	if (is_thorough)
		cfi_visit_debug_file(set, add_fde, &compiler);
	if (compiler.has_c_library)
		add_fiber_ends(&compiler.builder);
	if (word_size_of(&set->header))
		add_undescribed_code(&compiler.builder);
	if (is_native && is_thorough)
		exempt_builtins(&compiler.builder);
	if (is_native)
		derive_rules(&compiler.builder, is_thorough);
	elf_set_drop_pages(set);
	row_builder_put(&compiler.builder, outlet);
	row_builder_deinit(&compiler.builder);
}

void build_unwind_table(struct elf_set *set, struct outlet *outlet)
{
	build_table(set, false, outlet);
}

void build_thorough_table(struct elf_set *set, struct outlet *outlet)
{
	build_table(set, true, outlet);
}
