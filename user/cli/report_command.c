/* profile report [OPTION...] FILE... */
#include <sys/stat.h>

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
	"Reads saved profiles, merges them, and writes them in any format. A FILE is pprof, "
	"ours or another tool's, or folded stacks; gzipped or not; or the folder of profile "
	"daemon. "
	"With no FILE, or with -, it reads stdin. It needs no privileges."
	"\v"
	"Examples:\n"
	"  profile report cpu.pb.gz              the summary of a saved run\n"
	"  profile report a.pb.gz b.pb.gz -f     two runs as one, as folded stacks\n"
	"  profile report DIR --since 10m        what the daemon saw just now\n"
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

static bool is_input(const struct report *report, const struct stat *file)
{
	struct stat input;

	vec_for_each(path, &report->paths)
		if (!(strcmp(*path, "-") != 0 ? stat(*path, &input)
					      : fstat(STDIN_FILENO, &input)) &&
		    input.st_dev == file->st_dev && input.st_ino == file->st_ino)
			return true;
	return false;
}

/* An input may be replaced, once all are read, by a file that can be read in its turn. */
static struct error *check_spares_inputs(const struct report *report, size_t index)
{
	const struct output_request *request = &report->output.requests.items[index];
	struct stat file;

	if (!fstat(atomic_file_fd(&report->outputs.files.items[index]), &file) &&
	    S_ISREG(file.st_mode) && is_input(report, &file))
		return error_usage("the output is redirected into an input, which '>' empties "
				   "before it is read; replace a file with -o FILE");
	if (request->format == format_by_name("pprof") ||
	    request->format == format_by_name("folded"))
		return NULL;
	if (!stat(request->path, &file) && S_ISREG(file.st_mode) && is_input(report, &file))
		return error_usage("%s is an input, and as %s it could not be read again; "
				   "choose another name",
				   request->path, request->format->name);
	return NULL;
}

struct error *report_command(int argc, char **argv, int *status)
{
	static const struct argp_child groups[] = {
		{ &range_group }, { &output_group }, { &general_group }, { 0 }
	};
	static const struct argp argp = { NULL, parse_report, "FILE...", description, groups };
	CLEANUP(report_deinit)
	struct report report = {
		.groups = { .arguments.command = "profile report",
			    .output = &report.output,
			    .range = &report.load.range },
	};

	*status = STATUS_DONE;
	TRY(arguments_parse(&report.groups.arguments, &argp, argc, argv));
	ignore_write_signals();
	TRY(outputs_open(&report.outputs, &report.output));
	for (size_t i = 0; i < report.outputs.files.len; i++)
		TRY(check_spares_inputs(&report, i));
	report.load.warn_if_empty = true;
	TRY(load_profiles(&report.profile, report.paths.items, report.paths.len, &report.load));
	return outputs_write(&report.outputs, report.profile);
}
