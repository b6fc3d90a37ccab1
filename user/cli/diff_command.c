/* profile diff [OPTION...] BEFORE AFTER */
#include <math.h>

#include "cli/commands.h"
#include "cli/conversion.h"
#include "model/gate.h"

#define STATUS_GREW 3

enum long_key {
	KEY_NORMALIZE = 0x100,
	KEY_FAIL_ABOVE,
	KEY_BEFORE,
	KEY_AFTER,
};

struct diff {
	struct conversion files;
	struct time_range ranges[SIDES]; /* in the place of --since and --until */
	enum normalisation normalisation;
	double limit; /* of --fail-above, as a fraction; NAN without it */
	struct profile *profiles[SIDES];
	struct comparison comparison;
};

static const char description[] =
	"Shows which functions grew and which shrank, and tells real change from noise. "
	"BEFORE and AFTER are pprof, folded stacks, the text of perf script, or folders of "
	"profile daemon; - is stdin. "
	"One folded FILE with two counts on each line stands for both. The formats are summary, "
	"folded (with two counts), html, svg and json."
	"\v"
	"Examples:\n"
	"  profile diff old.pb.gz new.pb.gz             the table\n"
	"  profile diff old.pb.gz new.pb.gz -o diff.svg a red and blue flame graph\n"
	"  profile diff DIR --before 13:00..13:05 --after 14:00..14:05\n"
	"                                               two windows of the daemon's folder\n"
	"  profile diff old.pb.gz new.pb.gz --fail-above 10\n"
	"                                               status 3 if new is slower";

static const struct argp_option options[] = {
	{ .doc = "Comparison:", .group = SECTION_SAMPLING },
	{ "before", KEY_BEFORE, "FROM..TO", 0,
	  "The time of BEFORE, as for --since and --until. One input may then be both sides" },
	{ "after", KEY_AFTER, "FROM..TO", 0, "The time of AFTER" },
	{ "normalize", KEY_NORMALIZE, "HOW", 0,
	  "auto (default), none, duration or total. auto is none for commands that ran to their "
	  "end" },
	{ "fail-above", KEY_FAIL_ABOVE, "PERCENT", 0,
	  "Status 3 if the total, or a function, grew significantly by more than this share of "
	  "the total before; status 1 if that cannot be judged" },
	{ 0 },
};

static struct error *parse_normalisation(const char *text, enum normalisation *normalisation)
{
	static const char *const names[] = {
		[BY_CHOICE] = "auto",
		[BY_NOTHING] = "none",
		[BY_DURATION] = "duration",
		[BY_TOTALS] = "total",
	};

	for (*normalisation = 0; *normalisation < ARRAY_SIZE(names); ++*normalisation) {
		if (!strcmp(text, names[*normalisation]))
			return NULL;
	}
	return error_usage("--normalize: '%s' is unknown; choose auto, none, duration or total",
			   text);
}

static struct error *parse_limit(const char *text, double *limit)
{
	/* strtod() alone would also take signs, exponents, hex and "inf". */
	size_t digits = strspn(text, "0123456789.");
	char *end;

	*limit = strtod(text, &end) / 100;
	if (!digits || end != text + digits || (*end && strcmp(end, "%") != 0))
		return error_usage(
			"--fail-above: '%s' is not a percentage; write one like 10 or 2.5", text);
	return NULL;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct diff *diff = container_of(group_input(state), struct diff, files.groups);

