#include "record/advice.h"

#include "base/clock.h"
#include "model/frame_choice.h"
#include "model/language.h"
#include "record/stats.h"
#include "record/targets.h"
#include "runtime/runtime.h"

static const char *module_name(const struct profile *profile, u32 module)
{
	return basename(profile_string(profile, profile_module(profile, module)->path));
}

static const struct location *location_of(const struct profile *profile, u32 stack)
{
	return profile_location(profile, profile_stack(profile, stack)->location);
}

static char *why_empty(const struct run_info *info, const struct target_settings *target,
		       const struct sampling_settings *sampling)
{
	const struct trigger *first = sampling->triggers.items;

	if (times_waits(first))
		return must_strdup(sampling->min_block_ns
					   ? "no thread waited as long as --min-block; lower it"
					   : "no thread of the target left its CPU");
	if (first->kind != TRIGGER_CLOCK)
		return must_asprintf("the target caused %s %s",
				     sampling->count > 1 ? "too few of" : "no", first->name);
	if (info->duration_ns * sampling->frequency < 5 * NS_PER_S && info->duration_ns < NS_PER_S)
		return must_asprintf(
			"the run was too short for %u Hz; record for longer, or raise -F",
			sampling->frequency);
	if (names_owners(target))
		return must_strdup("no process there used a CPU; --off-cpu shows where they wait");
	if (target->comm || target->cgroup)
		return must_asprintf("no process that matches %s used a CPU; check the %s",
				     target->comm ? "--comm" : "--cgroup",
				     target->comm ? "name against ps -eo comm" : "path");
	if (target->cpus.len && names_tasks(target))
		return must_strdup("the target did not run on those CPUs; try without -C");
	if (names_tasks(target))
		return must_strdup(
			"the target used next to no CPU time; it was sleeping or blocked");
	return must_strdup(
		"the CPUs were idle, or busy outside our PID namespace; -I shows idle time");
}

static char *about_starved(const struct binary *binary)
{
	return must_asprintf("there was too little memory to read %s; raise the cgroup's limit",
			     basename(binary->path));
}

static char *about_missing(const struct binary *binary)
{
	return must_asprintf("%s was gone, or could not be opened",
			     *binary->path ? basename(binary->path) : "a file");
}

/* Of those that leave a stack native, or of the others, which leave a gap in it. */
static enum script_mark worst_script_loss(const struct tally *tally, bool leaves_native)
{
	enum script_mark worst = MARK_NONE;

	for (enum script_mark loss = FIRST_SCRIPT_LOSS; loss < SCRIPT_MARKS; loss++)
		if (leaves_stack_native(loss) == leaves_native &&
		    tally->scripts.lost[loss] > tally->scripts.lost[worst])
			worst = loss;
	return worst;
}

static char *about_script_loss(enum script_mark loss, const struct sampling_settings *sampling)
{
	if (loss == LOST_TOO_DEEP)
		return must_asprintf("raise --max-depth above %u", sampling->max_depth);
	return must_asprintf("script frames were lost, as %s%s", run_stats_script_loss(loss),
			     loss == LOST_TOO_LATE ? "; record for longer" : "");
}

static language_set languages_read(const struct tally *tally)
{
	language_set read = 0;

	vec_for_each(module, &tally->modules) {
		const struct runtime_description *runtime =
			module->code ? description_of(module->code) : NULL;

		if (runtime && !runtime->refusal && runtime->loop.parts[0].size)
			read |= 1U << runtime->language;
	}
	return read;
}

/* That of a runtime that is read lacks something only where script frames were lost. */
static char *about_generated(const struct tally *tally, const struct instance *instance,
			     enum lack lack, const struct sampling_settings *sampling)
{
	enum script_mark native = worst_script_loss(tally, true),
			 gap = worst_script_loss(tally, false);
	enum script_mark loss =
		tally->scripts.lost[native] > tally->scripts.lost[gap] ? native : gap;

	return instance->runtime->advise(instance, lack, languages_read(tally))
		       ?: loss ? about_script_loss(loss, sampling)
			       : must_strdup("the runtime's own generated code has no names");
}

static char *about_incomplete(const struct tally *tally, const struct sampling_settings *sampling)
{
	const struct walk_failure *worst = NULL;
	enum script_mark loss = worst_script_loss(tally, false);
	const struct instance *instance;
	const struct binary *binary;
	const char *name;

	table_for_each(struct walk_failure, failure, &tally->failures)
		if (!worst || failure->samples > worst->samples)
			worst = failure;
	if (loss && (!worst || tally->scripts.lost[loss] > worst->samples))
		return about_script_loss(loss, sampling);
	if (!worst)
		return must_strdup("");
	if (worst->end == WALK_TRUNCATED)
		return must_asprintf("raise --max-depth above %u", sampling->max_depth);
	if (sampling->frame_pointers_only)
		return must_strdup("frame pointers are missing; try without --unwind fp");
	instance = instance_of(tally->modules.items[worst->module].code);
	if (instance)
		return about_generated(tally, instance, LACKS_CALLERS, sampling);
	binary = binary_of(tally->modules.items[worst->module].code);
	if (binary && binary->kind == BINARY_MISSING)
		return about_missing(binary);
	if (binary && binary->starved)
		return about_starved(binary);
	name = module_name(tally->profile, worst->module);
	if (worst->end == WALK_NO_RULE && *name)
		return must_asprintf("%s lacks unwind information; -v says more", name);
	return must_strdup("-v says where and why");
}

