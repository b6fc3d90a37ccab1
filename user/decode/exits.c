#include "decode/exits.h"

#include "base/table.h"
#include "base/vec.h"

#define MOST_INSTRUCTIONS 2048

struct search {
	struct code_window window;
	struct table seen;
	VEC(struct exit) ahead;
};

static bool gives_away(const struct frame *frame, const struct instruction *instruction)
{
	const struct effect *effect = &instruction->effects[0];

	return instruction->effect_count && effect->kind == EFFECT_STORE &&
	       frame->registers[effect->reg].kind == VALUE_STACK &&
	       frame->registers[effect->base].kind != VALUE_STACK;
}

static bool may_find_table(const struct instruction *instruction)
{
	return instruction->mention &&
	       !(instruction->effect_count && instruction->effects[0].kind == EFFECT_NUMBER);
}

/* False if the path ends in some other way. */
static bool follow_to_exit(struct search *search, struct exit *path)
{
	struct instruction instruction;
	bool is_new;

	while (search->seen.len < MOST_INSTRUCTIONS) {
		struct cursor code =
			cursor_from(search->window.bytes, path->address - search->window.start);

		table_insert(&search->seen, &path->address, &is_new);
		if (!is_new)
			return false;
		decode_instruction(&code, path->address, &instruction);
		path->flow = instruction.flow;
		if (path->flow == FLOW_RETURN || (path->flow == FLOW_JUMP && !instruction.target))
			return true;
		if (path->flow != FLOW_JUMP && !goes_onward(&instruction))
			return false;
		path->has_chosen |= path->flow == FLOW_BRANCH || may_find_table(&instruction);
		path->has_given_away |= gives_away(&path->frame, &instruction);
		frame_apply(&path->frame, &instruction);
		if (path->flow == FLOW_BRANCH) {
			vec_push(&search->ahead, *path);
			vec_last(&search->ahead).address = instruction.target;
		}
		path->address = path->flow == FLOW_JUMP ? instruction.target
							: path->address + instruction.size;
	}
	return false;
}

bool find_exit(struct code_window window, exit_test *passes, struct exit *exit)
{
	struct search search = { window, SET_OF(u64) };
	bool is_found = false;

	vec_push(&search.ahead, *exit);
	while (!is_found && search.ahead.len) {
		*exit = search.ahead.items[--search.ahead.len];
		is_found = follow_to_exit(&search, exit) && passes(exit);
	}
	table_deinit(&search.seen);
	vec_deinit(&search.ahead);
	return is_found;
}
