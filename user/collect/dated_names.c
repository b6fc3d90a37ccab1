#include "collect/dated_names.h"

#include "collect/tally_counts.h"
#include "model/frame_choice.h"
#include "model/language.h"

/*
 * Most addresses have one tenant from their first sample to their last, so each is first asked
 * about for all that time. Only the others are asked about again, for each sample.
 */
enum round {
	ROUND_OF_PLACES,
	ROUND_OF_MOMENTS,
};

struct question {
	u32 location;
	u32 is_script;	      /* a script frame stands for it, and has the better name */
	struct period moment; /* zeroes in the first round */
	/* Not part of the key: */
	struct period when;
	u32 frame;
	bool has_changed;
};

struct dating {
	struct dated_naming naming;
	struct tally *tally;
	const struct services *services;
	u32 module;
	dated_samples samples;
	struct table questions; /* those of both rounds */
	u32 answered;
	u32_vec stack; /* the locations of one sample, leaf first */
};

static void load_stack(struct dating *dating, u32 stack)
{
	const struct profile *profile = dating->tally->profile;

	for (dating->stack.len = 0; stack; stack = profile_stack(profile, stack)->callers)
		vec_push(&dating->stack, profile_stack(profile, stack)->location);
}

/* Marks like "[wasm]" are no names. */
static bool is_script_function(const struct dating *dating, size_t at, bool is_compiled)
{
	const struct profile *profile = dating->tally->profile;
	const struct location *location;

	if (at >= dating->stack.len ||
	    role_of_location(profile, dating->stack.items[at]) != ROLE_SCRIPT)
		return false;
	location = profile_location(profile, dating->stack.items[at]);
	return is_compiled_language(profile_module(profile, location->module)->language) ==
		       is_compiled &&
	       *profile_string(profile, profile_frame(profile, location->frame)->name) != '[';
}

/* False if frame number @at is not generated code. For where script frames lie, see frame_choice.c.
 */
static bool question_at(const struct dating *dating, size_t at, struct question *question)
{
	u32 location = dating->stack.items[at];

	if (profile_location(dating->tally->profile, location)->module != dating->module)
		return false;
	*question =
		(struct question){ location, is_script_function(dating, at + 1, true) ||
						     is_script_function(dating, at - 1, false) };
	return true;
}

static void widen(struct question *question, struct period when)
{
	if (question->is_script)
		return;
	question->when.from_ns =
		question->when.to_ns ? MIN(question->when.from_ns, when.from_ns) : when.from_ns;
	question->when.to_ns = MAX(question->when.to_ns, when.to_ns);
}

/* After the first round: the key under which its answer for a sample of that time is. */
static struct question narrow(const struct dating *dating, struct question key, struct period when)
{
	if (((const struct question *)table_find(&dating->questions, &key))->has_changed)
		key.moment = when;
	return key;
}

static void gather_questions(struct dating *dating, enum round round)
{
	struct question key;

	vec_for_each(dated, &dating->samples) {
		load_stack(dating, dated->sample.user_stack);
		for (size_t i = 0; i < dating->stack.len; i++) {
			if (!question_at(dating, i, &key))
				continue;
			if (round == ROUND_OF_MOMENTS)
				key = narrow(dating, key, dated->when);
			widen(table_insert(&dating->questions, &key, NULL), dated->when);
		}
	}
}

static u32 location_with(struct profile *profile, u32 index, u32 frame)
{
	struct location location = *profile_location(profile, index);

	if (location.frame == frame)
		return index;
	location.variant = location.frame = frame;
	index = profile_add_location(profile, location);
	profile_location(profile, index)->frame = frame;
	return index;
}

static u32 stack_at_its_time(struct dating *dating, const struct dated_sample *dated)
{
	struct profile *profile = dating->tally->profile;
	struct question key;
	u32 stack = 0;

	load_stack(dating, dated->sample.user_stack);
	for (size_t i = dating->stack.len; i-- > 0;) {
		u32 location = dating->stack.items[i];
		const struct question *answered;

		if (question_at(dating, i, &key)) {
			key = narrow(dating, key, dated->when);
			answered = table_find(&dating->questions, &key);
			location = location_with(profile, location, answered->frame);
		}
		stack = profile_add_stack(profile, stack, location);
	}
	return stack;
}

static void finish(struct dating *dating)
{
	vec_for_each(dated, &dating->samples) {
		dated->sample.user_stack = stack_at_its_time(dating, dated);
		tally_add_to_profile(dating->tally, dated->sample, dated->count);
	}
	dating->tally->unfinished--;
	code_release(dating->naming.naming.code);
	vec_deinit(&dating->samples);
	vec_deinit(&dating->stack);
	table_deinit(&dating->questions);
	free(dating);
}

static void ask(struct dating *dating, enum round round)
{
	gather_questions(dating, round);
	for (u32 i = dating->answered; i < dating->questions.len; i++) {
		const struct question *question = table_at(&dating->questions, i);

		vec_push(&dating->naming.asked,
			 { profile_location(dating->tally->profile, question->location)->address,
			   question->when });
	}
	namer_submit(dating->services->namer, &dating->naming);
}

static void take_answers(struct naming *naming)
{
	struct dating *dating = container_of(naming, struct dating, naming.naming);
	bool is_first_round = !dating->answered, has_changed = false;

	for (size_t i = 0; i < naming->names.frames.len; i++) {
		struct question *question = table_at(&dating->questions, dating->answered++);

		question->frame = tally_add_frame(dating->tally, &naming->names.frames.items[i], 0);
		question->has_changed = dating->naming.asked.items[i].has_changed;
		has_changed |= question->has_changed;
	}
	names_deinit(&naming->names);
	vec_deinit(&dating->naming.asked);
	if (is_first_round && has_changed)
		ask(dating, ROUND_OF_MOMENTS);
	else
		finish(dating);
}

void name_dated_samples(struct tally *tally, const struct services *services, u32 index)
{
	struct tally_module *module = &tally->modules.items[index];
	struct dating dating = {
		/* The samples' hold on the code passes to the job. */
		.naming.naming = { .code = module->code, .done = take_answers },
		.tally = tally,
		.services = services,
		.module = index,
		.samples = module->dated,
		.questions = TABLE_OF(struct question, when),
	};

	tally->dated_count -= module->dated.len;
	module->dated = (dated_samples){ 0 };
	tally->unfinished++;
	ask(must_memdup(&dating, sizeof(dating)), ROUND_OF_PLACES);
}
