#include "worker/tracer.h"

#include "worker/frame_rule.h"

/* Compiled code takes less than one. It bounds the time that a hostile file can take. */
#define INSTRUCTIONS_PER_BYTE 2

void tracer_init(struct tracer *tracer, const struct bare_code *code)
{
	*tracer = (struct tracer){
		.code = code,
		.stretch_at = must_calloc(code->size + 1, sizeof(*tracer->stretch_at)),
		.resumptions = TABLE_OF(struct path, body),
		.budget = INSTRUCTIONS_PER_BYTE * (u64)code->size + 4 * KIB,
	};
	vec_push(&tracer->stretches, { 0 });
	vec_push(&tracer->bodies, { 0 });
}

void tracer_deinit(struct tracer *tracer)
{
	free(tracer->stretch_at);
	vec_deinit(&tracer->stretches);
	vec_deinit(&tracer->bodies);
	table_deinit(&tracer->resumptions);
	vec_deinit(&tracer->ahead);
	vec_deinit(&tracer->put_off);
}

static struct unwind_rule rule_on(const struct path *path)
{
	if (path->thread == NEW_THREAD)
		return rule_of_kind(RULE_ENTRY);
	return path->thread == CLONING ? rule_of_kind(RULE_CLONE) : rule_of_frame(&path->frame);
}

static void claim(struct tracer *tracer, const struct gap *gap, const struct path *path, u8 size)
{
	struct unwind_rule rule = rule_on(path);
	const struct stretch *last = &vec_last(&tracer->stretches);

	if (last->end != path->address || last->trace != tracer->first_stretch ||
	    path->address == gap->start || !same_rule(last->rule, rule))
		vec_push(&tracer->stretches,
			 { path->address, path->address, rule, has_frame_pointer(&path->frame),
			   path->body, tracer->first_stretch });
	vec_last(&tracer->stretches).end += size;
	for (u8 i = 0; i < size; i++)
		tracer->stretch_at[place_in(gap, path->address) + i] = tracer->stretches.len - 1;
}

static void withdraw_rules(struct tracer *tracer, u32 trace)
{
	for (u32 i = trace; i < tracer->stretches.len && tracer->stretches.items[i].trace == trace;
	     i++)
		tracer->stretches.items[i].rule = NO_RULE;
}

static void join(struct tracer *tracer, const struct path *path, u32 place)
{
	const struct stretch *other = &tracer->stretches.items[tracer->stretch_at[place]];
	bool is_earlier = other->trace != tracer->first_stretch;

	if (is_earlier && rule_is_none(other->rule))
		return;
	if (same_rule(other->rule, rule_on(path))) {
		tracer->findings.is_confirmed |= is_earlier;
		return;
	}
	tracer->findings.is_refuted = true;
	if (tracer->is_certain && is_earlier && !(tracer->code->marks[place] & MARK_CALLED))
		withdraw_rules(tracer, other->trace);
}

/*
 * Into code that has rules: by a tail call, unless the frame is still there. From code that has
 * them too, it may as well be the way back from a function's cold part.
 */
static void leave(struct tracer *tracer, const struct path *path)
{
	if (!frame_is_empty(&path->frame))
		tracer->findings.is_refuted |= !tracer->is_certain;
	else if (!tracer->began_in->is_doubted)
		tracer->findings.is_confirmed = true;
}

static void judge_return(struct tracer *tracer, const struct path *path)
{
	const struct frame *frame = &path->frame;
	struct value sp = frame->registers[REGISTER_SP];

	if (path->thread == NEW_THREAD)
		return;
	if (sp.kind == VALUE_STACK ? sp.number != -PUSHED_BY_CALL : !tracer->is_certain)
		tracer->findings.is_refuted = true;
	else if (!frame_is_empty(frame))
		tracer->findings.is_unlikely = true;
	else if (holds_callers(frame, REGISTER_FP, REGISTER_FP) &&
		 holds_callers(frame, REGISTER_OTHER_BASE, REGISTER_OTHER_BASE))
		tracer->findings.is_confirmed = true;
	else /* a neighbour's frame would have been of the right size, and no more */
		tracer->findings.is_refuted |= path->body && path->body < tracer->first_body;
}