	switch (key) {
	case KEY_NORMALIZE:
		return arguments_result(state, parse_normalisation(arg, &diff->normalisation));
	case KEY_BEFORE:
		return arguments_result(state, parse_range("--before", arg, &diff->ranges[BEFORE]));
	case KEY_AFTER:
		return arguments_result(state, parse_range("--after", arg, &diff->ranges[AFTER]));
	case KEY_FAIL_ABOVE:
		return arguments_result(state, parse_limit(arg, &diff->limit));
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp comparison_group = { options, parse };

static void diff_deinit(struct diff *diff)
{
	comparison_deinit(&diff->comparison);
	for (enum side side = BEFORE; side < SIDES; side++)
		profile_destroy(diff->profiles[side]);
	conversion_deinit(&diff->files);
}

/* With a range of its own for a side, a lone input is both. */
static void settle_sides(struct diff *diff)
{
	struct conversion *files = &diff->files;

	if (files->paths.len == 1 &&
	    (range_is_set(&diff->ranges[BEFORE]) || range_is_set(&diff->ranges[AFTER])))
		vec_push(&files->paths, files->paths.items[0]);
	for (enum side side = BEFORE; side < SIDES; side++)
		if (!range_is_set(&diff->ranges[side]))
			diff->ranges[side] = files->load.choice.range;
	files->load.choice.drops_timeline = true;
}

static struct error *check_usage(const struct conversion *files)
{
	const char **paths = files->paths.items;

	if (files->paths.len == 1 && is_folder(paths[0]))
		return error_usage("diff compares two profiles; give it BEFORE and AFTER, or two "
				   "windows of the folder with --before and --after");
	if (!files->paths.len || files->paths.len > SIDES)
		return error_usage("diff compares two profiles; give it BEFORE and AFTER");
	if (files->paths.len == SIDES && !strcmp(paths[BEFORE], "-") && !strcmp(paths[AFTER], "-"))
		return error_usage("stdin can be only one of the sides; put the other in a file");
	if (files->paths.len == 1 && range_is_set(&files->load.choice.range))
		return error_usage("folded stacks do not say when they were recorded; "
				   "leave out --since and --until");
	vec_for_each(request, &files->output.requests) {
		if (!request->format->write_diff)
			return error_usage("%s cannot show a comparison; "
					   "choose summary, folded, html, svg or json",
					   request->format->name);
	}
	return NULL;
}

static struct error *load_sides(struct diff *diff)
{
	const struct conversion *files = &diff->files;
	struct load_options load = files->load;

	if (files->paths.len == 1)
		return load_differential(&diff->profiles[BEFORE], &diff->profiles[AFTER],
					 files->paths.items[0], &load.choice);
	for (enum side side = BEFORE; side < SIDES; side++) {
		load.choice.range = diff->ranges[side];
		TRY(load_profiles(&diff->profiles[side], &files->paths.items[side], 1, &load));
	}
	return NULL;
}

/* A pass says what it does not cover. */
static void report_pass(const struct comparison *comparison, const struct gate *gate, double limit)
{
	if (comparison->growth > limit)
		log_warning("the total grew by %.1f%%, but runs can differ that much by chance; "
			    "to tell, merge several runs of each side with profile report",
			    100 * comparison->growth);
	else if (comparison->normalisation != BY_NOTHING)
		log_warning("passed by %s, which cannot show %s; to judge that, "
			    "record a -- COMMAND to its end",
			    comparison->normalisation == BY_DURATION ? "load" : "shares",
			    comparison->normalisation == BY_DURATION
				    ? "that an always busy program got slower"
				    : "that all functions got slower alike");
	else if (gate->unmatched)
		log_warning("passed by the total alone: %s has no symbol, so it cannot be found "
			    "in BEFORE; to judge each function, record unstripped builds",
			    comparison_string(comparison, gate->unmatched->text));
	else
		log_notice("passed: nothing grew significantly by more than %g%%", 100 * limit);
}

static struct error *apply_gate(const struct comparison *comparison, double limit, int *status)
{
	struct gate gate;

	TRY(error_wrap(gate_judge(&gate, comparison, limit), "--fail-above cannot judge"));
	if (gate.culprit)
		log_error("%s grew by %.1f%% of the total before, and the total moved by %+.1f%%; "
			  "the limit is %g%%",
			  comparison_string(comparison, gate.culprit->text), 100 * gate.growth,
			  100 * comparison->growth, 100 * limit);
	else if (gate.failed)
		log_error("the total grew by %.1f%%; the limit is %g%%", 100 * gate.growth,
			  100 * limit);
	else
		report_pass(comparison, &gate, limit);
	*status = gate.failed ? STATUS_GREW : STATUS_DONE;
	return NULL;
}

struct error *diff_command(int argc, char **argv, int *status)
{
	const struct conversion_help help = { "profile diff", "BEFORE AFTER\nFILE", description,
					      &comparison_group };
	CLEANUP(diff_deinit) struct diff diff = { .limit = NAN };

	*status = STATUS_DONE;
	TRY(conversion_parse(&diff.files, help, argc, argv));
	settle_sides(&diff);
	TRY(check_usage(&diff.files));
	TRY(conversion_open(&diff.files, true));
	TRY(load_sides(&diff));
	TRY(comparison_init(&diff.comparison, diff.profiles[BEFORE], diff.profiles[AFTER],
			    &diff.files.output.view, diff.normalisation));
	TRY(outputs_write_diff(&diff.files.outputs, &diff.comparison));
	return isnan(diff.limit) ? NULL : apply_gate(&diff.comparison, diff.limit, status);
}
