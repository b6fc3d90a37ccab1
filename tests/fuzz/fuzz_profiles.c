/* Two bytes of options, then a saved profile, which is read and written in every format. */
#include "base/clock.h"
#include "base/gzip.h"
#include "format/format.h"
#include "format/pprof.h"
#include "fuzz.h"
#include "parse/load.h"

enum option {
	OPTION_ROOT = 7, /* an enum view_root */
	OPTION_DIFFERENTIAL = 1 << 3,
	OPTION_COMPARE = 1 << 4, /* it with two of it merged */
	OPTION_ANNOTATIONS = 1 << 5,
	OPTION_DELIMITED = 1 << 6,
	OPTION_NO_USER_STACKS = 1 << 7,
	OPTION_NO_KERNEL_STACKS = 1 << 8,
	OPTION_LINES = 1 << 9,
	OPTION_NO_INLINE = 1 << 10,
	OPTION_NO_DEMANGLE = 1 << 11,
	OPTION_FOCUS = 1 << 12,
	OPTION_TERMINAL = 1 << 13,
	OPTION_NARROW = 1 << 14,
};

static struct format_options options_of(u32 bits)
{
	struct format_options options = {
		.view = { .by = (bits & OPTION_ROOT) % (ROOT_BCC + 1),
			  .annotations = bits & OPTION_ANNOTATIONS,
			  .delimited = bits & OPTION_DELIMITED,
			  .no_user_stacks = bits & OPTION_NO_USER_STACKS,
			  .no_kernel_stacks = bits & OPTION_NO_KERNEL_STACKS,
			  .lines = bits & OPTION_LINES,
			  .no_inline = bits & OPTION_NO_INLINE,
			  .no_demangle = bits & OPTION_NO_DEMANGLE,
			  .focus = bits & OPTION_FOCUS ? "main" : NULL },
	};

	if (bits & OPTION_TERMINAL)
		options.terminal = (struct terminal){ bits & OPTION_NARROW ? 20 : 100, true, true };
	return options;
}

/* NULL if the file is refused. */
static struct profile *load(struct cursor file, enum folded_column column, int times)
{
	CLEANUP(merge_deinit) struct merge merge;

	merge_init(&merge);
	merge.name = "input";
	while (times--) {
		AUTO_BYTES byte_vec bytes = exact_copy(file);

		if (!succeeded(load_bytes(&merge, &bytes, &(struct load_options){ column })))
			return NULL;
	}
	return merge_finish(&merge);
}

/* Of @comparison, or if that is NULL, of @profile. */
static void write_all_formats(const struct profile *profile, const struct comparison *comparison,
			      const struct format_options *options)
{
	AUTO_FREE char *names = format_list_names();

	for (char *rest = names; rest;) {
		const struct format *format = format_by_name(strsep(&rest, ", "));
		AUTO_FREE char *text = NULL;
		size_t size;
		FILE *out;

		if (!format || (comparison && !format->write_diff))
			continue;
		out = open_memstream(&text, &size);
		succeeded(comparison ? format->write_diff(out, comparison, options)
				     : format->write(out, profile, options));
		fclose(out);
		/* No name may reach a terminal with a control character in it. */
		if (!format->is_binary && !options->terminal.colour)
			assert(strcspn(text, "\a\b\r\033") == size);
	}
}

void fuzz_one(struct cursor input)
{
	u32 bits = cursor_uint(&input, 2);
	struct format_options options = options_of(bits);
	struct profile *before =
		load(input, bits & OPTION_DIFFERENTIAL ? BEFORE_COUNT : ONLY_COUNT, 1);
	CLEANUP(comparison_deinit) struct comparison comparison = { 0 };
	struct profile *after = NULL;

	if (bits & OPTION_DIFFERENTIAL)
		after = load(input, AFTER_COUNT, 1);
	else if (bits & OPTION_COMPARE)
		after = load(input, ONLY_COUNT, 2);
	if (before && !after)
		write_all_formats(before, NULL, &options);
	else if (before &&
		 succeeded(comparison_init(&comparison, before, after, &options.view, BY_CHOICE)))
		write_all_formats(NULL, &comparison, &options);
	profile_destroy(before);
	profile_destroy(after);
}

static void add_seed(struct seeds *seeds, u16 options, const void *file, size_t size)
{
	AUTO_BYTES byte_vec seed = { 0 };

	vec_append(&seed, &options, sizeof(options));
	vec_append(&seed, file, size);
	seeds_add(seeds, seed.items, seed.len);
}

/* Gives the profile what folded stacks cannot say, and saves it with and without gzip. */
static void add_as_pprof(struct seeds *seeds, const char *folded, u64 period_ns, u64 duration_ns)
{
	struct profile *profile = load(cursor_over(folded, strlen(folded)), ONLY_COUNT, 1);
	string_id name = profile_intern(profile, "/app.service");
	AUTO_BYTES byte_vec packed = { 0 };
	AUTO_BYTES byte_vec plain = { 0 };

	profile->info =
		(struct run_info){ duration_ns, duration_ns, 4, name, name, .lost_advice = name };
	profile->metrics.items[0].period_ns = period_ns;
	vec_push(&profile->metrics, { name, profile_intern(profile, UNIT_EVENTS), .lost = 1 });
	table_for_each(struct task, task, &profile->tasks)
		*task = (struct task){ task->comm, task->comm, name, 7, 8 };
	for (u32 i = 1; i < profile->frames.len; i += 2) {
		struct frame *frame = table_at(&profile->frames, i);

		frame->file = name;
		frame->line = i;
	}
	pprof_pack(profile, &packed);
	succeeded(gzip_unpack(&packed, &plain, MIB));
	add_seed(seeds, 0, packed.items, packed.len);
	add_seed(seeds, OPTION_LINES | ROOT_TID, plain.items, plain.len);
	add_seed(seeds, OPTION_COMPARE | OPTION_TERMINAL, plain.items, plain.len);
	profile_destroy(profile);
}

void fuzz_write_seeds(struct seeds *seeds)
{
	static const char cpu[] = "# comment\napp;main;a::b<c>(d);e_[i];read_[k] 120\r\n"
				  "app;[incomplete];libc.so+0x1a;-;write 2.55e1\n"
				  "node;[truncated];js_[j];\xe6\xbc\xa2\"&\x1b 0.5\n[lost] 3\n";
	static const char waits[] =
		"app;main;poll;[sleeping] 900\napp;main;[preempted] 40\napp;f 7\n";
	static const char differential[] = "app;main;f 100 900\napp;main;g 500 0\napp;h 0 3\n";
	static const char huge[] = "app;main;f 2000000000000000000\napp;main 1\n";
	static const u16 utf16[] = u"\ufeffapp;main;f 12\n";

	add_seed(seeds, OPTION_ANNOTATIONS, cpu, strlen(cpu));
	add_seed(seeds, OPTION_TERMINAL, waits, strlen(waits));
	add_seed(seeds, OPTION_DIFFERENTIAL, differential, strlen(differential));
	add_seed(seeds, 0, utf16, sizeof(utf16) - sizeof(*utf16));
	add_seed(seeds, OPTION_COMPARE, huge, strlen(huge));
	add_as_pprof(seeds, cpu, NS_PER_MS, NS_PER_S);
	add_as_pprof(seeds, waits, NS_PER_MS, NS_PER_S);
	/* Mutations seldom make a number longer, for the sizes around it would have to follow. */
	add_as_pprof(seeds, huge, INT64_MAX, 1);
	add_as_pprof(seeds, huge, 1, INT64_MAX);
}
