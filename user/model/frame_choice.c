#include "model/frame_choice.h"

#include "base/prefix.h"
#include "model/language.h"

static bool is_loop(const char *symbol, enum language language)
{
	return starts_with_any(symbol, language_facts(language)->loop_functions);
}

static enum frame_role role_among_scripts(const struct profile *profile, const struct frame *frame)
{
	if (!frame->symbol)
		return ROLE_GAP;
	return strcmp(profile_string(profile, frame->file), STUB_FILE) ? ROLE_SCRIPT : ROLE_STUB;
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
		return role_among_scripts(profile, frame);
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
	return role == ROLE_SCRIPT || role == ROLE_STUB || role == ROLE_GAP;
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
	u32 callee;	     /* the last location, kept or not */
	enum frame_role callee_role;
	size_t jit_end; /* in @kept: just beyond the named code of a JIT; or 0 */
};

static enum language language_of(const struct profile *profile, u32 location)
{
	return profile_module(profile, profile_location(profile, location)->module)->language;
}

static bool is_compiled(const struct profile *profile, u32 location)
{
	return is_compiled_language(language_of(profile, location));
}

static bool has_jit(const struct profile *profile, u32 location)
{
	return language_facts(language_of(profile, location))->has_jit;
}

static const struct frame *frame_at(const struct profile *profile, u32 location)
{
	return profile_frame(profile, profile_location(profile, location)->frame);
}

static const char *symbol_at(const struct profile *profile, u32 location)
{
	return profile_string(profile, frame_at(profile, location)->symbol);
}

/* PCRE2 compiles the patterns of PHP and others, and has no way to name them. */
static bool calls_own_code(const struct profile *profile, u32 location)
{
	return has_jit(profile, location) ||
	       starts_with(symbol_at(profile, location), "pcre2_jit_match");
}

/* The code of an interpreter's JIT is plumbing, unless its process has named it. */
static void sift_jit(struct sieve *sieve)
{
	u32_vec *kept = sieve->kept;

	if (sieve->callee_role == ROLE_GENERATED)
		sieve->jit_end = kept->len;
	while (kept->len > sieve->since_script &&
	       role_of_location(sieve->profile, vec_last(kept)) == ROLE_NAMELESS_GENERATED)
		kept->len--;
}

/* A JIT's names are like "[JIT] total@cart.rb:2" and "TRACE-1$Cart::total$10". */
static bool names_function(const char *text, const char *function)
{
	const char *word = function;

	for (const char *at = function; *at; at++)
		if (strchr(" #.:", *at))
			word = at + 1;
	for (const char *at = text; *word && (at = strstr(at, word)); at++)
		if (at > text && strchr(" :$", at[-1]) && strchr("@$", at[strlen(word)]))
			return true;
	return false;
}

/* Such a name takes the place of the script frame that it names too. Returns the one to show. */
static u32 merge_with_jit(struct sieve *sieve, u32 location)
{
	const struct profile *profile = sieve->profile;
	u32_vec *kept = sieve->kept;
	u32 *named = &kept->items[sieve->jit_end - 1];

	if (!strcmp(profile_string(profile, frame_at(profile, location)->file), BUILTIN_FILE) ||
	    !names_function(symbol_at(profile, *named), symbol_at(profile, location)))
		return location;
	location = *named;
	memmove(named, named + 1, (kept->len-- - sieve->jit_end) * sizeof(*named));
	sieve->since_script -= sieve->since_script >= sieve->jit_end;
	sieve->jit_end = 0;
	return location;
}

/* What a script calls through its runtime is of no interest if that is a script again. */
static void drop_runtime_since_script(struct sieve *sieve)
{
	u32_vec *kept = sieve->kept;
	size_t len = sieve->since_script;

	for (size_t i = len; i < kept->len; i++) {
		if (role_of_location(sieve->profile, kept->items[i]) != ROLE_RUNTIME)
			kept->items[len++] = kept->items[i];
		if (i + 1 == sieve->jit_end)
			sieve->jit_end = len;
	}
	kept->len = len;
}

/*
 * A frame of compiled code comes just outside the generated one that it stands for. Returns the one
 * to show: that one if its process has named it, and not just as its interpreter.
 */
static u32 merge_with_generated(struct sieve *sieve, u32 location)
{
	const struct profile *profile = sieve->profile;
	bool is_named = sieve->callee_role == ROLE_GENERATED &&
			strcmp(profile_string(profile, frame_at(profile, sieve->callee)->name),
			       "Interpreter") != 0;

	if (sieve->kept->len && vec_last(sieve->kept) == sieve->callee &&
	    (is_named || sieve->choice != FRAMES_ALL))
		sieve->kept->len--;
	return is_named ? sieve->callee : location;
}

static void sift_script(struct sieve *sieve, u32 location, enum frame_role role)
{
	/* A gap may stand for many frames, so no name takes its place. */
	bool can_merge = role == ROLE_GAP ? sieve->callee_role == ROLE_NAMELESS_GENERATED
					  : is_generated(sieve->callee_role);

	if (can_merge && is_compiled(sieve->profile, location))
		location = merge_with_generated(sieve, location);
	if (role == ROLE_STUB && (sieve->choice == FRAMES_SCRIPT ||
				  (sieve->choice == FRAMES_MIXED && sieve->since_script)))
		return;
	if (sieve->jit_end)
		location = merge_with_jit(sieve, location);
	if (sieve->choice == FRAMES_MIXED && sieve->since_script)
		drop_runtime_since_script(sieve);
	vec_push(sieve->kept, location);
	if (role != ROLE_STUB)
		sieve->since_script = sieve->kept->len;
}

static void sift(struct sieve *sieve, u32 location, enum frame_role role)
{
	enum frame_choice choice = sieve->choice;
	/* Only a trampoline calls the loop from generated code. It is there to bear the name. */
	bool is_trampoline = is_generated(role) && is_script(sieve->callee_role) &&
			     !is_compiled(sieve->profile, sieve->callee) &&
			     !has_jit(sieve->profile, sieve->callee);

	if (choice == FRAMES_MIXED && is_generated(sieve->callee_role) &&
	    calls_own_code(sieve->profile, location))
		sift_jit(sieve);
	if (choice == FRAMES_NATIVE) {
		if (!is_script(role))
			vec_push(sieve->kept, location);
	} else if (is_trampoline && role == ROLE_GENERATED) {
		vec_last(sieve->kept) = location;
	} else if (is_script(role)) {
		sift_script(sieve, location, role);
	} else if (choice == FRAMES_ALL ||
		   (choice == FRAMES_MIXED && role != ROLE_PLUMBING && !is_trampoline)) {
		vec_push(sieve->kept, location);
	}
	sieve->callee = location;
	sieve->callee_role = role;
}

void choose_frames(const struct profile *profile, u32 stack, enum frame_choice choice,
		   struct chosen_stack *chosen)
{
	struct sieve sieve = { profile, choice, &chosen->locations };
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

		sift(&sieve, location, role_of_location(profile, location));
	}
}
