/*
 * The frame is certain only at the target of a call. Any other code that no trace has reached is
 * either a function that is called through a pointer, a case of a switch, a handler of exceptions,
 * or what follows a call that does return. So we *suppose* a frame there, and see where that leads:
 * a wrong one cannot return, nor meet a known path and agree with it.
 */
#include "worker/derive.h"

#include "worker/architecture.h"
#include "worker/tracer.h"

/* How far back to look for the function that a block may belong to, and how many to try. */
#define MOST_STEPS_BACK	  256
#define MOST_NEIGHBOURS	  3
#define MOST_SUPPOSITIONS (2 + MOST_NEIGHBOURS)

/* What never returns cannot be confirmed. It comes last, when all else has had its turn. */
enum round {
	ROUND_CONFIRMED,
	ROUND_LIKELY,	 /* functions, and the cases of their switches */
	ROUND_PLAUSIBLE, /* handlers of exceptions, and so the cold code that those jump to */
	ROUND_TARGETS,	 /* whose jump has still not been reached */
	ROUNDS,
};

struct supposition {
	enum {
		AS_RESUMED,
		AS_FUNCTION,
		AS_NEIGHBOUR
	} kind;
	struct path path;
	struct findings findings;
};

struct start {
	const struct gap *gap;
	u64 address;
	u8 marks;
	bool follows_dispatcher;
	u32 count, nearest;				    /* of the neighbours */
	struct supposition suppositions[MOST_SUPPOSITIONS]; /* the likeliest first */
};

static struct path path_into_function(u64 address)
{
	struct path path = { address };

	frame_init(&path.frame);
	return path;
}

static bool is_supposed(const struct start *start, u32 body)
{
	for (u32 i = 0; i < start->count; i++)
		if (start->suppositions[i].kind == AS_NEIGHBOUR &&
		    start->suppositions[i].path.body == body)
			return true;
	return false;
}

static void suppose_neighbours(const struct tracer *tracer, struct start *start)
{
	u64 address = start->address;
	u32 found = 0;

	for (int i = 0; i < MOST_STEPS_BACK && address > start->gap->start; i++) {
		u32 number = tracer->stretch_at[place_in(start->gap, --address)];
		const struct stretch *stretch = &tracer->stretches.items[number];
		const struct body *body = &tracer->bodies.items[stretch->body];

		address = number ? stretch->start : address;
		if (!body->is_known || rule_is_none(stretch->rule) ||
		    is_supposed(start, stretch->body))
			continue;
		start->follows_dispatcher |= !found && body->dispatches;
		start->suppositions[start->count++] = (struct supposition){
			AS_NEIGHBOUR, { start->address, stretch->body, .frame = body->frame }
		};
		if (++found == MOST_NEIGHBOURS)
			return;
	}
}

static void suppose(const struct tracer *tracer, struct start *start)
{
	const struct path *resumption = table_find(&tracer->resumptions, &start->address);

	if (resumption)
		start->suppositions[start->count++] =
			(struct supposition){ AS_RESUMED, *resumption };
	start->suppositions[start->count++] =
		(struct supposition){ AS_FUNCTION, path_into_function(start->address) };
	start->nearest = start->count;
	suppose_neighbours(tracer, start);
}

static bool is_plausible(const struct supposition *supposition)
{
	return !supposition->findings.is_refuted && !supposition->findings.is_unlikely;
}

/* Without a call to judge by, it is a function only if it builds a frame, or lies as one would. */
static bool looks_like_function(const struct start *start, struct findings findings)
{
	if (findings.makes_calls || findings.builds_frame)
		return true;
	return !start->follows_dispatcher && !findings.borrows_frame &&
	       !(start->marks & MARK_TARGET) &&
	       (start->address % FUNCTION_ALIGNMENT == 0 || start->address == start->gap->start ||
		(start->marks & (MARK_LISTED | MARK_MENTIONED)));
}

static const struct supposition *most_plausible(const struct start *start, enum round round)
{
	const struct supposition *first = start->suppositions;
	const struct supposition *neighbour = first + start->nearest, *function = neighbour - 1;

	if (is_plausible(function) && looks_like_function(start, function->findings))
		return function;
	if (first != function && is_plausible(first))
		return first;
	if (neighbour == first + start->count || !is_plausible(neighbour))
		return NULL;
	if (!start->follows_dispatcher &&
	    (round == ROUND_LIKELY || function->findings.builds_frame))
		return NULL;
	if (!is_plausible(function) || function->findings.borrows_frame)
		return neighbour;
	return start->follows_dispatcher && start->address % FUNCTION_ALIGNMENT ? neighbour : NULL;
}

