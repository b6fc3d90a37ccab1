/* Rules from call frame information, from Go's tables, and for the code that has neither. */
#include "worker/unwind_table.h"

#include "abi.h"
#include "worker/architecture.h"
#include "worker/cfi_program.h"

struct compiler {
	struct row_builder builder;
	u64 previous_end; /* of the FDE before this one */
	bool is_go;
};

static void add_fde(void *context, const struct fde *fde)
{
	struct compiler *compiler = context;
	struct row_builder *builder = &compiler->builder;
	size_t rows = builder->rows.len;

	/* Go's own CFI knows nothing of its stack switches. It is the kind without augmentation. */
	if (compiler->is_go && !fde->cie->has_augmentation)
		return;
	add_fde_rows(builder, fde);
	if (builder->rows.len > rows)
		mend_fde_rows(builder, fde, compiler->previous_end);
	compiler->previous_end = fde->end;
}

static void add_go_functions(struct row_builder *builder, const struct go_table *table)
{
	struct go_function function;

	for (u64 i = 0; i < table->function_count; i++)
		if (go_table_function(table, i, &function))
			add_go_rows(builder, table, &function);
}

void build_unwind_table(struct elf_set *set, byte_vec *flat)
{
	struct compiler compiler = { .builder.set = set };
	struct go_table go;

	if (set->header.e_machine == ELF_MACHINE) {
		compiler.is_go = go_table_find(&go, set);
		if (compiler.is_go)
			add_go_functions(&compiler.builder, &go);
		cfi_visit(set, add_fde, &compiler);
		add_undescribed_code(&compiler.builder);
	}
	row_builder_put(&compiler.builder, flat);
	row_builder_deinit(&compiler.builder);
}
