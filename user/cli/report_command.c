/* profile report [OPTION...] FILE... */
#include "cli/commands.h"
#include "cli/option_groups.h"
#include "cli/signals.h"
#include "input/load.h"

struct report {
	struct group_input groups;
	struct output_options output;
	struct load_options load;
	VEC(const char *) paths;
	struct outputs outputs;
	struct profile *profile;
};

static const char description[] =
	"Reads saved profiles, merges them, and writes them in any format. A FILE is pprof, ours "
	"or "
	"another tool's, or folded stacks; gzipped or not. With no FILE, or with -, it reads "
	"stdin. "
	"It needs no privileges."
	"\v"
	"Examples:\n"
	"  profile report cpu.pb.gz              the summary of a saved run\n"
	"  profile report a.pb.gz b.pb.gz -f     two runs as one, as folded stacks\n"
	"  profile report out.folded -o out.html a flame graph of folded stacks";

static void report_deinit(struct report *report)
{
	profile_destroy(report->profile);
	outputs_deinit(&report->outputs);
	vec_deinit(&report->output.requests);
	vec_deinit(&report->paths);
}

static error_t parse_report(int key, char *arg, struct argp_state *state)
{
	struct report *report = container_of(group_input(state), struct report, groups);

	switch (key) {
	case ARGP_KEY_INIT:
		arguments_share_with_children(state);
		return 0;
	case ARGP_KEY_ARG:
		vec_push(&report->paths, arg);
		return 0;
	case ARGP_KEY_NO_ARGS:
		if (isatty(STDIN_FILENO))
			return arguments_result(
				state,
				error_usage(
					"report has nothing to read; give a FILE, or pipe one in"));
		vec_push(&report->paths, "-");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

struct error *report_command(int argc, char **argv, int *status)
{
	static const struct argp_child groups[] = { { &output_group }, { &general_group }, { 0 } };
	static const struct argp argp = { NULL, parse_report, "FILE...", description, groups };
	CLEANUP(report_deinit)
	struct report report = {
		.groups = { .arguments.command = "profile report", .output = &report.output },
	};

	*status = STATUS_DONE;
	TRY(arguments_parse(&report.groups.arguments, &argp, argc, argv));
	ignore_write_signals();
	TRY(outputs_open(&report.outputs, &report.output));
	TRY(load_profiles(&report.profile, report.paths.items, report.paths.len, &report.load));
	return outputs_write(&report.outputs, report.profile);
}
