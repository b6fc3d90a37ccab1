/* A runtime's description and its memory, which are walked, named, interleaved and shown. */
#include "../unit/made_python.h"
#include "collect/script_stacks.h"
#include "fuzz.h"
#include "languages/python/layouts.h"
#include "model/view.h"

#define MAX_DEPTH 64

struct input_header {
	struct runtime_description runtime;
	u64 sleeps_on;
	struct script_entry entry;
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

static bool has_mark(const struct two_stacks *stacks, enum script_mark mark)
{
	vec_for_each(frame, &stacks->script)
		if (frame->function == mark)
			return true;
	return false;
}

/* Nearly any address leads somewhere, so that chance gets far into compiled code. */
static bool read_around(struct script_source *source, void *to, size_t size, u64 address)
{
	const byte_vec *memory = &container_of(source, struct made_python, source)->memory;

	for (size_t i = 0; memory->len && i < size; i++)
		((u8 *)to)[i] = memory->items[(address + i) % memory->len];
	return memory->len && (s64)address > 0;
}

static void join_and_show(const struct two_stacks *stacks, struct cursor pieces,
			  enum language language)
{
	struct script_frames frames = { stacks->script.items, stacks->script.len, language };
	struct profile *profile = profile_create();
	struct sample sample = { profile_add_task(profile, (struct task){ 0 }), .value = 1 };
	struct name_piece_record piece;
	struct script_outcome outcome;
	struct script_stacks scripts;

	script_stacks_init(&scripts, profile);
	while (cursor_copy(&pieces, &piece, sizeof(piece)))
		script_functions_add(&scripts.functions, &piece, cursor_take(&pieces, piece.size));
	vec_for_each(place, stacks->places)
		sample.user_stack = profile_add_stack(
			profile, sample.user_stack,
			profile_add_location(profile, (struct location){ *place }));
	sample.user_stack =
		script_stacks_join_frames(&scripts, sample.user_stack, frames, &outcome);
	/* What the walk has not marked as lost has come whole, unless its steps ran out. */
	assert(!outcome.unsent_names || has_mark(stacks, LOST_NAME_NOT_SENT) ||
	       (language != LANGUAGE_PYTHON && outcome.loss == LOST_GARBAGE));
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
	header.runtime.language = 1 + (u8)(header.runtime.language - 1) % (LANGUAGES - 1);
	python.source = (struct script_source){
		header.runtime.language == LANGUAGE_PYTHON ? made_python_read : read_around,
		header.runtime,
		MADE_BASE,
		1,
		MADE_THREAD,
		header.sleeps_on,
		.entry = { header.entry.regs, header.places[0] & 2, header.places[0] & 4 },
		.max_depth = MAX_DEPTH,
	};
	/* The same bytes serve as what a file has published. */
	find_python_layout(input, &header.runtime);

	replay_script(&python.source, &stacks, &pieces);
	assert(stacks.script.len <= MAX_DEPTH + 1);
	interleave_stacks(&stacks);
	for (size_t i = 0; i < stacks.script.len; i++)
		assert(stacks.script.items[i].level <=
		       (i ? stacks.script.items[i - 1].level : stacks.places->len));
	join_and_show(&stacks, cursor_over_bytes(&pieces), header.runtime.language);
	vec_deinit(&stacks.script);
}

/* With all offsets zero, memory that is full of one small word makes some sense to each. */
static void write_uniform_seed(struct seeds *seeds, enum language language, u64 word)
{
	struct input_header header = { .runtime.language = language, .places = { 6 } };
	AUTO_BYTES byte_vec seed = { 0 };

	header.runtime.loop.parts[0].size = 1ULL << 40;
	if (language == LANGUAGE_JAVA) {
		header.runtime.hotspot.heaps[0].end = 1ULL << 40;
		header.runtime.hotspot.nmethod.size = word;
		header.runtime.hotspot.variables.interpreter = sizeof(word);
	}
	register_set(&header.entry.regs, REGISTER_IP, word);
	register_set(&header.entry.regs, REGISTER_SP, KIB);
	register_set(&header.entry.regs, REGISTER_FP, 2 * KIB);
	vec_append(&seed, &header, sizeof(header));
	for (int i = 0; i < 64; i++)
		vec_append(&seed, &word, sizeof(word));
	seeds_add(seeds, seed.items, seed.len);
}

void fuzz_write_seeds(struct seeds *seeds)
{
	for (enum language language = LANGUAGE_PYTHON + 1; language < LANGUAGES; language++) {
		u64 word = is_compiled_language(language) ? 256 : 64 * KIB;

		write_uniform_seed(seeds, language, word);
		write_uniform_seed(seeds, language, word + 1);
	}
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