/* Arguments may be pushed for a call, so the body is the frame at the shallowest. */
static void note_body(struct tracer *tracer, const struct path *path, bool dispatches)
{
	struct body *body = &tracer->bodies.items[path->body];
	s32 sp = path->frame.registers[REGISTER_SP].number;

	if (path->body < tracer->first_body || body->dispatches || frame_is_empty(&path->frame))
		return;
	if (dispatches || !body->is_known || sp > body->frame.registers[REGISTER_SP].number)
		*body = (struct body){ path->frame, true, dispatches };
}

static void branch(struct tracer *tracer, struct path *path, u64 target)
{
	struct value *registers = path->frame.registers;

	if (path->thread == CLONING)
		path->thread = CLONED;
	if (target <= path->address && is_probing(&path->frame)) {
		registers[REGISTER_SP] = registers[REGISTER_PROBE_LIMIT];
		return;
	}
	vec_push(&tracer->ahead, *path);
	vec_last(&tracer->ahead).address = target;
}

static bool clones(const struct frame *frame)
{
	struct value call = frame->registers[REGISTER_SYSTEM_CALL];

	return call.kind == VALUE_NUMBER && frame_is_empty(frame) &&
	       (call.number == SYSTEM_CALL_CLONE || call.number == SYSTEM_CALL_CLONE3);
}

static void note_flow(struct tracer *tracer, struct path *path,
		      const struct instruction *instruction)
{
	struct findings *findings = &tracer->findings;

	if (instruction->flow == FLOW_INVALID) {
		findings->is_refuted |= !tracer->is_certain;
	} else if (instruction->flow == FLOW_RETURN) {
		judge_return(tracer, path);
	} else if (instruction->flow == FLOW_CALL) {
		findings->makes_calls = true;
		findings->is_unlikely |=
			!frame_may_call(&path->frame) && path->thread != NEW_THREAD;
		note_body(tracer, path, false);
	} else if (instruction->flow == FLOW_SYSTEM_CALL && clones(&path->frame)) {
		path->thread = CLONING;
	} else if (instruction->flow == FLOW_JUMP && !instruction->target) {
		findings->ends_in_jump = true;
		note_body(tracer, path, true);
	}
}

static bool touches_callers_state(const struct instruction *instruction)
{
	u64 written = instruction->clobbers;

	for (u8 i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		if (effect->kind >= EFFECT_LOAD && effect->base == REGISTER_SP &&
		    effect->number > 0)
			return true;
		written |= (u64)(effect->kind != EFFECT_STORE) << effect->reg;
	}
	return written & ALL_REGISTERS & ~(SCRATCH_REGISTERS | REGISTER_BIT(REGISTER_SP));
}

static void advance(struct tracer *tracer, struct path *path, const struct instruction *instruction)
{
	bool was_empty = frame_is_empty(&path->frame);
	struct value sp;

	tracer->findings.borrows_frame |= was_empty && touches_callers_state(instruction);
	note_flow(tracer, path, instruction);
	frame_apply(&path->frame, instruction);
	if (instruction->target && instruction->flow != FLOW_CALL)
		branch(tracer, path, instruction->target);
	path->address += instruction->size;

	sp = path->frame.registers[REGISTER_SP];
	if (path->thread != SAME_THREAD && !frame_is_empty(&path->frame)) {
		/* The parent just returns. The child finds what it is to call on its new stack. */
		path->thread = NEW_THREAD;
	} else if (sp.kind == VALUE_STACK && sp.number > -PUSHED_BY_CALL) {
		tracer->findings.is_unlikely = true;
		tracer->findings.is_refuted |= sp.number > 0 && !tracer->is_certain;
	} else if (was_empty && !frame_is_empty(&path->frame)) {
		tracer->findings.builds_frame |= !tracer->findings.makes_calls;
		path->body = tracer->bodies.len;
		vec_push(&tracer->bodies, { 0 });
	}
}

static s32 change_of_sp(const struct instruction *instruction)
{
	for (u8 i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		if (effect->kind == EFFECT_COPY && effect->reg == REGISTER_SP &&
		    effect->base == REGISTER_SP)
			return effect->number;
	}
	return 0;
}

/* What follows a call that never returns is another block, or another function. */
static bool may_begin_afresh(u8 marks, const struct instruction *next)
{
	return (marks & MARKS_OF_WAYS_IN) || next->is_padding || next->is_landing_pad;
}

