/* profile report [OPTION...] FILE... */
#include "cli/commands.h"
#include "cli/conversion.h"

static const char description[] =
	"Reads saved profiles, merges them, and writes them in any format. A FILE is pprof, "
	"ours or another tool's, folded stacks, or the text of perf script; gzipped or not; or the "
	"folder of profile "
	"daemon. "
	"With no FILE, or with -, it reads stdin. It needs no privileges."
	"\v"
	"Examples:\n"
	"  profile report cpu.pb.gz              the summary of a saved run\n"
	"  profile report a.pb.gz b.pb.gz -f     two runs as one, as folded stacks\n"
	"  profile report DIR --since 10m        what the daemon saw just now\n"
	"  profile report DIR --unit nginx --since 14:03 --until 14:04\n"
	"                                        one service in one minute\n"
	"  profile report out.folded -o out.html a flame graph of folded stacks";

struct error *report_command(int argc, char **argv, int *status)
{
	const struct conversion_help help = { "profile report", "FILE...", description };
	CLEANUP(conversion_deinit) struct conversion report = { 0 };
	struct profile *profile;
	struct error *error;

	*status = STATUS_DONE;
	TRY(conversion_parse(&report, help, argc, argv));
	if (!report.paths.len && isatty(STDIN_FILENO))
		return error_usage("report has nothing to read; give a FILE, or pipe one in");
	if (!report.paths.len)
		vec_push(&report.paths, "-");
	TRY(conversion_open(&report, false));
	report.load.warn_if_empty = true;
	TRY(load_profiles(&profile, report.paths.items, report.paths.len, &report.load));
	error = outputs_write(&report.outputs, profile);
	profile_destroy(profile);
	return error;
}
