#include "model/traits.h"

#include "base/prefix.h"
#include "model/kernel_frames.h"

bool is_system_library(const char *module)
{
	static const char *const starts[] = {
		"libc.so", "libc-", "libpthread", "ld-musl", "libstdc++", "libc++", "[vdso]", NULL,
	};

	return starts_with_any(module, starts);
}

static bool contains_any(const char *text, const char *const *parts)
{
	for (; *parts; parts++)
		if (strstr(text, *parts))
			return true;
	return false;
}

/* The name of a template's instance starts with its return type. */
static const char *without_return_type(const char *name)
{
	const char *start = name;
	int depth = 0;

	for (const char *at = name; *at && (depth || *at != '('); at++) {
		depth += (*at == '<') - (*at == '>');
		if (!depth && *at == ' ')
			start = at + 1;
	}
	return start;
}

/* Much of a library ends up in the program itself: inlined, instantiated or linked in. */
static bool is_library(const struct view *view, const struct label *label, const char *name)
{
	static const char *const names[] = {
		"std::",
		"__gnu_cxx::",
		"__gthread_",
		"pthread_",
		"__pthread_",
		"___pthread_",
		"__lll_",
		"__futex_",
		"syscall.",
		"internal/",
		"os.",
		"runtime/internal/",
		"jdk.internal.",
		"sun.misc.Unsafe.",
		"java.util.concurrent.",
		"java.lang.Thread.",
		"java.lang.Object.",
		NULL,
	};
	static const char *const rust_names[] = { "core::",  "alloc::",	 "<std::",
						  "<core::", "<alloc::", NULL };
	static const char *const folders[] = { "/include/c++/", "/usr/lib/gcc/", "/rustc/", NULL };
	static const char *const scripts[] = { "threading.py", "thread.py", "queue.py", NULL };
	const char *module = view_string(view, label->module);
	bool is_cpp = strchr(name, '('); /* only its names have parameters */

	return is_system_library(module) ||
	       (label->language == LANGUAGE_JAVA && label->role == ROLE_STUB) ||
	       starts_with_any(name, names) || (!is_cpp && starts_with_any(name, rust_names)) ||
	       contains_any(view_string(view, label->file), folders) ||
	       (label->language && starts_with_any(module, scripts));
}

static bool is_boilerplate(const char *name)
{
	static const char *const whole[] = {
		"_start",
		"clone",
		"clone3",
		"start_thread",
		"execute_native_thread_routine",
		"runtime.goexit",
		"runtime.main",
	};
	static const char *const starts[] = {
		"__libc_start_",
		"__clone",
		"ret_from_fork",
		"__invoke",
		"std::__invoke",
		"std::_Function_handler<",
		"core::ops::function::",
		"java.lang.Thread.run",
		NULL,
	};

	for (size_t i = 0; i < ARRAY_SIZE(whole); i++)
		if (!strcmp(name, whole[i]))
			return true;
	return starts_with_any(name, starts) || is_system_call_entry(name);
}

u8 find_traits(const struct view *view, const struct label *label)
{
	static const char *const contenders[] = {
		"mutex_lock", "mutex::lock", "Mutex::lock",	     "lll_lock_wait", "rwlock",
		"RwLock",     "Lock.lock",   "ObjectMonitor::enter", "take_gil",      "flock",
		"setlk",      "rwsem",	     "io_schedule",	     "jbd2",	      NULL,
	};
	static const char *const semaphores[] = { "sem_wait", "sem_clockwait", "sem_timedwait",
						  NULL };
	const char *name = without_return_type(view_string(view, label->name));
	u8 traits = TRAITS_KNOWN;

	if (!label_is_code(label))
		return traits;
	/* Folded stacks without annotations pass kernel frames off as user code of no module. */
	if ((label->kind == LABEL_KERNEL || !label->module) && is_scheduler_function(name))
		traits |= TRAIT_SCHEDULER;
	if (label->kind == LABEL_KERNEL && is_waking_function(name))
		traits |= TRAIT_SCHEDULER;
	if (label->kind != LABEL_KERNEL && is_library(view, label, name))
		traits |= TRAIT_LIBRARY;
	return traits | (is_boilerplate(name) ? TRAIT_BOILERPLATE : 0) |
	       (contains_any(name, contenders) ? TRAIT_CONTENDS : 0) |
	       (contains_any(name, semaphores) ? TRAIT_SEMAPHORE : 0);
}

/*
 * Library code outside the user's first function only starts a thread. Of that below a waiting
 * function, the call that it made is enough.
 */
void find_telling_levels(const struct view *view, const struct view_sample *sample, u32 culprit,
			 u32_vec *levels)
{
	bool waits = sample->source->state != STATE_RUNNING, has_begun = false;
	u8 dull_traits = TRAIT_BOILERPLATE | (waits ? TRAIT_SCHEDULER : 0);
	bool is_users = !(traits_at(view, sample, culprit) & TRAIT_LIBRARY);

	for (u32 level = culprit; level && !is_users; level--)
		is_users = label_is_code(view_label(view, sample->labels[level])) &&
			   !(traits_at(view, sample, level) & (TRAIT_LIBRARY | TRAIT_BOILERPLATE));
	levels->len = 0;
	for (u32 level = 0; level < sample->own_depth; level++) {
		u8 traits = traits_at(view, sample, level);
		bool is_dull = (traits & dull_traits) ||
			       ((traits & TRAIT_LIBRARY) &&
				((is_users && !has_begun) || (waits && level > culprit + 1)));

		if (is_dull && level != culprit)
			continue;
		has_begun |= label_is_code(view_label(view, sample->labels[level]));
		vec_push(levels, level);
	}
}
