/* Rules for the code that has no CFI. */
#include "worker/architecture.h"

#define ENDBR64	      "\xf3\x0f\x1e\xfa"
#define PUSH_R11      "\x41\x53"
#define SYSCALL	      "\x0f\x05"
#define SUB_8_FROM_SP "\x48\x83\xec\x08"

/* The most code that we take for an entry point, or for the end of clone(). */
#define ENTRY_SIZE	64
#define CLONE_TAIL_SIZE 32

/*
 * No one rule fits both sides of a clone(), so glibc describes neither: its FDE stops at the
 * system call, and the next one starts the new thread.
 */
void mend_fde_rows(struct row_builder *builder, const struct fde *fde, u64 previous_end)
{
	struct cursor code;

	if (vec_last(&builder->rows).rule.kind != RULE_ENTRY ||
	    fde->start - previous_end > CLONE_TAIL_SIZE)
		return;
	code = elf_set_code(builder->set, previous_end);
	if (cursor_accept(&code, SYSCALL))
		row_builder_add_span(builder, previous_end, fde->start,
				     (struct unwind_rule){ RULE_CLONE });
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
	row_builder_add_span(builder, entry, end, (struct unwind_rule){ RULE_ENTRY });
}

/* _init and _fini: sub $8, %rsp; ...; add $8, %rsp; ret */
static void add_crt_function(struct row_builder *builder, u64 start, u64 end)
{
	struct cursor code = elf_set_code(builder->set, start), body = code;

	cursor_accept(&body, ENDBR64);
	if (!cursor_accept(&body, SUB_8_FROM_SP) || !row_builder_begin(builder, start, end))
		return;
	row_builder_add(builder, start, rule_from_sp(1));
	row_builder_add(builder, start + (u64)(body.at - code.at), rule_from_sp(2));
	row_builder_add(builder, end - 1, rule_from_sp(1));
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
		row_builder_add(builder, start, rule_from_sp(1));
		row_builder_add(builder, start + 6, rule_from_sp(2));
		row_builder_add(builder, start + 12, rule_from_sp(3));
		row_builder_add(builder, start + 18, rule_from_sp(1));
		return;
	}
	/* The classic kind starts with push and jmp, and each of its stubs pushes an index. */
	if (!lazy || !cursor_accept(&code, "\xff\x35")) {
		row_builder_add(builder, start, rule_from_sp(1));
		return;
	}
	row_builder_add(builder, start, rule_from_sp(2));
	row_builder_add(builder, start + 6, rule_from_sp(3));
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

void add_undescribed_code(struct row_builder *builder)
{
	add_entry_point(builder);
	add_linker_code(builder);
}
