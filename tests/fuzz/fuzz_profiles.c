/* Four bytes of options, then a saved profile, which is read and written in every format. */
#include "base/clock.h"
#include "base/gzip.h"
#include "format/format.h"
#include "format/pprof.h"
#include "fuzz.h"
#include "model/timeline.h"
#include "parse/load.h"

enum option {
	OPTION_ROOT = 7, /* an enum view_root, with OPTION_LATER_ROOT as its next bit */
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
	OPTION_LATER_ROOT = 1 << 15,
	OPTION_RANGE = 1 << 16,
	OPTION_ONE_PROCESS = 1 << 17,
	OPTION_NO_TIMELINE = 1 << 18,
};

static struct format_options options_of(u32 bits)
{
	u32 root = (bits & OPTION_ROOT) + (bits & OPTION_LATER_ROOT ? OPTION_ROOT + 1 : 0);
	struct format_options options = {
		.view = { .by = root % (ROOT_BCC + 1),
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

static struct merge_choice choice_of(u32 bits)
{
	struct merge_choice choice = { .tasks.comm = bits & OPTION_ONE_PROCESS ? "app" : NULL,
				       .drops_timeline = bits & OPTION_NO_TIMELINE };

	/* The middle of the seeds' second. */
	if (bits & OPTION_RANGE)
		choice.range = (struct time_range){ { true, .ns = 1250 * NS_PER_MS },
						    { true, .ns = 1750 * NS_PER_MS } };
	return choice;
}

/* NULL if the file is refused, or none of it is in the range. */
static struct profile *load(struct cursor file, enum folded_column column, u32 bits, int times)
{
	CLEANUP(merge_deinit) struct merge merge;

	merge_init(&merge);
	merge.name = "input";
	merge.choice = choice_of(bits);
	while (times--) {
		AUTO_BYTES byte_vec bytes = exact_copy(file);

		if (!succeeded(load_bytes(&merge, &bytes, &(struct load_options){ column })))
			return NULL;
	}
	return merge.files ? merge_finish(&merge) : NULL;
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
	u32 bits = cursor_u32(&input);
	struct format_options options = options_of(bits);
	struct profile *before =
		load(input, bits & OPTION_DIFFERENTIAL ? BEFORE_COUNT : ONLY_COUNT, bits, 1);
	CLEANUP(comparison_deinit) struct comparison comparison = { 0 };
	struct profile *after = NULL;

	if (bits & OPTION_DIFFERENTIAL)
		after = load(input, AFTER_COUNT, bits, 1);
	else if (bits & OPTION_COMPARE)
		after = load(input, ONLY_COUNT, bits, 2);
	if (before && !after)
		write_all_formats(before, NULL, &options);
	else if (before &&
		 succeeded(comparison_init(&comparison, before, after, &options.view, BY_CHOICE)))
		write_all_formats(NULL, &comparison, &options);
	profile_destroy(before);
	profile_destroy(after);
}

static void add_seed(struct seeds *seeds, u32 options, const void *file, size_t size)
{
	AUTO_BYTES byte_vec seed = { 0 };

	vec_append(&seed, &options, sizeof(options));
	vec_append(&seed, file, size);
	seeds_add(seeds, seed.items, seed.len);
}

static void add_timed(void *context __attribute__((unused)), struct profile *profile,
		      struct sample sample, struct waits waits)
{
	const struct timeline *timeline = &profile->info.timeline;

	if (sample.state != STATE_RUNNING)
		waits = (struct waits){ 3, sample.value / 4, sample.value / 2, timeline->start_ns };
	if (sample.waker) {
		struct waker waker = *profile_waker(profile, sample.waker);

		waker.holder = sample.waker;
		sample.waker = profile_add_waker(profile, waker);
	}
	timeline_add(profile, sample, waits,
		     (struct time_span){ timeline->start_ns, timeline->end_ns });
}

/* Gives the profile what folded stacks cannot say, and saves it with and without gzip. */
static void add_as_pprof(struct seeds *seeds, const char *folded, u64 period_ns, u64 duration_ns)
{
	struct profile *profile = load(cursor_over(folded, strlen(folded)), ONLY_COUNT, 0, 1);
	string_id name = profile_intern(profile, "/app.service");
	AUTO_BYTES byte_vec packed = { 0 };
	AUTO_BYTES byte_vec plain = { 0 };

	profile->info = (struct run_info){ duration_ns,	 duration_ns,	 .cpus = 4,
					   .host = name, .target = name, .lost_advice = name };
	if (duration_ns == NS_PER_S) {
		timeline_cover(profile, (struct timeline){ NS_PER_S, 2 * NS_PER_S, NS_PER_S / 5 });
		profile_redo_samples(profile, add_timed, NULL);
	}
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
	add_seed(seeds, OPTION_RANGE | OPTION_ONE_PROCESS, plain.items, plain.len);
	profile_destroy(profile);
}

static void add_perf_scripts(struct seeds *seeds)
{
	static const char *const texts[] = {
		"# hostname : box\n# cmdline : perf record sh -c a\nb\n# event : name = cpu-clock, "
		"\n"
		"app     7/8     [001] U     1.000001:    1001001 cpu-clock:u: \n"
		"\tffffffffc0001000 read+0x1 (/lib/ext4.ko.xz)\n"
		"\tffffffff81000000 call ([kernel.kallsyms])\n"
		"\t            1149 f(int (*)())+0x9\n  a.c:3 (inlined)\n"
		"\t            1149 main+0x9 (/opt/app (deleted))\n  a.c:7\n"
		"\t            2000 [unknown] (/lib/libc.so)\n"
		"\t    7f0000001000 js (/tmp/perf-7.map)\n\n"
		"app     7/7     [000] U     1.500000000: sched:sched_switch: prev_pid=7\n\n"
		"app     7/7     [000]     2.000000: PERF_RECORD_LOST lost 5\n",
		"             app     7 2026-01-02 03:04:05.000006     1.000001:         10 "
		"task-clock/freq=9/:      7f0000001000 main+0x1 (/opt/app)\n|7 int main()\n"
		"              #1    -1     1.000002:         20 task-clock/freq=9/:  "
		"ffffffff81000000 [unknown] ([unknown])\n",
		"app \n\t            1149 f\n\t            1170 main\n\nb: c \n\n",
		"\n\t            1149 f\n\n\t            1170 main\n",
		"{ \"nodes\": [{\"callFrame\": 1}], \"endTime\": 2}\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		add_seed(seeds, OPTION_LINES | ROOT_TID, texts[i], strlen(texts[i]));
		add_seed(seeds, OPTION_COMPARE | OPTION_ONE_PROCESS, texts[i], strlen(texts[i]));
	}
}

void fuzz_write_seeds(struct seeds *seeds)
{
	static const char cpu[] = "# comment\napp;main;a::b<c>(d);e_[i];read_[k] 120\r\n"
				  "app;[incomplete];libc.so+0x1a;-;write 2.55e1\n"
				  "node;[truncated];js_[j];\xe6\xbc\xa2\"&\x1b 0.5\n[lost] 3\n";
	static const char waits[] =
		"app;main;poll;[sleeping] 900\napp;main;[preempted] 40\napp;f 7\n"
		"app;lock;[sleeping];[woken by other];main;unlock;futex_wake_[k] 500\n"
		"app;nap;[sleeping];[woken by timer] 60\n";
	static const char differential[] = "app;main;f 100 900\napp;main;g 500 0\napp;h 0 3\n";
	static const char huge[] = "app;main;f 2000000000000000000\napp;main 1\n";
	static const u16 utf16[] = u"\ufeffapp;main;f 12\n";

	add_seed(seeds, OPTION_ANNOTATIONS, cpu, strlen(cpu));
	add_seed(seeds, OPTION_TERMINAL, waits, strlen(waits));
	add_seed(seeds, OPTION_DIFFERENTIAL, differential, strlen(differential));
	add_seed(seeds, 0, utf16, sizeof(utf16) - sizeof(*utf16));
	add_seed(seeds, OPTION_COMPARE, huge, strlen(huge));
	add_perf_scripts(seeds);
	add_as_pprof(seeds, cpu, NS_PER_MS, NS_PER_S);
	add_as_pprof(seeds, waits, NS_PER_MS, NS_PER_S);
	/* Mutations seldom make a number longer, for the sizes around it would have to follow. */
	add_as_pprof(seeds, huge, INT64_MAX, 1);
	add_as_pprof(seeds, huge, 1, INT64_MAX);
}
