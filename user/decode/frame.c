#include "decode/frame.h"

#define STACK_ALIGNMENT 16

const u8 saved_registers[SAVED_SP] = { REGISTER_RETURN, REGISTER_FP, REGISTER_OTHER_BASE };

static const struct value unknown = { VALUE_UNKNOWN };
static const struct value sp_at_entry = { VALUE_STACK, -PUSHED_BY_CALL };

void frame_init(struct frame *frame)
{
	*frame = (struct frame){ .registers[REGISTER_SP] = sp_at_entry };
	for (int i = 0; i < SAVED_SP; i++)
		frame->registers[saved_registers[i]] =
			(struct value){ VALUE_CALLERS, saved_registers[i] };
	if (HAS_LINK_REGISTER)
		return;
	frame->saves[SAVED_RETURN] =
		(struct save){ sp_at_entry, frame->registers[REGISTER_RETURN] };
	frame->registers[REGISTER_RETURN] = unknown;
}

static bool is_address(struct value value)
{
	return value.kind == VALUE_STACK || value.kind == VALUE_REALIGNED;
}

static struct value plus(struct value value, s64 number)
{
	s64 sum = value.number + number;

	if (!number)
		return value;
	if ((!is_address(value) && value.kind != VALUE_NUMBER) || sum != (s32)sum)
		return unknown;
	return (struct value){ value.kind, (s32)sum };
}

static struct value load(const struct frame *frame, struct value address)
{
	if (!is_address(address))
		return unknown;
	for (int i = 0; i < SAVES; i++)
		if (same_value(frame->saves[i].address, address))
			return frame->saves[i].content;
	return address.kind == VALUE_STACK ? (struct value){ VALUE_LOADED, address.number }
					   : unknown;
}

static bool is_worth_saving(enum saved role, struct save save)
{
	if (role == SAVED_SP)
		return save.content.kind == VALUE_STACK && save.address.kind == VALUE_REALIGNED;
	return same_value(save.content, (struct value){ VALUE_CALLERS, saved_registers[role] });
}

static void store(struct frame *frame, struct save save)
{
	if (!is_address(save.address))
		return;
	for (int i = 0; i < SAVES; i++) {
		if (same_value(frame->saves[i].address, save.address))
			frame->saves[i] = (struct save){ 0 };
		if (!frame->saves[i].address.kind && is_worth_saving(i, save))
			frame->saves[i] = save;
	}
}

static bool has_realigned_save(const struct frame *frame)
{
	for (int i = 0; i < SAVES; i++)
		if (frame->saves[i].address.kind == VALUE_REALIGNED)
			return true;
	return false;
}

static void forget_realignment(struct frame *frame)
{
	for (int i = 0; i < REGISTER_COUNT; i++)
		if (frame->registers[i].kind == VALUE_REALIGNED)
			frame->registers[i] = unknown;
	for (int i = 0; i < SAVES; i++)
		if (frame->saves[i].address.kind == VALUE_REALIGNED)
			frame->saves[i] = (struct save){ 0 };
}

/* What sp rises past is given up. A save in the red zone stays, since sp never was below it. */
static void set_sp(struct frame *frame, struct value sp)
{
	struct value before = frame->registers[REGISTER_SP];

	if (!is_address(sp) && (before.kind == VALUE_STACK || !has_realigned_save(frame))) {
		forget_realignment(frame);
		sp = (struct value){ VALUE_REALIGNED };
	}
	frame->registers[REGISTER_SP] = is_address(sp) ? sp : unknown;
	if (!is_address(sp) || (sp.kind == before.kind && sp.number <= before.number))
		return;
	for (int i = 0; i < SAVES; i++) {
		struct value address = frame->saves[i].address;

		if (address.kind == sp.kind ? address.number < sp.number : sp.kind == VALUE_STACK)
			frame->saves[i] = (struct save){ 0 };
	}
}

static void set_register(struct frame *frame, u8 reg, struct value value)
{
	if (reg == REGISTER_SP)
		set_sp(frame, value);
	else if (reg != NO_REGISTER)
		frame->registers[reg] = value;
}

static struct value result_of(const struct frame *frame, const struct effect *effect)
{
	struct value base = frame->registers[effect->base], other;

	switch (effect->kind) {
	case EFFECT_NUMBER:
		return (struct value){ VALUE_NUMBER, effect->number };
	case EFFECT_COPY:
		return plus(base, effect->number);
	case EFFECT_LOAD:
		return load(frame, plus(base, effect->number));
	default:
		other = frame->registers[effect->number];
		if (other.kind != VALUE_NUMBER)
			return unknown;
		return plus(base, effect->kind == EFFECT_ADD ? other.number : -(s64)other.number);
	}
}

/* If only a scratch register leads back to the caller, the callee is one that leaves it alone. */
static u64 lost_in_call(const struct frame *frame)
{
	u64 anchors = 0;

	for (int reg = 0; reg < REGISTER_COUNT; reg++)
		anchors |= (u64)(frame->registers[reg].kind == VALUE_STACK) << reg;
	if ((anchors & ~(u64)SCRATCH_REGISTERS) || frame->saves[SAVED_SP].address.kind)
		return SCRATCH_REGISTERS;
	return SCRATCH_REGISTERS & ~anchors;
}

void frame_apply(struct frame *frame, const struct instruction *instruction)
{
	u64 lost = instruction->flow == FLOW_CALL ? lost_in_call(frame) : instruction->clobbers;

	for (u8 i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		if (effect->kind == EFFECT_STORE)
			store(frame,
			      (struct save){ plus(frame->registers[effect->base], effect->number),
					     frame->registers[effect->reg] });
		else
			set_register(frame, effect->reg, result_of(frame, effect));
	}
	for (; lost; lost &= lost - 1)
		set_register(frame, __builtin_ctzll(lost), unknown);
}

bool frame_is_empty(const struct frame *frame)
{
	return same_value(frame->registers[REGISTER_SP], sp_at_entry) &&
	       (HAS_LINK_REGISTER ? holds_callers(frame, REGISTER_RETURN, REGISTER_RETURN)
				  : same_value(frame->saves[SAVED_RETURN].address, sp_at_entry));
}

bool frame_may_call(const struct frame *frame)
{
	struct value sp = frame->registers[REGISTER_SP];

	return frame->saves[SAVED_RETURN].address.kind &&
	       (sp.kind != VALUE_STACK || sp.number % STACK_ALIGNMENT == 0);
}
