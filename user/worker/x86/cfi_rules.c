#include <dwarf.h>

#include "worker/architecture.h"

static const struct unwind_rule full_rule = { .kind = RULE_FULL };

u8 word_size_of(const GElf_Ehdr *header)
{
	if (header->e_machine == EM_386)
		return 4;
	return header->e_machine == EM_X86_64 && header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 0;
}

u64 register_of_column(u8 word_size, u64 column)
{
	static const u8 of_i386[] = { X86_AX, X86_CX, X86_DX, X86_BX, X86_SP,
				      X86_BP, X86_SI, X86_DI, X86_IP };

	if (word_size == 8)
		return column;
	return column < ARRAY_SIZE(of_i386) ? of_i386[column] : REGISTER_COUNT;
}

/* Takes one byte if it is @code. */
static bool accept_operation(struct cursor *expression, u8 code)
{
	return cursor_accept(expression, (char[]){ (char)code, '\0' });
}

/* sp + 8 + (((ip & 15) >= N) << 3), or the like for smaller words. */
static struct unwind_rule match_plt(u8 word_size, struct cursor expression)
{
	static const u8 of_x86_64[] = { DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and };
	static const u8 of_i386[] = { DW_OP_breg4, 4, DW_OP_breg8, 0, DW_OP_lit15, DW_OP_and };
	const u8 tail[] = { DW_OP_ge, DW_OP_lit2 + word_size / 8, DW_OP_shl, DW_OP_plus };
	const size_t head = sizeof(of_i386);
	const u8 *bytes = cursor_take(&expression, head + 1 + sizeof(tail));

	if (!bytes || cursor_left(&expression) ||
	    memcmp(bytes, word_size == 8 ? of_x86_64 : of_i386, head) != 0 ||
	    memcmp(bytes + head + 1, tail, sizeof(tail)) != 0)
		return full_rule;
	return (struct unwind_rule){ RULE_PLT, .words = (__s16)(bytes[head] - DW_OP_lit0) };
}

static bool fits(s64 bytes, u8 word_size, s64 lowest, s64 highest)
{
	int shift = __builtin_ctz(word_size);

	return !(bytes & (word_size - 1)) && bytes >> shift >= lowest && bytes >> shift <= highest;
}

/* *(base + offset) + addend: gcc's realigned frames, OpenSSL's, and switches of stacks. */
static struct unwind_rule indirect_rule(u8 word_size, u64 base, s64 offset, s64 addend)
{
	const s64 addends = 1 << INDIRECT_ADDEND_BITS, reach = (INT16_MAX + 1) / addends;

	if (base >= X86_IP || !fits(offset, word_size, -reach, reach - 1) ||
	    !fits(addend, word_size, 0, addends - 1))
		return full_rule;
	return (struct unwind_rule){ RULE_INDIRECT, base,
				     .words = (__s16)((offset * addends + addend) / word_size) };
}

static struct unwind_rule match_cfa_expression(u8 word_size, struct cursor expression)
{
	struct cursor rest = expression;
	u64 base = register_of_column(word_size, (u8)(cursor_u8(&rest) - DW_OP_breg0));
	s64 offset = cursor_sleb(&rest), addend = 0;

	if (!accept_operation(&rest, DW_OP_deref))
		return match_plt(word_size, expression);
	if (accept_operation(&rest, DW_OP_plus_uconst))
		addend = (s64)cursor_uleb(&rest);
	if (rest.failed || cursor_left(&rest))
		return full_rule;
	return indirect_rule(word_size, base, offset, addend);
}

static struct unwind_rule rule_of_cfa(u8 word_size, const struct cfi_frame *frame)
{
	s64 words = frame->cfa_offset >> __builtin_ctz(word_size);
	u64 base = frame->cfa_register;

	if (frame->has_cfa_expression)
		return match_cfa_expression(word_size, frame->cfa_expression);
	if (frame->is_cfa_indirect)
		return indirect_rule(word_size, base, frame->cfa_offset, frame->cfa_addend);
	if (base < X86_IP && fits(frame->cfa_offset, word_size, INT16_MIN, INT16_MAX))
		return (struct unwind_rule){ RULE_OFFSET, base, .words = (__s16)words };
	if ((base != X86_SP && base != X86_R11) ||
	    !fits(frame->cfa_offset, word_size, 0, MOST_LARGE_WORDS))
		return full_rule;
	return (struct unwind_rule){ base == X86_SP ? RULE_LARGE : RULE_PROBING, words >> 16,
				     .words = (__s16)words };
}

static u8 slot_of(u8 word_size, struct place place, enum save_slot deepest)
{
	if (place.kind == UNCHANGED)
		return SLOT_UNCHANGED;
	if (place.kind == AT_CFA && fits(-(s64)place.value, word_size, SLOT_FIRST, deepest))
		return (u8)(-place.value >> __builtin_ctz(word_size));
	return SLOT_UNKNOWN;
}

struct unwind_rule rule_of_cfi(const struct cie *cie, const struct cfi_frame *frame)
{
	struct unwind_rule rule;
	struct place ip, bp;

	if (!frame)
		return full_rule;
	ip = frame->places[X86_IP];
	bp = frame->places[X86_BP];
	if (ip.kind == UNDEFINED)
		return rule_of_kind(RULE_ENTRY);
	rule = rule_of_cfa(cie->word_size, frame);
	if (rule.kind == RULE_FULL || frame->places[X86_SP].kind != UNCHANGED)
		return full_rule;
	rule.bp_slot = bp.kind == AT_REGISTER && bp.value == X86_BP
			       ? SLOT_AT_BP
			       : slot_of(cie->word_size, bp, SLOT_DEEPEST);
	rule.bx_slot = slot_of(cie->word_size, frame->places[X86_BX], SLOT_DEEPEST_FOR_BX);
	/* Hand-written entries may leave the return address to the ABI. */
	if (ip.kind == UNCHANGED || (ip.kind == AT_CFA && ip.value == -cie->word_size))
		return rule;
	if (ip.kind == IN_REGISTER && (u64)ip.value < X86_IP && rule.kind == RULE_OFFSET &&
	    rule.base == X86_SP && !rule.words && !rule.bp_slot && !rule.bx_slot)
		return (struct unwind_rule){ RULE_POPPED, ip.value };
	return full_rule;
}
