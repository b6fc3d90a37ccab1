/* Rules for the code that is no function, and has no CFI or none that fits. */
#include "decode/instruction.h"
#include "worker/architecture.h"

#define ENDBR64	 "\xf3\x0f\x1e\xfa"
#define PUSH_R11 "\x41\x53"
#define INT_80	 "\xcd\x80"
#define SYSCALL	 "\x0f\x05"

/* The most code that we take for an entry point, or for the end of clone(). */
#define ENTRY_SIZE	128
#define CLONE_TAIL_SIZE 32
/* The system call, a test and a short jump. */
#define UP_TO_BRANCH 6

/*
 * No one rule fits both sides of a clone(), so glibc describes neither: its FDE stops at the
 * system call, and the next one starts the new thread.
 */
void mend_fde_rows(struct row_builder *builder, const struct fde *fde, u64 previous_end)
{
	const u32 first_row = vec_last(&builder->spans).first_row;
	struct unwind_rule parent;
	struct cursor code;

	if (vec_last(&builder->rows).rule.kind != RULE_ENTRY || !first_row ||
	    fde->start - previous_end > CLONE_TAIL_SIZE)
		return;
	parent = builder->rows.items[first_row - 1].rule;
	code = elf_set_code(builder->set, previous_end);
	if (parent.kind != RULE_OFFSET ||
	    !(cursor_accept(&code, SYSCALL) || cursor_accept(&code, INT_80)))
		return;
	/* The 32-bit one has registers to pop, so its rule holds only up to the branch. */
	parent.kind = RULE_CLONE;
	row_builder_add_span(builder, previous_end,
			     parent.words == 1 ? fde->start : previous_end + UP_TO_BRANCH, parent);
}

/*
 * The byte before stands for the call that no one has made. While the kernel is at work ip is at
 * the byte after, which counts too unless a function begins there.
 */
bool add_signal_trampoline(struct row_builder *builder, u64 start, u64 end)
{
	/* mov $15, %rax or %eax; syscall */
	static const char ending[] = "\x0f\0\0\0" SYSCALL;
	u64 number = elf_set_find_code(builder->set, start, end, ending, sizeof(ending) - 1), first;
	struct cursor wide = elf_set_code(builder->set, number - 3);
	struct cursor narrow = elf_set_code(builder->set, number - 1);
	struct cursor after = elf_set_code(builder->set, number + sizeof(ending) - 1);
	struct instruction next;

	if (!number || builder->set->header.e_machine != EM_X86_64)
		return false;
	if (cursor_accept(&wide, "\x48\xc7\xc0"))
		first = number - 3;
	else if (cursor_accept(&narrow, "\xb8"))
		first = number - 1;
	else
		return false;
	end = number + sizeof(ending) - 1;
	decode_instruction(&after, end, &next);
	row_builder_patch(builder, LAYER_CORRECTED, first - 1, end + next.is_padding,
			  rule_of_kind(RULE_SIGNAL));
	return true;
}

/* glibc's __start_context, whose CFI is that of a function which was called. */
void add_fiber_ends(struct row_builder *builder)
{
	/* mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi */
	static const char code[] = "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff";
	struct elf_set *set = builder->set;
	const struct segment *text = set->segments.items;
	u64 start = elf_set_find_code(set, text->address, text->address + text->size, code,
				      strlen(code));
	struct cursor before = elf_set_code(set, start - strlen(ENDBR64));

	if (start)
		row_builder_plant(builder, cursor_accept(&before, ENDBR64) ? start - strlen(ENDBR64)
									   : start);
}

/* The dynamic linker's _start has no FDE, nor has musl's. A library's e_entry means nothing. */
static void add_entry_point(struct row_builder *builder)
{
	u64 entry = builder->set->header.e_entry, end = entry, limit = entry + ENTRY_SIZE;
	struct instruction instruction = { .flow = FLOW_ONWARD };
	struct cursor code = elf_set_code(builder->set, entry);

	cursor_accept(&code, ENDBR64);
	if (!cursor_accept(&code, "\x31\xed") /* xor %ebp, %ebp */ &&
	    !cursor_accept(&code, "\x48\x31\xed") /* xor %rbp, %rbp */ &&
	    !cursor_accept(&code, "\x48\x89\xe7") /* mov %rsp, %rdi */ &&
	    !cursor_accept(&code, "\x89\xe0") /* mov %esp, %eax */)
		return;
	code = elf_set_code(builder->set, entry);
	while (end < limit && goes_onward(&instruction) && !row_builder_covers(builder, end)) {
		decode_instruction(&code, end, &instruction);
		end += instruction.size;
		/* What it calls may follow at once. */
		if (instruction.flow == FLOW_CALL && instruction.target >= end)
			limit = MIN(limit, instruction.target);
	}
	row_builder_add_span(builder, entry, end, rule_of_kind(RULE_ENTRY));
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
		u64 start = section.header.sh_addr;

		if (is_plt_section(&section) && !row_builder_covers(builder, start))
			add_plt(builder, start, start + section.header.sh_size,
				!strcmp(section.name, ".plt"));
	}
}

void add_undescribed_code(struct row_builder *builder)
{
	add_entry_point(builder);
	if (word_size_of(&builder->set->header) == 8)
		add_linker_code(builder);
}
