/* Rules for the code that is no function, and has no CFI or none that fits. */
#include "instructions.h"
#include "worker/architecture.h"
#include "worker/arm64/frame_edges.h"

#define PLT_HEADER_SIZE 32
/* The most code that we take for an entry point, or for clone(). */
#define ENTRY_SIZE     64
#define CLONE_SIZE     128
#define FIBER_END_SIZE 16

#define CLEAR_FP     0xd280001d
#define COMPARE_X0_0 0xf100001f
/* mov x8, #number */
#define CHOOSE_SYSTEM_CALL(number) (0xd2800008 | (number) << 5)

static const u32 signal_trampoline[] = { CHOOSE_SYSTEM_CALL(139), SVC_0 };

/* Or what stands in its place, in a build without them. */
static bool is_landing_pad(u32 code)
{
	return code == CALL_LANDING_PAD || code == NOP;
}

/* glibc's rule is the parent's, though the child too begins there, on a stack that is empty. */
static void mend_clone(struct row_builder *builder, const struct fde *fde)
{
	static const u32 calls[][3] = { { CHOOSE_SYSTEM_CALL(220), SVC_0, COMPARE_X0_0 },
					{ CHOOSE_SYSTEM_CALL(435), SVC_0, COMPARE_X0_0 } };

	if (fde->end - fde->start > CLONE_SIZE || vec_last(&builder->rows).rule.words)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		u64 call = elf_set_find_code(builder->set, fde->start, fde->end, calls[i],
					     sizeof(calls[i]));

		if (call)
			row_builder_add(builder, call + INSTRUCTION_SIZE,
					(struct unwind_rule){ RULE_CLONE });
	}
}

/*
 * glibc's assembly begins with a landing pad, and only then says that there is no caller, or that
 * the PLT has pushed the return address.
 */
static void mend_landing_pad(struct row_builder *builder, const struct fde *fde)
{
	const struct span *span = &vec_last(&builder->spans);
	struct unwind_row *rows = builder->rows.items + span->first_row;
	struct cursor code;

	if (span->rows < 2 || rows[1].offset != span->offset + INSTRUCTION_SIZE ||
	    (rows[1].rule.kind != RULE_ENTRY && rows[1].rule.fp != FP_UNCHANGED) ||
	    rows[1].rule.kind == RULE_IN_REGISTER)
		return;
	code = elf_set_code(builder->set, fde->start);
	if (is_landing_pad(cursor_u32(&code)))
		rows[0].rule = rows[1].rule;
}

/*
 * A fiber of glibc's begins with the first address of __startcontext in its link register. Only
 * newer versions say that this has no caller. It begins: mov x0, x19; cbnz x0, setcontext
 */
static void mend_fiber_end(struct row_builder *builder, const struct fde *fde)
{
	const struct span *span = &vec_last(&builder->spans);
	bool is_entry = builder->rows.items[span->first_row].rule.kind == RULE_ENTRY;
	struct cursor code;
	u32 before, first;

	if (!is_entry && fde->end - fde->start > FIBER_END_SIZE)
		return;
	code = elf_set_code(builder->set, fde->start - INSTRUCTION_SIZE);
	before = cursor_u32(&code);
	first = cursor_u32(&code);
	first = is_landing_pad(first) ? cursor_u32(&code) : first;
	if (!is_direct_call(before) && !is_indirect_call(before) &&
	    (is_entry || (first == 0xaa1303e0 && (cursor_u32(&code) & 0xff00001f) == 0xb5000000)))
		row_builder_plant(builder, fde->start);
}

void add_fiber_ends(struct row_builder *builder __attribute__((unused)))
{
	/* mend_fiber_end() has come across them. */
}

void mend_fde_rows(struct row_builder *builder, const struct fde *fde,
		   u64 previous_end __attribute__((unused)))
{
	mend_landing_pad(builder, fde);
	mend_fiber_end(builder, fde);
	mend_clone(builder, fde);
	mend_frame_edges(builder, fde);
}

/* musl's _start has no FDE. A library's e_entry means nothing. */
static void add_entry_point(struct row_builder *builder)
{
	u64 entry = builder->set->header.e_entry, end = entry;
	struct cursor code = elf_set_code(builder->set, entry);
	u32 first = cursor_u32(&code);

	if ((is_landing_pad(first) ? cursor_u32(&code) : first) != CLEAR_FP)
		return;
	while (end - entry < ENTRY_SIZE && !code.failed && !is_jump(first)) {
		code = elf_set_code(builder->set, end);
		first = cursor_u32(&code);
		end += INSTRUCTION_SIZE;
	}
	row_builder_add_span(builder, entry, end, (struct unwind_rule){ RULE_ENTRY });
}

/* The vDSO has one, and so has musl. The byte before stands for the call that no one has made. */
bool add_signal_trampoline(struct row_builder *builder, u64 start, u64 end)
{
	start = elf_set_find_code(builder->set, start, end, signal_trampoline,
				  sizeof(signal_trampoline));
	if (!start)
		return false;
	row_builder_patch(builder, LAYER_CORRECTED, start - 1, start + sizeof(signal_trampoline),
			  rule_of_kind(RULE_SIGNAL));
	return true;
}

/* Of a PLT, only the header uses the stack, and that is left to be derived. */
static void add_linker_code(struct row_builder *builder)
{
	struct section section = { 0 };

	while (next_section(builder->set->files[FILE_MAIN], &section)) {
		u64 start = section.header.sh_addr, end = start + section.header.sh_size;
		bool has_header = !strcmp(section.name, ".plt") &&
				  !plt_stub_at(elf_set_code(builder->set, start), start).slot;

		if (is_plt_section(&section))
			row_builder_add_span(builder, start + (has_header ? PLT_HEADER_SIZE : 0),
					     end, rule_without_frame());
	}
}

void add_undescribed_code(struct row_builder *builder)
{
	add_entry_point(builder);
	add_linker_code(builder);
}
