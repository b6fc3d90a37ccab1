/* The step from a frame to its caller on x86-64. Only walk.h includes this. */
#pragma once

#include "rule.h"
#include "stack_piece.h"
#include "walk_state.h"

/*
 * Rows do not say where these are saved, so they are lost at the first step. Scratch registers are
 * kept: a rule can name one across a call only if the callee is private and leaves it alone, as in
 * OpenSSL's assembly.
 */
#define UNTRACKED_REGISTERS                                                      \
	(REGISTER_BIT(X86_R12) | REGISTER_BIT(X86_R13) | REGISTER_BIT(X86_R14) | \
	 REGISTER_BIT(X86_R15))

/* Moves to a caller whose bp and bx are already in place. */
static __always_inline enum walk_end return_to(struct walk_state *state, __u64 ip, __u64 sp)
{
	register_set(&state->regs, X86_IP, ip);
	register_set(&state->regs, X86_SP, sp);
	state->regs.known &= ~UNTRACKED_REGISTERS;
	state->interrupted = false;
	return WALK_GOES_ON;
}

static __always_inline __u64 word_size(const struct walk_state *state)
{
	return 8 >> (state->regs.is_32bit & 1);
}

static __always_inline bool read_word(struct walker *walker, __u64 address, __u64 *word)
{
	bool is_read = walker_read(walker, address, word);

	*word &= ~0ULL >> 32 * (walker->state.regs.is_32bit & 1);
	return is_read;
}

static __always_inline void restore(struct walker *walker, __u32 number, __u32 slot, __u64 cfa)
{
	struct walk_state *state = &walker->state;
	__u64 address =
		slot == SLOT_AT_BP ? state->regs.values[X86_BP] : cfa - word_size(state) * slot;

	if (slot == SLOT_UNCHANGED)
		return;
	if (slot != SLOT_UNKNOWN && read_word(walker, address, &state->regs.values[number]))
		state->regs.known |= REGISTER_BIT(number);
	/* A copy that begins at sp lacks only what an epilogue has popped already. */
	else if (slot == SLOT_UNKNOWN || address >= state->regs.values[X86_SP])
		register_forget(&state->regs, number);
}

static __always_inline enum walk_end find_cfa(struct walker *walker, struct unwind_rule rule,
					      __u64 *cfa)
{
	struct walk_state *state = &walker->state;
	__s64 words = rule.words, size = (__s64)word_size(state);
	__u32 base = rule.base;

	if (rule.kind == RULE_LARGE || rule.kind == RULE_PROBING) {
		words = base << 16 | (__u16)words;
		base = rule.kind == RULE_LARGE ? X86_SP : X86_R11;
	}
	if (!register_is_known(&state->regs, base))
		return WALK_NEEDS_FULL_RULE;
	*cfa = state->regs.values[base];
	if (rule.kind != RULE_INDIRECT) {
		*cfa += size * words;
		return *cfa > state->regs.values[X86_SP] ? WALK_GOES_ON : WALK_BAD_RULE;
	}
	if (!read_word(walker, *cfa + size * (words >> INDIRECT_ADDEND_BITS), cfa))
		return WALK_UNREADABLE;
	/* That may be on another stack, and so lie anywhere. */
	*cfa += size * (words & ((1 << INDIRECT_ADDEND_BITS) - 1));
	return *cfa != state->regs.values[X86_SP] ? WALK_GOES_ON : WALK_BAD_RULE;
}

static __always_inline enum walk_end step_by_cfa(struct walker *walker, struct unwind_rule rule)
{
	struct walk_state *state = &walker->state;
	__u64 cfa, ip = 0;
	enum walk_end end = find_cfa(walker, rule, &cfa);

	if (end != WALK_GOES_ON)
		return end;
	/* In the order of their addresses, so that reading by pieces never turns back. */
	restore(walker, X86_BX, rule.bx_slot, cfa);
	restore(walker, X86_BP, rule.bp_slot, cfa);
	if (!read_word(walker, cfa - word_size(state), &ip))
		return WALK_UNREADABLE;
	if (!ip && is_first_on_stack(state, cfa))
		return WALK_WHOLE;
	state->guessed = false;
	return return_to(state, ip, cfa);
}

/* apply_rule() for a compiler's usual rule, within @piece. For any other it changes nothing. */
static __always_inline bool take_usual_step(struct walk_state *state, struct unwind_rule rule,
					    struct stack_piece piece)
{
	const __u32 odd_slots = 1 << SLOT_UNKNOWN | 1 << SLOT_AT_BP;
	struct registers *regs = &state->regs;
	__u64 cfa = regs->values[rule.base] + 8LL * rule.words, ip = word_in(piece, cfa - 8);

