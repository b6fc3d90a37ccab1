#include <libgen.h>

#include "base/prefix.h"
#include "cli/option_groups.h"
#include "cli/values.h"

enum long_key {
	KEY_FORMAT = 0x100,
	KEY_BY,
	KEY_DELIMITED,
	KEY_TOP,
	KEY_METRIC,
	KEY_LINES,
};

static const struct argp_option output_options[] = {
	{ .doc = "Output:", .group = SECTION_OUTPUT },
	{ "output", 'o', "FILE", 0,
	  "Write here and not to stdout. May repeat. The ending chooses the format: .txt, "
	  ".folded, .pb.gz or .pprof, .html, .svg, .json" },
	{ "format", KEY_FORMAT, "NAME", 0,
	  "summary (default), stacks, folded, pprof, html, svg or json" },
	{ "folded", 'f', NULL, 0, "One line for each stack, for flamegraph.pl" },
	{ "by", KEY_BY, "ROOT", 0, "Group by comm (default), " OTHER_ROOTS },
	{ "annotations", 'a', NULL, 0,
	  "Mark kernel, inlined and JIT frames with _[k], _[i] and _[j]" },
	{ "delimited", KEY_DELIMITED, NULL, 0, "Put a '-' between user and kernel frames" },
	{ "lines", KEY_LINES, NULL, 0, "Show frames as name (file:line)" },
	{ "user-stacks-only", 'U', NULL, 0, "Leave out kernel frames" },
	{ "kernel-stacks-only", 'K', NULL, 0, "Leave out user frames" },
	{ "top", KEY_TOP, "N", 0, "Rows in each table of the summary" },
	{ "metric", KEY_METRIC, "NAME", 0, "Of a profile with several, the one to show" },
	{ 0 },
};

static struct error *parse_format(const char *name, const struct format **chosen)
{
	const struct format *format = format_by_name(name);
	AUTO_FREE char *names = format_list_names();

	if (!format)
		return error_usage("--format: '%s' is unknown; choose %s", name, names);
	if (*chosen && *chosen != format)
		return error_usage(
			"both %s and %s are asked for; choose one, or give an -o for each",
			(*chosen)->name, name);
	*chosen = format;
	return NULL;
}

static struct error *add_output(struct output_options *output, const char *path)
{
	struct output_request request = { 0 };

	TRY(set_text_once("--output", path, &request.path));
	vec_push(&output->requests, request);
	return NULL;
}

/* The same for all the ways to spell a path, whether or not the file exists yet. */
static char *canonical_path(const char *path)
{
	char *whole = realpath(strcmp(path, "-") != 0 ? path : "/dev/stdout", NULL);
	AUTO_FREE char *copy = must_strdup(path);
	AUTO_FREE char *folder = realpath(dirname(copy), NULL);
	const char *slash = strrchr(path, '/');

	if (whole)
		return whole;
	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return must_strdup("-");
	return folder ? must_asprintf("%s/%s", folder, slash ? slash + 1 : path)
		      : must_strdup(path);
}

bool outputs_collide(const char *path, const char *other)
{
	AUTO_FREE char *canonical = canonical_path(path);
	AUTO_FREE char *canonical_other = canonical_path(other);

	return !strcmp(canonical, canonical_other) && strcmp(canonical, "/dev/null") != 0;
}

struct error *check_distinct_output(const struct output_options *output, size_t count,
				    const char *path)
{
	for (size_t i = 0; i < count; i++)
		if (outputs_collide(path, output->requests.items[i].path))
			return error_usage("two outputs go to '%s'; give each a file of its own",
					   path);
	return NULL;
}

/* --format overrules the ending of a lone file. Among several, it is for those that have none. */
static struct error *choose_format(struct output_request *request, const struct format *asked,
				   bool alone)
{
	AUTO_FREE char *endings = format_list_endings();
	const char *path = request->path;

	request->format = alone && asked ? asked : format_by_ending(path) ?: asked;
	if (!request->format && (!strcmp(path, "-") || starts_with(path, "/dev/")))
		request->format = format_default();
	if (request->format)
		return NULL;
	return error_usage("the ending of '%s' names no format; use %s, or add --format NAME", path,
			   endings);
}

static struct error *finish_output(struct output_options *output, const struct format *asked)
{
	if (output->view.no_user_stacks && output->view.no_kernel_stacks)
		return error_usage("-U and -K together leave no frames; give one of them");
	output->is_default = !output->requests.len;
	if (output->is_default)
		TRY(add_output(output, "-"));
	for (size_t i = 0; i < output->requests.len; i++) {
		struct output_request *request = &output->requests.items[i];

		TRY(choose_format(request, asked, output->requests.len == 1));
		TRY(check_distinct_output(output, i, request->path));
	}
	return NULL;
}

static error_t parse_output(int key, char *arg, struct argp_state *state)
{
	struct group_input *input = group_input(state);
	struct output_options *output = input->output;
	struct view_options *view = &output->view;

	switch (key) {
	case 'o':
		return arguments_result(state, add_output(output, arg));
	case KEY_FORMAT:
		return arguments_result(state, parse_format(arg, &input->format));
	case 'f':
		return arguments_result(state, parse_format("folded", &input->format));
	case KEY_BY:
		return arguments_result(state, parse_root(arg, &view->by));
	case KEY_TOP:
		return arguments_result(state,
					parse_number("--top", arg, 1, INT32_MAX, &output->top));
	case KEY_METRIC:
		return arguments_result(state, set_text_once("--metric", arg, &view->metric));
	case 'a':
		view->annotations = true;
		return 0;
	case KEY_DELIMITED:
		view->delimited = true;
		return 0;
	case KEY_LINES:
		view->lines = true;
		return 0;
	case 'U':
		view->no_kernel_stacks = true;
		return 0;
	case 'K':
		view->no_user_stacks = true;
		return 0;
	case ARGP_KEY_END:
		return arguments_result(state, finish_output(output, input->format));
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp output_group = { output_options, parse_output };
