#include "model/culprit.h"

#include "base/prefix.h"
#include "model/kernel_frames.h"

/* By the starts of their names: code that waits only on behalf of its callers. */
static const char *const system_libraries[] = {
	"libc.so", "libc-", "libpthread", "ld-musl", "libstdc++", "libc++", "[vdso]", NULL,
};
/* What else an interpreter leans on. */
static const char *const helper_libraries[] = { "libm.so", "libm-", "ld-", NULL };

static bool is_user_code(const struct label *label)
{
	return label->kind == LABEL_USER || label->kind == LABEL_JIT;
}

/* Folded stacks without annotations pass kernel frames off as user code of no module. */
static bool is_scheduler(const struct view *view, const struct label *label)
{
	return (label->kind == LABEL_KERNEL || !label->module) &&
	       is_scheduler_function(view_string(view, label->name));
}

static bool serves_script(const struct view *view, const struct label *label)
{
	const char *module = view_string(view, label->module);

	return label->role == ROLE_RUNTIME || starts_with_any(module, system_libraries) ||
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

static u32 level_of_waiter(const struct view *view, const struct view_sample *sample, u32 leaf)
{
	u32 in_kernel = 0, in_library = 0;

	for (u32 level = leaf; level; level--) {
		const struct label *label = view_label(view, sample->labels[level]);

		if (!label_is_code(label) || is_scheduler(view, label))
			continue;
		if (!is_user_code(label))
			in_kernel = in_kernel ?: level;
		else if (!starts_with_any(view_string(view, label->module), system_libraries))
			return label->unnamed && in_library ? in_library : level;
		else if (!label->unnamed)
			in_library = level;
	}
	return in_library ?: in_kernel ?: leaf;
}

u32 culprit_level(const struct view *view, const struct view_sample *sample)
{
	u32 leaf = sample->own_depth - 1;

	while (leaf && !label_is_code(view_label(view, sample->labels[leaf])))
		leaf--;
	if (leaf && sample->source->state != STATE_RUNNING)
		leaf = level_of_waiter(view, sample, leaf);
	return level_of_script(view, sample, leaf);
}