/* Nor is every function marked. Code that goes on takes its arguments away, and pushes no more. */
static bool is_odd_sequel(const struct tracer *tracer, const struct path *path,
			  const struct instruction *next)
{
	const struct body *body = &tracer->bodies.items[path->body];
	bool has_pushed_arguments =
		body->is_known && path->frame.registers[REGISTER_SP].number <
					  body->frame.registers[REGISTER_SP].number;

	return path->address % FUNCTION_ALIGNMENT == 0 || change_of_sp(next) < 0 ||
	       (has_pushed_arguments && !change_of_sp(next));
}

/* Padding takes the rule of what comes before it, which spares rows, and it may be run. */
static void claim_padding(struct tracer *tracer, const struct gap *gap, struct path *path)
{
	struct instruction instruction;

	while (path->address < gap->end && !tracer->stretch_at[place_in(gap, path->address)] &&
	       !(tracer->code->marks[place_in(gap, path->address)] & (MARK_TARGET | MARK_CALLED))) {
		instruction = instruction_at(tracer->code, gap, path->address);
		if (!instruction.is_padding || !tracer->budget)
			return;
		tracer->budget--;
		claim(tracer, gap, path, instruction.size);
		path->address += instruction.size;
	}
}

/* False once the path has ended. */
static bool take_instruction(struct tracer *tracer, const struct gap *gap, struct path *path,
			     enum flow *previous)
{
	bool was_call = *previous == FLOW_CALL || *previous == FLOW_SYSTEM_CALL;
	u32 place = place_in(gap, path->address);
	struct instruction instruction;

	if (path->address == gap->end || tracer->stretch_at[place]) {
		if (!was_call && path->address != gap->end)
			join(tracer, path, place);
		return false;
	}
	instruction = instruction_at(tracer->code, gap, path->address);
	if (was_call && (may_begin_afresh(tracer->code->marks[place], &instruction) ||
			 (*previous == FLOW_CALL && is_odd_sequel(tracer, path, &instruction)))) {
		claim_padding(tracer, gap, path);
		vec_push(&tracer->put_off, *path);
		return false;
	}
	if (instruction.flow != FLOW_INVALID)
		claim(tracer, gap, path, instruction.size);
	advance(tracer, path, &instruction);
	*previous = instruction.flow;
	if (instruction.flow != FLOW_INVALID && !goes_onward(&instruction))
		claim_padding(tracer, gap, path);
	return goes_onward(&instruction);
}

static bool may_go_on(struct tracer *tracer)
{
	tracer->findings.is_refuted |= !tracer->budget;
	return tracer->budget && (tracer->is_certain || !tracer->findings.is_refuted);
}

struct findings trace(struct tracer *tracer, const struct path *start, bool is_certain)
{
	tracer->findings = (struct findings){ 0 };
	tracer->is_certain = is_certain;
	tracer->began_in = gap_at(tracer->code, start->address);
	tracer->first_stretch = tracer->stretches.len;
	tracer->first_body = tracer->bodies.len;
	tracer->ahead.len = tracer->put_off.len = 0;
	vec_push(&tracer->ahead, *start);
	while (tracer->ahead.len && may_go_on(tracer)) {
		struct path path = tracer->ahead.items[--tracer->ahead.len];
		const struct gap *gap = gap_at(tracer->code, path.address);
		enum flow previous = FLOW_JUMP;

		if (!gap)
			leave(tracer, &path);
		while (gap && may_go_on(tracer)) {
			tracer->budget--;
			if (!take_instruction(tracer, gap, &path, &previous))
				break;
		}
	}
	return tracer->findings;
}

void spoil_trace(struct tracer *tracer)
{
	withdraw_rules(tracer, tracer->first_stretch);
}

void keep_trace(struct tracer *tracer)
{
	if (tracer->findings.is_refuted) {
		spoil_trace(tracer);
		return;
	}
	vec_for_each(path, &tracer->put_off) {
		const struct gap *gap = gap_at(tracer->code, path->address);

		if (gap && !tracer->stretch_at[place_in(gap, path->address)])
			*(struct path *)table_insert(&tracer->resumptions, &path->address, NULL) =
				*path;
	}
}

void undo_trace(struct tracer *tracer)
{
	while (tracer->stretches.len > tracer->first_stretch) {
		const struct stretch *stretch = &tracer->stretches.items[--tracer->stretches.len];
		u32 place = place_in(gap_at(tracer->code, stretch->start), stretch->start);

		memset(&tracer->stretch_at[place], 0,
		       (stretch->end - stretch->start) * sizeof(*tracer->stretch_at));
	}
	tracer->bodies.len = tracer->first_body;
}
