/* Rules from call frame information, from Go's tables, and for the code that has neither. */
#include "worker/unwind_table.h"

#include "base/prefix.h"
#include "worker/go_table.h"
#include "worker/x86/cfi_rules.h"

#define ENDBR64	      "\xf3\x0f\x1e\xfa"
#define PUSH_R11      "\x41\x53"
#define SYSCALL	      "\x0f\x05"
#define SUB_8_FROM_SP "\x48\x83\xec\x08"

/* The most code that we take for an entry point, or for the end of clone(). */
#define ENTRY_SIZE	64
#define CLONE_TAIL_SIZE 32

struct compiler {
	struct row_builder builder;
	u64 previous_end; /* of the FDE before this one */
	bool is_go;
};

static struct unwind_rule from_sp(s32 words)
{
	return (struct unwind_rule){ RULE_OFFSET, X86_SP, .words = (__s16)words };
}

static void add_span(struct row_builder *builder, u64 start, u64 end, enum rule_kind kind)
{
	if (row_builder_begin(builder, start, end))
		row_builder_add(builder, start, (struct unwind_rule){ kind });
}

/*
 * No one rule fits both sides of a clone(), so glibc describes neither: its FDE stops at the
 * system call, and the next one starts the new thread.
 */
static void add_clone_tail(struct row_builder *builder, u64 start, u64 end)
{
	struct cursor code;

	if (end - start > CLONE_TAIL_SIZE)
		return;
	code = elf_set_code(builder->set, start);
	if (cursor_accept(&code, SYSCALL))
		add_span(builder, start, end, RULE_CLONE);
}

static void add_fde(void *context, const struct fde *fde)
{
	struct compiler *compiler = context;
	struct row_builder *builder = &compiler->builder;
	size_t rows = builder->rows.len;

	/* Go's own CFI knows nothing of its stack switches. It is the kind without augmentation. */
	if (compiler->is_go && !fde->cie->has_augmentation)
		return;
	add_fde_rows(builder, fde);
	if (builder->rows.len > rows && vec_last(&builder->rows).rule.kind == RULE_ENTRY)
		add_clone_tail(builder, compiler->previous_end, fde->start);
	compiler->previous_end = fde->end;
}

static bool is_go_root(const struct go_function *function)
{
	/* These two leave a goroutine for good, and start afresh on the scheduler's stack. */
	if (!strcmp(function->name, "runtime.mcall") ||
	    !strcmp(function->name, "runtime.morestack"))
		return true;
	return (function->flags & GO_TOP_FRAME) && strcmp(function->name, "runtime.sigtramp") != 0;
}

static void add_go_frame_sizes(struct row_builder *builder, const struct go_table *table,
			       const struct go_function *function)
{
	struct go_values sizes = go_values_of(table, function, function->frame_sizes);

	if (!row_builder_begin(builder, function->start, function->end))
		return;
	while (go_values_next(&sizes)) {
		struct unwind_rule rule = { RULE_NONE };

		if (sizes.value >= 0 && sizes.value % 8 == 0 && sizes.value / 8 < INT16_MAX) {
			rule = from_sp(sizes.value / 8 + 1);
			rule.bp_slot = sizes.value ? 1 : SLOT_UNCHANGED;
			rule.bx_slot = SLOT_UNKNOWN;
		}
		row_builder_add(builder, sizes.start, rule);
	}
}

static void add_go_functions(struct row_builder *builder, const struct go_table *table)
{
	struct go_function function;

	for (u64 i = 0; i < table->function_count; i++) {
		if (!go_table_function(table, i, &function))
			continue;
		/* Leave the last byte, which is padding, to a trampoline that may follow. */
		function.end -= function.end - function.start > 1;
		if (starts_with(function.name, "runtime.sigreturn"))
			add_span(builder, function.start - 1, function.end, RULE_SIGNAL);
		else if (is_go_root(&function))
			add_span(builder, function.start, function.end, RULE_ENTRY);
		else if (function.flags & GO_WRITES_SP)
			add_span(builder, function.start, function.end, RULE_OTHER_STACK);
		else
			add_go_frame_sizes(builder, table, &function);
	}
}

