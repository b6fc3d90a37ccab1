#include "model/culprit.h"

#include "base/prefix.h"
#include "model/traits.h"

/* What an interpreter leans on, beside the system's libraries. */
static const char *const helper_libraries[] = { "libm.so", "libm-", "ld-", NULL };

static bool is_user_code(const struct label *label)
{
	return label->kind == LABEL_USER || label->kind == LABEL_JIT;
}

static bool serves_script(const struct view *view, const struct label *label)
{
	const char *module = view_string(view, label->module);

	return label->role == ROLE_RUNTIME || is_system_library(module) ||
	       starts_with_any(module, helper_libraries);
}

/* The script frame for which the interpreter has called all from it to @level; or else @level. */
static u32 level_of_script(const struct view *view, const struct view_sample *sample, u32 level)
{
	u32 caller = level;

	if (!sample->has_script || view->options.frames != FRAMES_MIXED)
		return level;
	while (caller && serves_script(view, view_label(view, sample->labels[caller])))
		caller--;
	return view_label(view, sample->labels[caller])->kind == LABEL_JIT ? caller : level;
}

static u32 level_outside_libraries(const struct view *view, const struct view_sample *sample,
				   u32 leaf)
{
	u32 in_kernel = 0, in_library = 0;

	for (u32 level = leaf; level; level--) {
		const struct label *label = view_label(view, sample->labels[level]);
		u8 traits = traits_at(view, sample, level);

		if (!label_is_code(label) || (traits & (TRAIT_SCHEDULER | TRAIT_BOILERPLATE)))
			continue;
		if (!is_user_code(label))
			in_kernel = in_kernel ?: level;
		else if (!(traits & TRAIT_LIBRARY))
			return label->unnamed && in_library ? in_library : level;
		else if (!label->unnamed)
			in_library = level;
	}
	return in_library ?: in_kernel ?: leaf;
}

/* A script has libraries too, which lie outside the interpreter that serves them. */
static u32 level_of_asker(const struct view *view, const struct view_sample *sample, u32 leaf)
{
	u32 level = level_of_script(view, sample, level_outside_libraries(view, sample, leaf));
	u32 outer = level;

	while (sample->has_script && outer && (traits_at(view, sample, outer) & TRAIT_LIBRARY))
		outer--;
	return view_label(view, sample->labels[outer])->kind == LABEL_JIT ? outer : level;
}

static u32 leaf_level(const struct view *view, const struct view_sample *sample)
{
	u32 leaf = sample->own_depth - 1;

	while (leaf && !label_is_code(view_label(view, sample->labels[leaf])))
		leaf--;
	return leaf;
}

u32 culprit_level(const struct view *view, const struct view_sample *sample)
{
	u32 leaf = leaf_level(view, sample);

	if (leaf && (!sample->source || sample->source->state != STATE_RUNNING))
		return level_of_asker(view, sample, leaf);
	return level_of_script(view, sample, leaf);
}

u32 caller_level(const struct view *view, const struct view_sample *sample)
{
	u32 leaf = leaf_level(view, sample);

	while (leaf && view_label(view, sample->labels[leaf])->inlined)
		leaf--;
	return leaf > 1 ? level_of_asker(view, sample, leaf - 1) : 0;
}

u32 named_caller_level(const struct view *view, const struct view_sample *sample, u32 level)
{
	const struct label *label;

	do
		label = view_label(view, sample->labels[--level]);
	while (level && label->unnamed);
	return label_is_code(label) && !(traits_at(view, sample, level) & TRAIT_BOILERPLATE) ? level
											     : 0;
}
