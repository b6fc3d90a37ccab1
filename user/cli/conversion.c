#include "cli/conversion.h"

#include <sys/stat.h>

#include "base/prefix.h"
#include "cli/signals.h"
#include "process/cgroups.h"
#include "record/targets.h"

static const struct argp_option options[] = {
	{ .doc = "Choice (default: all of the input):", .group = SECTION_TARGET },
	{ 0 },
};

/* A saved path starts at the root of the hierarchy, and the user's may start above its mount. */
static char *path_in_hierarchy(const char *path)
{
	CLEANUP(cgroups_deinit) struct cgroups cgroups;
	const char *mounts[] = { NULL, "/sys/fs/cgroup/unified", "/sys/fs/cgroup" };

	cgroups_init(&cgroups);
	mounts[0] = cgroups.mount;
	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++)
		if (mounts[i] && starts_with(path, mounts[i]) &&
		    strchr("/", path[strlen(mounts[i])]))
			return must_strdup(*(path + strlen(mounts[i])) ? path + strlen(mounts[i])
								       : "/");
	return must_strdup(path);
}

static void finish_choice(struct conversion *conversion)
{
	struct merge_choice *choice = &conversion->load.choice;

	choice->tasks = selection_of(&conversion->target);
	if (choice->tasks.cgroup)
		choice->tasks.cgroup = conversion->cgroup = path_in_hierarchy(choice->tasks.cgroup);
	choice->drops_timeline = true;
	choice->may_pool = !view_needs_ids(&conversion->output.view) && !choice->tasks.pids.len &&
			   !choice->tasks.tids.len;
	vec_for_each(request, &conversion->output.requests) {
		choice->drops_timeline &= !request->format->shows_time;
		choice->may_pool &= !request->format->needs_ids;
	}
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct conversion *conversion = container_of(group_input(state), struct conversion, groups);

	switch (key) {
	case ARGP_KEY_INIT:
		arguments_share_with_children(state);
		return 0;
	case ARGP_KEY_ARG:
		vec_push(&conversion->paths, arg);
		return 0;
	case ARGP_KEY_END: /* after that of the children */
		finish_choice(conversion);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

struct error *conversion_parse(struct conversion *conversion, struct conversion_help help, int argc,
			       char **argv)
{
	const struct argp_child groups[] = { { &range_group },	 { &selector_group },
					     { &output_group },	 { &view_group },
					     { &frames_group },	 { &general_group },
					     { help.own_group }, { 0 } };
	const struct argp argp = { options, parse, help.operands, help.description, groups };

	*conversion = (struct conversion){
		.groups.arguments.command = help.command,
		.groups.output = &conversion->output,
		.groups.view = &conversion->output.view,
		.groups.range = &conversion->load.choice.range,
		.groups.target = &conversion->target,
	};
	return arguments_parse(&conversion->groups.arguments, &argp, argc, argv);
}

void conversion_deinit(struct conversion *conversion)
{
	outputs_deinit(&conversion->outputs);
	vec_deinit(&conversion->output.requests);
	vec_deinit(&conversion->paths);
	vec_deinit(&conversion->target.pids);
	vec_deinit(&conversion->target.tids);
	free(conversion->cgroup);
}

static bool is_input(const struct conversion *conversion, const struct stat *file)
{
	struct stat input;

	vec_for_each(path, &conversion->paths)
		if (!(strcmp(*path, "-") != 0 ? stat(*path, &input)
					      : fstat(STDIN_FILENO, &input)) &&
		    input.st_dev == file->st_dev && input.st_ino == file->st_ino)
			return true;
	return false;
}

/* An input may be replaced, once all are read, by a file that can be read in its turn. */
static struct error *check_spares_inputs(const struct conversion *conversion, size_t index,
					 bool compares)
{
	const struct output_request *request = &conversion->output.requests.items[index];
	struct stat file;

	if (!fstat(atomic_file_fd(&conversion->outputs.files.items[index]), &file) &&
	    S_ISREG(file.st_mode) && is_input(conversion, &file))
		return error_usage("the output is redirected into an input, which '>' empties "
				   "before it is read; replace a file with -o FILE");
	if (!compares && (request->format == format_by_name("pprof") ||
			  request->format == format_by_name("folded")))
		return NULL;
	if (!stat(request->path, &file) && S_ISREG(file.st_mode) && is_input(conversion, &file))
		return error_usage("%s is an input, and as %s it could not be read again; "
				   "choose another name",
				   request->path,
				   compares ? "a comparison" : request->format->name);
	return NULL;
}

struct error *conversion_open(struct conversion *conversion, bool compares)
{
	ignore_write_signals();
	TRY(outputs_open(&conversion->outputs, &conversion->output));
	for (size_t i = 0; i < conversion->outputs.files.len; i++)
		TRY(check_spares_inputs(conversion, i, compares));
	return NULL;
}
