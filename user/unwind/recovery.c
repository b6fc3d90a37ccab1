#include "unwind/recovery.h"

#include "decode/exits.h"

/* How far above sp the frame of a dispatcher may end. */
#define DISPATCHER_REACH 512

/* Of the caller's other registers nothing is known. */
static void move_to_caller(struct walk_state *state, u64 word, u64 sp)
{
	for (u32 number = 0; number < REGISTER_COUNT; number++)
		register_forget(&state->regs, number);
	register_set(&state->regs, REGISTER_IP, code_address(&state->regs, word));
	register_set(&state->regs, REGISTER_SP, sp);
	state->interrupted = state->guessed = false;
	state->is_unproven = true;
}

static bool returns_upwards(const struct exit *exit)
{
	struct value sp = exit->frame.registers[REGISTER_SP];

	return exit->flow == FLOW_RETURN && sp.kind == VALUE_STACK && sp.number >= 0;
}

/* Of a frame that began with @regs, and with sp for its CFA. */
static bool evaluate(struct value value, const struct registers *regs,
		     const struct stack_copy *memory, u64 *word)
{
	if (value.kind == VALUE_LOADED)
		return stack_copy_read(memory, register_value(regs, REGISTER_SP) + value.number,
				       word);
	if (value.kind != VALUE_CALLERS || !register_is_known(regs, value.number))
		return false;
	*word = register_value(regs, value.number);
	return true;
}

/* Code that has a frame pointer may need that to get its sp back. */
static bool find_return(const struct registers *regs, const struct stack_copy *memory,
			bool trusts_fp, struct exit *exit)
{
	u64 above_sp = register_value(regs, REGISTER_FP) - register_value(regs, REGISTER_SP);
	struct code_window code;

	if (trusts_fp && (!register_is_known(regs, REGISTER_FP) || above_sp > INT32_MAX))
		return false;
	*exit = (struct exit){ register_value(regs, REGISTER_IP) };
	frame_init(&exit->frame);
	exit->frame.saves[SAVED_RETURN] = (struct save){ 0 };
	exit->frame.registers[REGISTER_SP].number = 0;
	if (trusts_fp)
		exit->frame.registers[REGISTER_FP] = (struct value){ VALUE_STACK, (s32)above_sp };
	code.bytes = stack_copy_around(memory, exit->address, &code.start);
	return find_exit(code, returns_upwards, exit);
}

bool step_by_looking_ahead(struct walk_state *state, const struct stack_copy *memory)
{
	const struct registers regs = state->regs;
	struct exit exit;
	const struct value *values = exit.frame.registers;
	u64 word;

	if (!find_return(&regs, memory, false, &exit) && !find_return(&regs, memory, true, &exit))
		return false;
	if (!evaluate(HAS_LINK_REGISTER
			      ? values[REGISTER_RETURN]
			      : (struct value){ VALUE_LOADED, values[REGISTER_SP].number },
		      &regs, memory, &word))
		return false;
	move_to_caller(state, word,
		       register_value(&regs, REGISTER_SP) + values[REGISTER_SP].number +
			       PUSHED_BY_CALL);
	for (enum saved role = SAVED_FP; role < SAVED_SP; role++)
		if (evaluate(values[saved_registers[role]], &regs, memory, &word))
			register_set(&state->regs, saved_registers[role], word);
	return true;
}

enum walk_end step_by_dispatcher(struct walk_state *state, const struct stack_copy *memory,
				 call_site_finder *find, const void *context)
{
	u64 sp = register_value(&state->regs, REGISTER_SP), lowest_return = UINT64_MAX, word;

	for (u64 slot = sp; slot < sp + DISPATCHER_REACH && stack_copy_read(memory, slot, &word);
	     slot += sizeof(word)) {
		struct call_site site = { 0 };
		u64 cfa;

		if (!find(context, code_address(&state->regs, word), &site))
			return WALK_NEEDS_TABLE;
		if (site.is_call)
			lowest_return = MIN(lowest_return, slot);
		if (!site.frame_size)
			continue;
		/* A return address below the frame is of a live call, or of a dead frame's last. */
		cfa = slot + site.return_depth;
		if (cfa - site.frame_size < sp || cfa - site.frame_size > lowest_return)
			return WALK_NO_RULE;
		move_to_caller(state, word, cfa);
		if (site.fp_depth && stack_copy_read(memory, cfa - site.fp_depth, &word))
			register_set(&state->regs, REGISTER_FP, word);
		return WALK_GOES_ON;
	}
	return WALK_NO_RULE;
}