/*
 * Whoever makes a fiber may plant the address of such code as its first return address. It is
 * entered by a return, so it calls on without a frame of its own, and never returns itself.
 */
static bool ends_fiber(const struct start *start)
{
	struct findings findings = start->suppositions[0].findings;

	return (start->marks & (MARKS_OF_WAYS_IN | MARK_AFTER_CALL) & ~MARK_LISTED) ==
		       MARK_MENTIONED &&
	       findings.makes_calls && findings.is_unlikely && !findings.is_refuted &&
	       !findings.builds_frame && !findings.ends_in_jump;
}

static bool keep_if_confirmed(struct tracer *tracer, struct supposition *supposition)
{
	supposition->findings = trace(tracer, &supposition->path, false);
	if (supposition->findings.is_confirmed && !supposition->findings.is_refuted) {
		keep_trace(tracer);
		return true;
	}
	undo_trace(tracer);
	return false;
}

static void try_start(struct tracer *tracer, struct start *start, enum round round,
		      struct row_builder *builder)
{
	const struct supposition *best;

	suppose(tracer, start);
	for (u32 i = 0; i < start->count; i++)
		if (keep_if_confirmed(tracer, &start->suppositions[i]))
			return;
	if (round == ROUND_CONFIRMED || start->gap->is_doubted ||
	    (round < ROUND_TARGETS && (start->marks & MARK_TARGET)))
		return;
	if (ends_fiber(start)) {
		row_builder_plant(builder, start->address);
	} else if ((best = most_plausible(start, round))) {
		trace(tracer, &best->path, false);
		keep_trace(tracer);
	} else if (round == ROUNDS - 1 && start->follows_dispatcher) {
		/* A case or a function: with either, the frame pointer may well be the caller's. */
		trace(tracer, &start->suppositions[start->nearest].path, false);
		spoil_trace(tracer);
	}
}

static void try_starts(struct tracer *tracer, const struct gap *gap, enum round round,
		       struct row_builder *builder)
{
	struct start start = { gap };

	for (u64 address = gap->start; address < gap->end && tracer->budget; address++) {
		u32 place = place_in(gap, address);
		u8 marks = tracer->code->marks[place];

		/* Code after a call is reached from before that, or by a way of its own. */
		if (!(marks & MARK_START) || tracer->stretch_at[place] ||
		    ((marks & MARK_AFTER_CALL) && !(marks & MARKS_OF_WAYS_IN) &&
		     !tracer->stretch_at[place - 1]))
			continue;
		start.address = address;
		start.marks = marks;
		start.count = start.follows_dispatcher = 0;
		try_start(tracer, &start, round, builder);
	}
}

static void trace_called(struct tracer *tracer, const struct gap *gap)
{
	for (u64 address = gap->start; address < gap->end; address++) {
		u32 place = place_in(gap, address);
		struct path path;

		if (!(tracer->code->marks[place] & MARK_CALLED) || tracer->stretch_at[place])
			continue;
		path = path_into_function(address);
		trace(tracer, &path, true);
		keep_trace(tracer);
	}
}

static void add_stretch(struct row_builder *builder, const struct bare_code *code,
			const struct stretch *stretch, bool is_thorough)
{
	const struct gap *gap = gap_at(code, stretch->start);

	if (!rule_is_none(stretch->rule))
		row_builder_patch(builder, LAYER_DERIVED, stretch->start, stretch->end,
				  stretch->rule);
	else if (is_thorough && gap && !gap->is_doubted && !stretch->has_frame_pointer)
		row_builder_patch(builder, LAYER_DERIVED, stretch->start, stretch->end, DEAD_END);
}

static void leave_pending(struct row_builder *builder)
{
	builder->elsewhere = rule_of_kind(RULE_PENDING);
	vec_for_each(span, &builder->spans)
		if (span->is_doubted)
			vec_push(&builder->patches[LAYER_DERIVED],
				 { span->offset, span->end, builder->elsewhere });
}

void derive_rules(struct row_builder *builder, bool is_thorough)
{
	struct bare_code code;
	struct tracer tracer;

	if (!is_thorough)
		leave_pending(builder);
	bare_code_init(&code, builder, is_thorough);
	tracer_init(&tracer, &code);
	vec_for_each(gap, &code.gaps)
		trace_called(&tracer, gap);
	for (enum round round = 0; round < ROUNDS; round++)
		vec_for_each(gap, &code.gaps)
			try_starts(&tracer, gap, round, builder);
	vec_for_each(gap, &code.gaps)
		add_signal_trampoline(builder, gap->start, gap->end);
	vec_for_each(stretch, &tracer.stretches)
		add_stretch(builder, &code, stretch, is_thorough);
	tracer_deinit(&tracer);
	bare_code_deinit(&code);
}