/* The dynamic linker's _start has no FDE, nor has musl's. A library's e_entry means nothing. */
static void add_entry_point(struct row_builder *builder)
{
	u64 entry = builder->set->header.e_entry, end = entry;
	struct cursor code = elf_set_code(builder->set, entry);

	cursor_accept(&code, ENDBR64);
	if (!cursor_accept(&code, "\x31\xed") /* xor %ebp, %ebp */ &&
	    !cursor_accept(&code, "\x48\x31\xed") /* xor %rbp, %rbp */ &&
	    !cursor_accept(&code, "\x48\x89\xe7") /* mov %rsp, %rdi */)
		return;
	while (end - entry < ENTRY_SIZE && !row_builder_covers(builder, end))
		end++;
	add_span(builder, entry, end, RULE_ENTRY);
}

/* _init and _fini: sub $8, %rsp; ...; add $8, %rsp; ret */
static void add_crt_function(struct row_builder *builder, u64 start, u64 end)
{
	struct cursor code = elf_set_code(builder->set, start), body = code;

	cursor_accept(&body, ENDBR64);
	if (!cursor_accept(&body, SUB_8_FROM_SP) || !row_builder_begin(builder, start, end))
		return;
	row_builder_add(builder, start, from_sp(1));
	row_builder_add(builder, start + (u64)(body.at - code.at), from_sp(2));
	row_builder_add(builder, end - 1, from_sp(1));
}

/* lld and mold give their stubs no FDE. */
static void add_plt(struct row_builder *builder, u64 start, u64 end, bool lazy)
{
	struct cursor code = elf_set_code(builder->set, start);
	struct cursor stub = cursor_from(code, 16);

	if (!row_builder_begin(builder, start, end))
		return;
	/* mold's stubs pass their index in r11. The header pushes that, and then one more word. */
	if (lazy && cursor_accept(&code, ENDBR64 PUSH_R11)) {
		row_builder_add(builder, start, from_sp(1));
		row_builder_add(builder, start + 6, from_sp(2));
		row_builder_add(builder, start + 12, from_sp(3));
		row_builder_add(builder, start + 18, from_sp(1));
		return;
	}
	/* The classic kind starts with push and jmp, and each of its stubs pushes an index. */
	if (!lazy || !cursor_accept(&code, "\xff\x35")) {
		row_builder_add(builder, start, from_sp(1));
		return;
	}
	row_builder_add(builder, start, from_sp(2));
	row_builder_add(builder, start + 6, from_sp(3));
	row_builder_add(
		builder, start + 16,
		(struct unwind_rule){ RULE_PLT, .words = cursor_accept(&stub, ENDBR64) ? 9 : 11 });
}

static void add_linker_code(struct row_builder *builder)
{
	struct section section = { 0 };

	while (next_section(builder->set->files[FILE_MAIN], &section)) {
		u64 start = section.header.sh_addr, end = start + section.header.sh_size;
		bool is_plt = is_plt_section(&section);
		bool is_crt = !strcmp(section.name, ".init") || !strcmp(section.name, ".fini");

		if ((!is_plt && !is_crt) || row_builder_covers(builder, start))
			continue;
		if (is_plt)
			add_plt(builder, start, end, !strcmp(section.name, ".plt"));
		else
			add_crt_function(builder, start, end);
	}
}

void build_unwind_table(struct elf_set *set, byte_vec *flat)
{
	struct compiler compiler = { .builder.set = set };
	struct go_table go;

	if (set->header.e_machine == EM_X86_64) {
		compiler.is_go = go_table_find(&go, set);
		if (compiler.is_go)
			add_go_functions(&compiler.builder, &go);
		cfi_visit(set, add_fde, &compiler);
		add_entry_point(&compiler.builder);
		add_linker_code(&compiler.builder);
	}
	row_builder_put(&compiler.builder, flat);
	row_builder_deinit(&compiler.builder);
}