	if (rule.kind != RULE_OFFSET || rule.is_derived ||
	    ((odd_slots >> rule.bx_slot | odd_slots >> rule.bp_slot) & 1) ||
	    !register_is_known(regs, rule.base) || cfa <= regs->values[X86_SP] ||
	    !piece_has(piece, cfa - 8, SLOT_DEEPEST - 1) || !ip)
		return false;
	if (rule.bx_slot)
		register_set(regs, X86_BX, word_in(piece, cfa - 8ULL * rule.bx_slot));
	if (rule.bp_slot)
		register_set(regs, X86_BP, word_in(piece, cfa - 8ULL * rule.bp_slot));
	return_to(state, ip, cfa);
	return true;
}

static __always_inline enum walk_end step_over_signal(struct walker *walker)
{
	/* The ucontext's order, four bits each: r8 to r15, di, si, bp, bx, dx, ax, cx, sp. */
	const __u64 order = 0x72013645fedcba98;
	struct walk_state *state = &walker->state;
	__u64 saved = state->regs.values[X86_SP] + UCONTEXT_REGISTERS;

	for (__u64 i = 0; i < REGISTER_COUNT; i++) {
		__u32 number = i < 16 ? (order >> (4 * i)) & 15 : X86_IP;

		if (!walker_read(walker, saved + 8 * i, &state->regs.values[number]))
			return WALK_UNREADABLE;
	}
	state->regs.known = ALL_REGISTERS;
	state->interrupted = true;
	state->guessed = false;
	return WALK_GOES_ON;
}

/*
 * The trampolines of 32-bit code have no table, so its signal frames are known by what is in them.
 * That with a siginfo points to itself; and every sigcontext has sp twice, and the code segment.
 */
static __always_inline bool step_over_32bit_signal(struct walker *walker)
{
	const __u64 to_info = 12, to_later_context = to_info + 128 + 20, user32_cs = 0x23;
	struct registers *regs = &walker->state.regs;
	__u64 sp = regs->values[X86_SP], context, number_info, bp_sp, ip_cs, flags_sp;

	if (!walker_read(walker, sp, &number_info))
		return false;
	context = sp + (number_info >> 32 == sp + to_info ? to_later_context : 4);
	if (!walker_read(walker, context + 24, &bp_sp) ||
	    !walker_read(walker, context + 56, &ip_cs) ||
	    !walker_read(walker, context + 64, &flags_sp) || (__u16)(ip_cs >> 32) != user32_cs ||
	    bp_sp >> 32 != flags_sp >> 32)
		return false;
	regs->known = 0;
	register_set(regs, X86_BP, (__u32)bp_sp);
	register_set(regs, X86_SP, bp_sp >> 32);
	register_set(regs, X86_IP, (__u32)ip_cs);
	walker->state.interrupted = true;
	walker->state.guessed = false;
	return true;
}

static __always_inline enum walk_end step_by_frame_pointer(struct walker *walker, bool same_stack)
{
	struct walk_state *state = &walker->state;
	__u64 size = word_size(state);
	__u64 frame = state->regs.values[X86_BP], bp, ip;

	if (!register_is_known(&state->regs, X86_BP))
		return WALK_NEEDS_FULL_RULE;
	if (!frame)
		return ends_frame_chain(state) ? WALK_WHOLE : WALK_NO_RULE;
	if ((frame & (size - 1)) || (same_stack && frame < state->regs.values[X86_SP]) ||
	    !walker_read(walker, frame, &bp))
		return WALK_NO_RULE;
	if (state->regs.is_32bit) {
		ip = bp >> 32;
		bp = (__u32)bp;
	} else if (!walker_read(walker, frame + 8, &ip)) {
		return WALK_NO_RULE;
	}
	state->regs.values[X86_BP] = bp;
	state->regs.known = REGISTER_BIT(X86_BP);
	state->guessed = true;
	return return_to(state, ip, frame + 2 * size);
}

/*
 * At its first and last instructions a function has no frame, and the frame pointer would skip its
 * caller. Returns the words from sp to the CFA at those, and 0 elsewhere.
 */
