#include "unwind/full_rule.h"

#include <dwarf.h>

typedef FLAT_ARRAY(struct dwarf_operation) expression;

struct machine {
	const struct registers *frame;
	const struct stack_copy *memory;
	u64 cfa;
	u64 values[32];
	size_t depth;
	bool is_value;	   /* the result is the value itself, not its address */
	enum walk_end end; /* the first failure */
};

static u64 fail(struct machine *machine, enum walk_end end)
{
	machine->end = machine->end ?: end;
	return 0;
}

static void push(struct machine *machine, u64 value)
{
	if (machine->depth == ARRAY_SIZE(machine->values))
		fail(machine, WALK_BAD_RULE);
	else
		machine->values[machine->depth++] = value;
}

static u64 pop(struct machine *machine)
{
	return machine->depth ? machine->values[--machine->depth] : fail(machine, WALK_BAD_RULE);
}

static u64 read_register(struct machine *machine, u64 number)
{
	if (number >= REGISTER_COUNT || !register_is_known(machine->frame, number))
		return fail(machine, WALK_NEEDS_FULL_RULE);
	return register_value(machine->frame, number);
}

static u64 read_memory(struct machine *machine, u64 address)
{
	u64 word;

	return stack_copy_read(machine->memory, address, &word) ? word
								: fail(machine, WALK_UNREADABLE);
}

static u64 binary_operation(struct machine *machine, u64 code)
{
	u64 b = pop(machine), a = pop(machine);

	switch (code) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_ge:
		return (s64)a >= (s64)b;
	case DW_OP_gt:
		return (s64)a > (s64)b;
	case DW_OP_le:
		return (s64)a <= (s64)b;
	case DW_OP_lt:
		return (s64)a < (s64)b;
	default:
		return fail(machine, WALK_BAD_RULE);
	}
}

/* What an operation pushes, for all that push one value. */
static u64 result_of(struct machine *machine, const struct dwarf_operation *operation)
{
	u64 code = operation->code;

	switch (code) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return code - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return operation->first;
	case DW_OP_breg0 ... DW_OP_breg31:
		return read_register(machine, code - DW_OP_breg0) + operation->first;
	case DW_OP_bregx:
		return read_register(machine, operation->first) + operation->second;
	case DW_OP_regx:
		machine->is_value = true;
		return read_register(machine, operation->first);
	case DW_OP_stack_value:
		machine->is_value = true;
		return pop(machine);
	case DW_OP_call_frame_cfa:
		return machine->cfa;
	case DW_OP_deref:
		return read_memory(machine, pop(machine));
	case DW_OP_plus_uconst:
		return pop(machine) + operation->first;
	case DW_OP_neg:
		return -pop(machine);
	case DW_OP_not:
		return ~pop(machine);
	case DW_OP_dup:
		return machine->depth ? machine->values[machine->depth - 1] : pop(machine);
	default:
		return binary_operation(machine, code);
	}
}

static u64 evaluate(struct machine *machine, const expression *operations)
{
	machine->depth = 0;
	machine->is_value = false;
	machine->end = WALK_GOES_ON;
	for (size_t i = 0; i < operations->len; i++) {
		if (operations->items[i].code == DW_OP_drop)
			pop(machine);
		else
			push(machine, result_of(machine, &operations->items[i]));
	}
	return pop(machine);
}

enum walk_end full_rule_step(const byte_vec *rule, const struct stack_copy *stack,
			     struct walk_state *state)
{
	struct cursor flat = cursor_over(rule->items, rule->len);
	const struct registers frame = state->regs;
	struct machine machine = { .frame = &frame, .memory = stack };
	expression operations;
	u64 ip;

	flat_take(&flat, &operations);
	if (!operations.len || !knows_sp(state))
		return WALK_NO_RULE;
	machine.cfa = evaluate(&machine, &operations);
	if (machine.end)
		return machine.end;

	register_forget(&state->regs, REGISTER_IP);
	register_set(&state->regs, REGISTER_SP, machine.cfa);
	for (u32 number = 0; number < REGISTER_COUNT; number++) {
		u64 result;

		flat_take(&flat, &operations);
		if (!operations.len)
			continue;
		result = evaluate(&machine, &operations);
		register_set(&state->regs, number,
			     machine.is_value ? result : read_memory(&machine, result));
		if (machine.end)
			register_forget(&state->regs, number);
	}
	state->interrupted = state->guessed = false;
	if (!register_is_known(&state->regs, REGISTER_IP) ||
	    !register_is_known(&state->regs, REGISTER_SP))
		return machine.end ?: WALK_BAD_RULE;
	ip = code_address(&frame, register_value(&state->regs, REGISTER_IP));
	register_forget(&state->regs, REGISTER_RETURN);
	register_set(&state->regs, REGISTER_IP, ip);
	return WALK_GOES_ON;
}
