#include "parse/perf_stack.h"

#include <fnmatch.h>

#include "base/prefix.h"
#include "parse/readers.h"

#define KERNEL_SPACE 0xff00000000000000

static const char *dso_of(struct profile *profile, const struct perf_frame *frame)
{
	const char *dso = profile_string(profile, intern_cursor(profile, frame->dso));

	return strcmp(dso, UNKNOWN_NAME) != 0 ? dso : "";
}

static bool is_jit(const char *dso)
{
	const char *name = basename(dso);

	return (*name == 'p' && !fnmatch("perf-[0-9]*.map", name, 0)) ||
	       (*name == 'j' && !fnmatch("jitted-[0-9]*.so", name, 0)) || starts_with(dso, "[JIT]");
}

static bool is_module_file(const char *dso)
{
	const char *ending = strstr(basename(dso), ".ko");

	return ending && (!ending[3] || ending[3] == '.');
}

/* The kernel and its modules have their names in brackets, but so have some mappings. */
static bool is_in_kernel(struct profile *profile, const struct perf_frame *frame)
{
	static const char *const mappings[] = {
		"[vdso", "[vsyscall]", "[heap]",    "[stack",	 "[anon",
		"[JIT]", "[uprobes",   "[vectors]", "[sigpage]", NULL,
	};
	const char *dso = dso_of(profile, frame);

	if (*dso == '[')
		return !starts_with_any(dso, mappings);
	/* perf ends a walk that failed with the address -1. */
	return is_module_file(dso) ||
	       (frame->address >= KERNEL_SPACE && frame->address != UINT64_MAX);
}

/* From the leaf only, because a walk of a user stack may go astray to any address. */
static size_t count_kernel_frames(struct profile *profile, const struct perf_sample *source)
{
	size_t count = 0;

	for (size_t i = 0; i < source->frames.len; i++) {
		if (is_in_kernel(profile, &source->frames.items[i]))
			count = i + 1;
		else if (!source->frames.items[i].is_inlined)
			break;
	}
	return count;
}

/* "[ext4]" for that or for "/lib/modules/.../ext4.ko.xz"; none for the kernel itself. */
static string_id component_of(struct profile *profile, const char *dso)
{
	AUTO_FREE char *name = NULL;

	if (starts_with(dso, "bpf_"))
		return profile_intern(profile, "[bpf]");
	if (*dso == '[' && !starts_with(dso, "[kernel"))
		return profile_intern(profile, dso);
	if (!is_module_file(dso))
		return 0;
	name = must_asprintf("[%.*s]", (int)strcspn(basename(dso), "."), basename(dso));
	return profile_intern(profile, name);
}

static struct module module_of(struct profile *profile, const char *dso, bool in_kernel)
{
	if (in_kernel)
		return (struct module){ profile_intern(profile, KERNEL_MODULE), CODE_KERNEL };
	if (is_jit(dso))
		return (struct module){ profile_intern(profile, JIT_MODULE), CODE_JIT };
	/* It would be taken for the kernel's when it is read back. */
	if (starts_with(dso, "[kernel") || starts_with(dso, "//anon"))
		dso = "";
	return (struct module){ profile_intern(profile, dso), CODE_USER };
}

static string_id stand_in_name(struct profile *profile, const struct location *location)
{
	const struct module *module = profile_module(profile, location->module);
	AUTO_FREE char *name = NULL;

	if (module->kind == CODE_USER && module->path && location->address)
		name = name_by_offset(profile_string(profile, module->path), location->address);
	return profile_intern(profile, name ?: UNKNOWN_NAME);
}

static void add_frame(struct profile *profile, const struct perf_frame *source, string_id component,
		      struct location *location)
{
	string_id symbol = intern_cursor(profile, source->symbol);

	if (!strcmp(profile_string(profile, symbol), UNKNOWN_NAME))
		symbol = 0;
	location->variant = location->frame = profile_add_frame(
		profile, (struct frame){ symbol ?: stand_in_name(profile, location), symbol,
					 intern_cursor(profile, source->file), source->line,
					 location->frame, component });
}

/*
 * Takes the outermost of the *@left frames, and those inlined into it. That may be marked as
 * inlined itself, and then has no DSO: perf does so where a function's symbol is an alias.
 */
static u32 take_location(struct profile *profile, const struct perf_sample *source, size_t *left,
			 bool in_kernel)
{
	const struct perf_frame *frames = source->frames.items, *outer = &frames[*left - 1];
	const char *dso = dso_of(profile, outer);
	struct module module = module_of(profile, dso, in_kernel);
	string_id component = in_kernel ? component_of(profile, dso) : 0;
	/* perf prints an offset in the file only in a call graph, and early versions never. */
	bool keeps_address = module.kind != CODE_USER ||
			     (source->has_call_graph && outer->address <= UINT32_MAX);
	struct location location = { keeps_address ? outer->address : 0,
				     profile_add_module(profile, module) };

	do
		add_frame(profile, &frames[--*left], component, &location);
	while (*left && frames[*left - 1].is_inlined &&
	       frames[*left - 1].address == outer->address);
	return profile_add_location(profile, location);
}

void perf_add_stacks(struct profile *profile, const struct perf_sample *source,
		     struct sample *sample)
{
	size_t kernel_frames = count_kernel_frames(profile, source);

	for (size_t left = source->frames.len; left;) {
		bool in_kernel = left <= kernel_frames;
		u32 *stack = in_kernel ? &sample->kernel_stack : &sample->user_stack;

		*stack = profile_add_stack(profile, *stack,
					   take_location(profile, source, &left, in_kernel));
	}
}
