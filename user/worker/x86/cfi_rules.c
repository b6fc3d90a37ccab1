#include <dwarf.h>

#include "worker/architecture.h"

static const struct unwind_rule full_rule = { .kind = RULE_FULL };

/* Takes one byte if it is @code. */
static bool accept_operation(struct cursor *expression, u8 code)
{
	return cursor_accept(expression, (char[]){ (char)code, '\0' });
}

/* sp + 8 + (((ip & 15) >= N) << 3) */
static struct unwind_rule match_plt(struct cursor expression)
{
	static const u8 head[] = { DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and };
	static const u8 tail[] = { DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus };
	const u8 *bytes = cursor_take(&expression, sizeof(head) + 1 + sizeof(tail));

	if (!bytes || cursor_left(&expression) || memcmp(bytes, head, sizeof(head)) != 0 ||
	    memcmp(bytes + sizeof(head) + 1, tail, sizeof(tail)) != 0)
		return full_rule;
	return (struct unwind_rule){ RULE_PLT, .words = (__s16)(bytes[sizeof(head)] - DW_OP_lit0) };
}

/* *(register + offset) + addend: gcc's realigned frames, and those of OpenSSL's assembly. */
static struct unwind_rule match_cfa_expression(struct cursor expression)
{
	const s64 addends = 1 << INDIRECT_ADDEND_BITS, reach = (INT16_MAX + 1) / addends;
	struct cursor rest = expression;
	u8 base = cursor_u8(&rest) - DW_OP_breg0;
	s64 offset = cursor_sleb(&rest), addend = 0;

	if (base >= X86_IP || !accept_operation(&rest, DW_OP_deref))
		return match_plt(expression);
	if (accept_operation(&rest, DW_OP_plus_uconst))
		addend = (s64)cursor_uleb(&rest);
	if (rest.failed || cursor_left(&rest) || !is_words(offset, -reach, reach - 1) ||
	    !is_words(addend, 0, addends - 1))
		return full_rule;
	return (struct unwind_rule){ RULE_INDIRECT, base,
				     .words = (__s16)(offset / 8 * addends + addend / 8) };
}

static u8 slot_of(struct place place)
{
	if (place.kind == UNCHANGED)
		return SLOT_UNCHANGED;
	if (place.kind == AT_CFA && is_words(place.value, -(SLOT_DEEPEST + 1), -2))
		return (u8)(-place.value / 8 - 1);
	return place.kind == AT_REGISTER && place.value == X86_BP ? SLOT_AT_BP : SLOT_UNKNOWN;
}

struct unwind_rule rule_of_cfi(const struct cie *cie, const struct cfi_frame *frame)
{
	struct unwind_rule rule = NO_RULE;
	struct place ip;

	if (!frame)
		return full_rule;
	ip = frame->places[X86_IP];
	if (cie->is_signal_frame)
		return (struct unwind_rule){ RULE_SIGNAL };
	if (ip.kind == UNDEFINED)
		return (struct unwind_rule){ RULE_ENTRY };
	if (frame->has_cfa_expression)
		rule = match_cfa_expression(frame->cfa_expression);
	if (rule.kind == RULE_FULL || frame->places[X86_SP].kind != UNCHANGED)
		return full_rule;
	if (rule.kind == RULE_NONE) {
		if (frame->cfa_register >= X86_IP ||
		    !is_words(frame->cfa_offset, INT16_MIN, INT16_MAX))
			return full_rule;
		rule = (struct unwind_rule){ RULE_OFFSET, frame->cfa_register,
					     .words = (__s16)(frame->cfa_offset / 8) };
	}
	rule.bp_slot = slot_of(frame->places[X86_BP]);
	rule.bx_slot = slot_of(frame->places[X86_BX]);
	/* Hand-written entries may leave the return address to the ABI. */
	if (ip.kind == UNCHANGED || (ip.kind == AT_CFA && ip.value == -8))
		return rule;
	if (ip.kind == IN_REGISTER && (u64)ip.value < X86_IP && rule.kind == RULE_OFFSET &&
	    rule.base == X86_SP && !rule.words && !rule.bp_slot && !rule.bx_slot)
		return (struct unwind_rule){ RULE_POPPED, ip.value };
	return full_rule;
}
