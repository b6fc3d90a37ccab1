/* profile diff [OPTION...] BEFORE AFTER */
#include "cli/commands.h"
#include "cli/conversion.h"

struct diff {
	struct conversion files;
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
	conversion_deinit(&diff->files);
}

static struct error *check_usage(const struct conversion *files)
{
	const char **paths = files->paths.items;

	if (!files->paths.len || files->paths.len > SIDES ||
	    (files->paths.len == 1 && is_folder(paths[0])))
		return error_usage("diff compares two profiles; give it BEFORE and AFTER");
	if (files->paths.len == SIDES && !strcmp(paths[BEFORE], "-") && !strcmp(paths[AFTER], "-"))
		return error_usage("stdin can be only one of the sides; put the other in a file");
	if (files->paths.len == 1 && (files->load.range.has_since || files->load.range.has_until))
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

	if (files->paths.len == 1)
		return load_differential(&diff->profiles[BEFORE], &diff->profiles[AFTER],
					 files->paths.items[0]);
	for (enum side side = BEFORE; side < SIDES; side++)
		TRY(load_profiles(&diff->profiles[side], &files->paths.items[side], 1,
				  &files->load));
	return NULL;
}

struct error *diff_command(int argc, char **argv, int *status)
{
	const struct conversion_help help = { "profile diff", "BEFORE AFTER\nFILE", description };
	CLEANUP(diff_deinit) struct diff diff = { 0 };

	*status = STATUS_DONE;
	TRY(conversion_parse(&diff.files, help, argc, argv));
	TRY(check_usage(&diff.files));
	TRY(conversion_open(&diff.files, true));
	TRY(load_sides(&diff));
	TRY(comparison_init(&diff.comparison, diff.profiles[BEFORE], diff.profiles[AFTER],
			    &diff.files.output.view));
	return outputs_write_diff(&diff.files.outputs, &diff.comparison);
}