/* Generated code weighs more, as one flag cures its callers too; what a view hides, less. */
static u64 weight_of_unnamed(const struct profile *profile, u32 stack, struct chosen_stack *mixed)
{
	u32 leaf = profile_stack(profile, stack)->location;

	if (role_of_location(profile, leaf) == ROLE_NATIVE)
		return 1024;
	choose_frames(profile, stack, FRAMES_MIXED, mixed);
	if (mixed->locations.items[0] != leaf)
		return 1;
	return role_of_location(profile, leaf) == ROLE_NAMELESS_GENERATED ? 16 * 1024 : 1024;
}

/* That of an interpreter's JIT is the interpreter's, which needs no perf map. */
static u32 module_to_blame(const struct profile *profile, u32 stack)
{
	u32 leaf = profile_stack(profile, stack)->location;
	u32 callers = profile_stack(profile, stack)->callers;
	u32 caller = callers ? location_of(profile, callers)->module : 0;

	if (role_of_location(profile, leaf) == ROLE_NAMELESS_GENERATED && caller &&
	    language_facts(profile_module(profile, caller)->language)->has_jit &&
	    !is_script_module(profile_module(profile, caller)))
		return caller;
	return profile_location(profile, leaf)->module;
}

/* The module with the most samples whose leaf has no name; 0 if there is none. */
static u32 worst_unnamed_module(const struct profile *profile)
{
	AUTO_FREE u64 *unnamed = must_calloc(profile->modules.len, sizeof(*unnamed));
	struct chosen_stack mixed = { 0 };
	u32 worst = 0;

	table_for_each(struct sample, sample, &profile->samples) {
		u32 leaves[] = { sample->user_stack, sample->kernel_stack };

		for (size_t i = 0; i < ARRAY_SIZE(leaves); i++) {
			const struct location *leaf =
				leaves[i] ? location_of(profile, leaves[i]) : NULL;
			u32 module;

			if (!leaf || profile_frame(profile, leaf->frame)->symbol)
				continue;
			module = module_to_blame(profile, leaves[i]);
			unnamed[module] +=
				sample->value * weight_of_unnamed(profile, leaves[i], &mixed);
			if (unnamed[module] > unnamed[worst])
				worst = module;
		}
	}
	vec_deinit(&mixed.locations);
	return worst;
}

/* Its nameless code shows only in stacks that have no script frames. */
static char *about_interpreter(const struct tally *tally, const struct binary *binary,
			       const struct sampling_settings *sampling)
{
	enum script_mark loss = worst_script_loss(tally, true);
	AUTO_FREE char *title = runtime_title(&binary->runtime);

	if (binary->runtime.refusal)
		return runtime_refusal(&binary->runtime);
	if (tally->scripts.lost[loss] > tally->scripts.samples / 100)
		return about_script_loss(loss, sampling);
	return must_asprintf("the frames of %s are read; only the interpreter's own code, as at "
			     "its start, lacks names",
			     title);
}

static char *about_unnamed(const struct tally *tally, const struct sampling_settings *sampling)
{
	enum script_mark gap = worst_script_loss(tally, false);
	u32 module = worst_unnamed_module(tally->profile);
	struct code *code = tally->modules.items[module].code;
	const struct instance *instance = instance_of(code);
	const struct binary *binary = binary_of(code);

	/* A gap is never a leaf, but may be what a view shows last. */
	if (tally->scripts.lost[gap] > tally->scripts.samples / 100 &&
	    (!module || (binary && binary->runtime.language)))
		return about_script_loss(gap, sampling);
	if (!module)
		return must_strdup("");
	if (instance)
		return about_generated(tally, instance, LACKS_NAMES, sampling);
	if (!binary)
		return must_strdup(
			"kernel names take CAP_SYSLOG, and kernel.kptr_restrict below 2");
	if (binary->kind == BINARY_MISSING)
		return about_missing(binary);
	if (binary->starved)
		return about_starved(binary);
	if (binary_debug_fault(binary))
		return must_asprintf("cannot read debug information of %s: %s",
				     basename(binary->path), binary_debug_fault(binary));
	if (binary->runtime.language)
		return about_interpreter(tally, binary, sampling);
	return must_asprintf("install the debug symbols of %s, or try --debuginfod; "
			     "profile doctor -p PID names the package",
			     basename(binary->path));
}

static string_id keep(struct profile *profile, char *text)
{
	string_id id = profile_intern(profile, text);

	free(text);
	return id;
}

void give_advice(struct tally *tally, const struct target_settings *target,
		 const struct sampling_settings *sampling)
{
	struct profile *profile = tally->profile;
	struct run_info *info = &profile->info;

	if (!profile->samples.len)
		info->why_empty = keep(profile, why_empty(info, target, sampling));
	info->lost_advice = profile_intern(
		profile, sampling->triggers.items[0].kind == TRIGGER_CLOCK
				 ? "the buffers were full; lower -F"
				 : "the buffers were full; narrow the target, or raise -c");
	info->incomplete_advice = keep(profile, about_incomplete(tally, sampling));
	info->unnamed_advice = keep(profile, about_unnamed(tally, sampling));
}
