/* profile diff [OPTION...] BEFORE AFTER */
#include <fcntl.h>

#include "base/io.h"
#include "cli/commands.h"
#include "cli/option_groups.h"
#include "cli/signals.h"
#include "input/load.h"

struct diff {
	struct group_input groups;
	struct output_options output;
	struct load_options load;
	VEC(const char *) paths;
	struct outputs outputs;
	struct profile *profiles[SIDES];
	struct comparison comparison;
};

static const char description[] =
	"Shows which functions grew and which shrank, normalised for the length of each run, and "
	"tells real change from noise. BEFORE and AFTER are pprof, folded stacks, or folders of "
	"profile daemon; - is stdin. "
	"One folded FILE with two counts on each line stands for both. The formats are summary, "
	"folded (with two counts), html, svg and json."
	"\v"
	"Examples:\n"
	"  profile diff old.pb.gz new.pb.gz             the table\n"
	"  profile diff old.pb.gz new.pb.gz -o diff.svg a red and blue flame graph";

static void diff_deinit(struct diff *diff)
{
	comparison_deinit(&diff->comparison);
	for (enum side side = BEFORE; side < SIDES; side++)
		profile_destroy(diff->profiles[side]);
	outputs_deinit(&diff->outputs);
	vec_deinit(&diff->output.requests);
	vec_deinit(&diff->paths);
}

static error_t parse_diff(int key, char *arg, struct argp_state *state)
{
	struct diff *diff = container_of(group_input(state), struct diff, groups);

	switch (key) {
	case ARGP_KEY_INIT:
		arguments_share_with_children(state);
		return 0;
	case ARGP_KEY_ARG:
		vec_push(&diff->paths, arg);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct error *check_usage(const struct diff *diff)
{
	const char **paths = diff->paths.items;

	if (!diff->paths.len || diff->paths.len > SIDES ||
	    (diff->paths.len == 1 && is_folder(paths[0])))
		return error_usage("diff compares two profiles; give it BEFORE and AFTER");
	if (diff->paths.len == SIDES && !strcmp(paths[BEFORE], "-") && !strcmp(paths[AFTER], "-"))
		return error_usage("stdin can be only one of the sides; put the other in a file");
	if (diff->paths.len == 1 && (diff->load.range.has_since || diff->load.range.has_until))
		return error_usage("folded stacks do not say when they were recorded; "
				   "leave out --since and --until");
	vec_for_each(request, &diff->output.requests) {
		if (!request->format->write_diff)
			return error_usage("%s cannot show a comparison; "
					   "choose summary, folded, html, svg or json",
					   request->format->name);
	}
	return NULL;
}

/* The file is read once, for it may be a pipe. */
static struct error *load_differential(struct diff *diff, const char *path)
{
	static const struct load_options columns[SIDES] = { { BEFORE_COUNT }, { AFTER_COUNT } };
	bool is_stdin = !strcmp(path, "-");
	AUTO_CLOSE int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	AUTO_BYTES byte_vec bytes = { 0 };
	const char *name = is_stdin ? "stdin" : path;

	if (fd < 0)
		return error_new("cannot open %s: %m; check the path", name);
	if (!read_all(fd, &bytes, MAX_INPUT_SIZE))
		return error_errno("cannot read %s", name);
	for (enum side side = BEFORE; side < SIDES; side++) {
		CLEANUP(merge_deinit) struct merge merge;

		merge_init(&merge);
		merge.name = name;
		TRY(load_bytes(&merge, &bytes, &columns[side]));
		diff->profiles[side] = merge_finish(&merge);
	}
	return NULL;
}

static struct error *load_sides(struct diff *diff)
{
	if (diff->paths.len == 1)
		return load_differential(diff, diff->paths.items[0]);
	for (enum side side = BEFORE; side < SIDES; side++)
		TRY(load_profiles(&diff->profiles[side], &diff->paths.items[side], 1, &diff->load));
	return NULL;
}

struct error *diff_command(int argc, char **argv, int *status)
{
	static const struct argp_child groups[] = {
		{ &range_group }, { &output_group }, { &general_group }, { 0 }
	};
	static const struct argp argp = { NULL, parse_diff, "BEFORE AFTER\nFILE", description,
					  groups };
	CLEANUP(diff_deinit)
	struct diff diff = {
		.groups = { .arguments.command = "profile diff",
			    .output = &diff.output,
			    .range = &diff.load.range },
	};

	*status = STATUS_DONE;
	TRY(arguments_parse(&diff.groups.arguments, &argp, argc, argv));
	TRY(check_usage(&diff));
	ignore_write_signals();
	TRY(outputs_open(&diff.outputs, &diff.output));
	TRY(load_sides(&diff));
	TRY(comparison_init(&diff.comparison, diff.profiles[BEFORE], diff.profiles[AFTER],
			    &diff.output.view));
	return outputs_write_diff(&diff.outputs, &diff.comparison);
}
