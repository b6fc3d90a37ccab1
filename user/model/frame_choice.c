#include "model/frame_choice.h"

#include "base/prefix.h"
#include "model/language.h"

static bool is_loop(const char *symbol, enum language language)
{
	return starts_with_any(symbol, language_facts(language)->loop_functions);
}

enum frame_role role_of_location(const struct profile *profile, u32 location)
{
	const struct location *at = profile_location(profile, location);
	const struct module *module = profile_module(profile, at->module);
	const struct frame *frame;

	if (!module->language && module->kind != CODE_JIT)
		return ROLE_NATIVE;
	frame = profile_frame(profile, at->frame);
	while (frame->inlined_into)
		frame = profile_frame(profile, frame->inlined_into);
	if (!module->language)
		return frame->symbol ? ROLE_GENERATED : ROLE_NAMELESS_GENERATED;
	if (is_script_module(module))
		return frame->symbol ? ROLE_SCRIPT : ROLE_GAP;
	return !frame->symbol || is_loop(profile_string(profile, frame->symbol), module->language)
		       ? ROLE_PLUMBING
		       : ROLE_RUNTIME;
}

bool has_script_frames(const struct profile *profile)
{
	table_for_each(const struct module, module, &profile->modules)
		if (is_script_module(module))
			return true;
	return false;
}

static bool is_script(enum frame_role role)
{
	return role == ROLE_SCRIPT || role == ROLE_GAP;
}

static bool is_generated(enum frame_role role)
{
	return role == ROLE_GENERATED || role == ROLE_NAMELESS_GENERATED;
}

/* Sifts a stack from the leaf outwards. */
struct sieve {
	const struct profile *profile;
	enum frame_choice choice;
	u32_vec *kept;
	size_t since_script; /* where the frames outside the last script frame begin; 0 before it */
};

/* What a script calls through its runtime is of no interest if that is a script again. */
static void drop_runtime_since_script(struct sieve *sieve)
{
	u32_vec *kept = sieve->kept;
	size_t len = sieve->since_script;

	for (size_t i = len; i < kept->len; i++)
		if (role_of_location(sieve->profile, kept->items[i]) != ROLE_RUNTIME)
			kept->items[len++] = kept->items[i];
	kept->len = len;
}

static void sift(struct sieve *sieve, u32 location, enum frame_role role, enum frame_role callee)
{
	enum frame_choice choice = sieve->choice;
	/* Only a trampoline calls the loop from generated code. It is there to bear the name. */
	bool is_trampoline = is_generated(role) && is_script(callee);

	if (choice == FRAMES_NATIVE) {
		if (!is_script(role))
			vec_push(sieve->kept, location);
	} else if (is_trampoline && role == ROLE_GENERATED) {
		vec_last(sieve->kept) = location;
	} else if (is_script(role)) {
		if (choice == FRAMES_MIXED && sieve->since_script)
			drop_runtime_since_script(sieve);
		vec_push(sieve->kept, location);
		sieve->since_script = sieve->kept->len;
	} else if (choice == FRAMES_ALL ||
		   (choice == FRAMES_MIXED && role != ROLE_PLUMBING && !is_trampoline)) {
		vec_push(sieve->kept, location);
	}
}

void choose_frames(const struct profile *profile, u32 stack, enum frame_choice choice,
		   struct chosen_stack *chosen)
{
	struct sieve sieve = { profile, choice, &chosen->locations };
	enum frame_role callee = ROLE_NATIVE;
	bool has_script = false, has_gap = false;

	chosen->locations.len = 0;
	for (u32 at = stack; at; at = profile_stack(profile, at)->callers) {
		u32 location = profile_stack(profile, at)->location;
		enum frame_role role = role_of_location(profile, location);

		has_script |= is_script(role);
		has_gap |= role == ROLE_GAP;
		vec_push(&chosen->locations, location);
	}
	chosen->has_script = has_script && choice != FRAMES_NATIVE;
	chosen->has_gap = has_gap && choice != FRAMES_NATIVE;
	chosen->is_only_script = has_script && choice == FRAMES_SCRIPT;
	if (!has_script)
		return;
	chosen->locations.len = 0;
	for (u32 at = stack; at; at = profile_stack(profile, at)->callers) {
		u32 location = profile_stack(profile, at)->location;
		enum frame_role role = role_of_location(profile, location);

		sift(&sieve, location, role, callee);
		callee = role;
	}
}