static __always_inline int words_outside_frame(__u32 code)
{
	const __u32 endbr64 = 0xfa1e0ff3, push_bp = 0x55, ret = 0xc3, move_sp_to_bp = 0xe58948;
	const __u32 uprobe = 0xcc, first = code & 0xff;

	if (code == endbr64 || first == push_bp || first == ret || first == uprobe)
		return 1;
	return (code & 0xffffff) == move_sp_to_bp ? 2 : 0;
}

/* Of 32-bit code two pieces have no table: the way back from a system call, and gcc's to its ip. */
static __always_inline struct unwind_rule rule_of_leaf(struct walker *walker)
{
	const __u32 pop_bp_dx_cx_and_return = 0xc3595a5d, load_bx_and_return = 0xc3241c8b;
	const __u32 code = walker_leaf_code(walker);
	int words = words_outside_frame(code);

	if (!walker->state.regs.is_32bit)
		return words ? rule_from_sp(words) : NO_RULE;
	if (code == load_bx_and_return || (code & 0xff) == 0xc3)
		return rule_from_sp(1);
	/* Past the first frame, userspace has no code. But that is where the vDSO takes signals. */
	if (code != pop_bp_dx_cx_and_return &&
	    (code || walker->state.in_file || walker->state.depth == 1))
		return NO_RULE;
	return (struct unwind_rule){ RULE_OFFSET, X86_SP, .bp_slot = 4, .words = 4 };
}

/* For generated code that does no more than call a function: it pushes bp, or just aligns sp. */
static __always_inline struct unwind_rule rule_of_trampoline(const struct registers *regs)
{
	struct unwind_rule rule = rule_from_sp(2);

	if (register_is_known(regs, X86_BP) && regs->values[X86_BP] == regs->values[X86_SP])
		rule.bp_slot = SLOT_FIRST;
	return rule;
}

/* For a frame whose return address is @distance above sp, and whose caller's bp is just below. */
static __always_inline struct unwind_rule rule_of_anchor(__u32 distance)
{
	struct unwind_rule rule = rule_from_sp(distance / 8 + 1);

	rule.bp_slot = distance >= 8 ? SLOT_FIRST : SLOT_UNCHANGED;
	rule.bx_slot = SLOT_UNKNOWN;
	return rule;
}

/* The same for one that has left bp alone. */
static __always_inline struct unwind_rule rule_of_pushes(__u32 distance)
{
	struct unwind_rule rule = rule_of_anchor(distance);

	rule.bp_slot = SLOT_UNCHANGED;
	return rule;
}

static __always_inline enum walk_end apply_rule(struct walker *walker, struct unwind_rule rule)
{
	struct walk_state *state = &walker->state;

	state->is_unproven = rule.is_derived;
	switch (rule.kind) {
	case RULE_NONE:
		if (rule.is_derived)
			return WALK_NO_RULE;
		if (state->regs.is_32bit && !state->interrupted && step_over_32bit_signal(walker))
			return WALK_GOES_ON;
		if (state->depth == 1 || (state->regs.is_32bit && state->interrupted))
			rule = rule_of_leaf(walker);
		if (rule_is_none(rule))
			return step_by_frame_pointer(walker, true);
		break;
	case RULE_GOROUTINE:
		if (!state->interrupted)
			return step_to_goroutine(walker);
		/* Which is right until it has left the goroutine's stack. */
		state->is_unproven = true;
		/* fall through */
	case RULE_PLANTED:
		rule = rule_from_sp(1);
		break;
	case RULE_OTHER_STACK:
		return step_by_frame_pointer(walker, false);
	case RULE_ENTRY:
		return WALK_WHOLE;
	case RULE_SIGNAL:
		return step_over_signal(walker);
	case RULE_POPPED:
		if (!register_is_known(&state->regs, rule.base))
			return WALK_BAD_RULE;
		return return_to(state, state->regs.values[rule.base], state->regs.values[X86_SP]);
	case RULE_CLONE:
		if (register_is_known(&state->regs, X86_AX) && !state->regs.values[X86_AX])
			return WALK_WHOLE;
		if (!rule.words)
			rule = rule_from_sp(1);
		break;
	case RULE_PLT:
		rule = rule_from_sp((__s16)(state->regs.values[X86_IP] & 15) >= rule.words ? 2 : 1);
		break;
	case RULE_OFFSET:
	case RULE_LARGE:
	case RULE_PROBING:
	case RULE_INDIRECT:
		break;
	default:
		return WALK_NEEDS_FULL_RULE;
	}
	return step_by_cfa(walker, rule);
}
