/* An interpreter's description and its memory, which are walked, named, interleaved and shown. */
#include "../unit/made_python.h"
#include "collect/script_stacks.h"
#include "fuzz.h"
#include "model/view.h"
#include "worker/python_layouts.h"

#define MAX_DEPTH 64

struct input_header {
	struct runtime_description runtime;
	u64 sleeps_on;
	u32 places[6];
};

static void show(const struct profile *profile)
{
	for (enum frame_choice choice = 0; choice < FRAME_CHOICES; choice++) {
		AUTO_VIEW struct view view = { 0 };
		struct view_sample sample;

		succeeded(view_init(&view, profile,
				    &(struct view_options){ .frames = choice, .lines = true }));
		assert(view_get(&view, 0, &sample) && sample.depth);
	}
}

static void join_and_show(const struct two_stacks *stacks, const byte_vec *pieces)
{
	struct script_frames frames = { stacks->script.items, stacks->script.len, LANGUAGE_PYTHON };
	struct profile *profile = profile_create();
	struct sample sample = { profile_add_task(profile, (struct task){ 0 }), .value = 1 };
	struct script_outcome outcome;
	struct script_stacks scripts;

	script_stacks_init(&scripts, profile);
	script_functions_add_all(&scripts.functions, cursor_over_bytes(pieces));
	vec_for_each(place, stacks->places)
		sample.user_stack = profile_add_stack(
			profile, sample.user_stack,
			profile_add_location(profile, (struct location){ *place }));
	sample.user_stack =
		script_stacks_join_frames(&scripts, sample.user_stack, frames, &outcome);
	/* What the walk has not marked as lost has come whole. */
	vec_for_each(frame, &stacks->script)
		assert(frame->function < SCRIPT_MARKS ||
		       script_functions_find(&scripts.functions, frame->function));
	profile_add_sample(profile, sample);
	show(profile);
	script_stacks_deinit(&scripts);
	profile_destroy(profile);
}

void fuzz_one(struct cursor input)
{
	CLEANUP(made_python_deinit) struct made_python python = { 0 };
	AUTO_BYTES byte_vec pieces = { 0 };
	struct input_header header;
	struct two_stacks stacks = { .places = &(u32_vec){ header.places,
							   ARRAY_SIZE(header.places) } };

	cursor_copy(&input, &header, sizeof(header));
	python.memory = exact_copy(input);
	python.source = (struct script_source){ made_python_read, header.runtime,   MADE_BASE, 1,
						MADE_THREAD,	  header.sleeps_on, MAX_DEPTH };
	/* The same bytes serve as what a file has published. */
	find_python_layout(input, &header.runtime);

	replay_script(&python.source, &stacks, &pieces);
	assert(stacks.script.len <= MAX_DEPTH + 1);
	interleave_stacks(&stacks);
	for (size_t i = 0; i < stacks.script.len; i++)
		assert(stacks.script.items[i].level <=
		       (i ? stacks.script.items[i - 1].level : stacks.places->len));
	join_and_show(&stacks, &pieces);
	vec_deinit(&stacks.script);
}

void fuzz_write_seeds(struct seeds *seeds)
{
	for (u8 minor = 8; minor <= 12; minor++) {
		CLEANUP(made_python_deinit) struct made_python python;
		struct input_header header = { .places = { 1, 8, 17, MADE_BASE, 2 * MADE_BASE } };
		AUTO_BYTES byte_vec seed = { 0 };
		u64 frame;

		made_python_init(&python, minor);
		frame = minor >= 12 ? made_frame(&python, 0, 0) : 0;
		frame = made_frame(&python, made_code(&python, "<module>", "/a/__init__.py", 16),
				   frame);
		frame = made_frame(&python, made_code(&python, "Cart.total", "cart.py", 16), frame);
		made_thread(&python, MADE_THREAD, frame);
		made_thread(&python, 1, 0);
		header.runtime = python.source.runtime;
		header.sleeps_on = minor % 2 ? MADE_BASE + header.runtime.python.gil : 0;
		vec_append(&seed, &header, sizeof(header));
		vec_append(&seed, python.memory.items, python.memory.len);
		seeds_add(seeds, seed.items, seed.len);
	}
}
