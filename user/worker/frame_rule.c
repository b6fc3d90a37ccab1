#include "worker/frame_rule.h"

#include "worker/architecture.h"

bool is_probing(const struct frame *frame)
{
	struct value limit = frame->registers[REGISTER_PROBE_LIMIT];
	struct value sp = frame->registers[REGISTER_SP];
	s64 rest = (s64)sp.number - limit.number;

	return limit.kind == VALUE_STACK && sp.kind == VALUE_STACK && rest > 0 &&
	       rest % SMALLEST_PAGE == 0;
}

bool has_frame_pointer(const struct frame *frame)
{
	struct value fp = frame->registers[REGISTER_FP];

	return fp.kind && same_value(fp, frame->saves[SAVED_FP].address);
}

static bool count_from(struct cfi_frame *cfi, const struct frame *frame, u8 reg)
{
	cfi->cfa_register = reg;
	cfi->cfa_offset = -(s64)frame->registers[reg].number;
	return frame->registers[reg].kind == VALUE_STACK;
}

static bool count_from_saved_sp(struct cfi_frame *cfi, const struct frame *frame, u8 reg)
{
	const struct save *save = &frame->saves[SAVED_SP];

	cfi->is_cfa_indirect = save->address.kind && frame->registers[reg].kind == VALUE_REALIGNED;
	cfi->cfa_register = reg;
	cfi->cfa_offset = (s64)save->address.number - frame->registers[reg].number;
	cfi->cfa_addend = -(s64)save->content.number;
	return cfi->is_cfa_indirect;
}

/* Paths that meet must choose alike, so a base that lasts goes before one that may differ. */
static bool find_cfa(struct cfi_frame *cfi, const struct frame *frame)
{
	if ((has_frame_pointer(frame) && (count_from(cfi, frame, REGISTER_FP) ||
					  count_from_saved_sp(cfi, frame, REGISTER_FP))) ||
	    (is_probing(frame) && count_from(cfi, frame, REGISTER_PROBE_LIMIT)) ||
	    count_from(cfi, frame, REGISTER_SP) || count_from(cfi, frame, REGISTER_FP) ||
	    count_from(cfi, frame, REGISTER_OTHER_BASE) ||
	    count_from_saved_sp(cfi, frame, REGISTER_SP))
		return true;
	for (int reg = 0; reg < REGISTER_COUNT; reg++)
		if (count_from(cfi, frame, reg))
			return true;
	return false;
}

static struct place place_of(const struct frame *frame, enum saved role)
{
	struct value address = frame->saves[role].address;
	u8 own = saved_registers[role];

	if (address.kind == VALUE_STACK)
		return (struct place){ AT_CFA, address.number };
	/* Once it is saved, it may be changed on one path and not on another. */
	if (holds_callers(frame, own, own) && (!address.kind || role == SAVED_RETURN))
		return (struct place){ UNCHANGED };
	if (address.kind && same_value(address, frame->registers[REGISTER_FP]))
		return (struct place){ AT_REGISTER, REGISTER_FP };
	for (int reg = 0; role == SAVED_RETURN && reg < REGISTER_COUNT; reg++)
		if (holds_callers(frame, reg, own))
			return (struct place){ IN_REGISTER, reg };
	return (struct place){ ELSEWHERE };
}

struct unwind_rule rule_of_frame(const struct frame *frame)
{
	static const struct cie cie = { .return_register = REGISTER_RETURN, .word_size = 8 };
	struct cfi_frame cfi = { 0 };
	struct unwind_rule rule;

	if (!find_cfa(&cfi, frame))
		return NO_RULE;
	cfi.places[REGISTER_IP] = place_of(frame, SAVED_RETURN);
	cfi.places[REGISTER_FP] = place_of(frame, SAVED_FP);
	cfi.places[REGISTER_OTHER_BASE] = place_of(frame, SAVED_OTHER_BASE);
	rule = rule_of_cfi(&cie, &cfi);
	return rule_needs_full(rule, false) ? NO_RULE : as_derived(rule);
}
