#include "cli/option_groups.h"

#include <libgen.h>

#include "cli/values.h"

enum long_key {
	KEY_CHILDREN = 0x100,
	KEY_COMM,
	KEY_CGROUP,
	KEY_USER,

	KEY_FORMAT,
	KEY_BY,
	KEY_DELIMITED,
	KEY_TOP,
	KEY_FOCUS,
	KEY_IGNORE,
	KEY_METRIC,
	KEY_LINES,
	KEY_NO_INLINE,
	KEY_NO_DEMANGLE,
};

struct error *set_text_once(const char *option, const char *text, const char **setting)
{
	if (!*text)
		return error_usage("%s is empty; give it a value, or leave it out", option);
	if (*setting)
		return error_usage("%s is given twice; give it once", option);
	*setting = text;
	return NULL;
}

void live_settings_deinit(struct live_settings *live)
{
	vec_deinit(&live->target.pids);
	vec_deinit(&live->target.tids);
	vec_deinit(&live->target.cpus);
	vec_deinit(&live->sampling.triggers);
	vec_deinit(&live->symbols.debug_dirs);
}

static const struct argp_option target_options[] = {
	{ .doc = "Target (default: every task but profile itself):", .group = SECTION_TARGET },
	{ "pid", 'p', "LIST", 0, "These processes, until the last has exited" },
	{ "tid", 'L', "LIST", 0, "These threads, until the last has exited" },
	{ "children", KEY_CHILDREN, NULL, 0, "With -p: their descendants, present and future" },
	{ "comm", KEY_COMM, "GLOB", 0, "Processes whose name matches, later ones too" },
	{ "cgroup", KEY_CGROUP, "PATH", 0, "A cgroup v2 folder and those below it" },
	{ "cpu", 'C', "LIST", 0, "These CPUs, like 0-3,8" },
	{ "include-idle", 'I', NULL, 0, "Count idle CPUs too" },
	{ "user", KEY_USER, "NAME", 0, "Run COMMAND as this user (default: who ran sudo)" },
	{ 0 },
};

static struct error *check_target(const struct target_settings *target)
{
	if (target->command && (target->pids.len || target->tids.len))
		return error_usage("%s and a COMMAND are two targets; give one of them",
				   target->pids.len ? "-p" : "-L");
	if (target->children && !target->pids.len)
		return error_usage("--children needs -p; %s",
				   target->command
					   ? "drop it: a COMMAND's children are followed anyway"
					   : "name the parent with -p PID");
	if (target->user && !target->command)
		return error_usage("--user says who runs a COMMAND, and there is none; "
				   "add '-- COMMAND', or drop --user");
	return NULL;
}

static error_t parse_target(int key, char *arg, struct argp_state *state)
{
	struct target_settings *target = group_input(state)->target;

	switch (key) {
	case 'p':
		return arguments_result(state, parse_id_list("--pid", arg, &target->pids));
	case 'L':
		return arguments_result(state, parse_id_list("--tid", arg, &target->tids));
	case 'C':
		return arguments_result(state, parse_cpu_list("--cpu", arg, &target->cpus));
	case KEY_COMM:
		return arguments_result(state, set_text_once("--comm", arg, &target->comm));
	case KEY_CGROUP:
		return arguments_result(state, set_text_once("--cgroup", arg, &target->cgroup));
	case KEY_USER:
		return arguments_result(state, set_text_once("--user", arg, &target->user));
	case KEY_CHILDREN:
		target->children = true;
		return 0;
	case 'I':
		target->include_idle = true;
		return 0;
	case ARGP_KEY_END:
		return arguments_result(state, check_target(target));
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp target_group = { target_options, parse_target };

static const struct argp_option output_options[] = {
	{ .doc = "Output:", .group = SECTION_OUTPUT },
	{ "output", 'o', "FILE", 0,
	  "Write here and not to stdout. May repeat. The ending chooses the format: .txt, "
	  ".folded, .pb.gz or .pprof, .html, .svg, .json" },
	{ "format", KEY_FORMAT, "NAME", 0,
	  "summary (default), stacks, folded, pprof, html, svg or json" },
	{ "folded", 'f', NULL, 0, "One line for each stack, for flamegraph.pl" },
	{ "by", KEY_BY, "ROOT", 0, "Group by comm (default), pid, tid or cgroup" },
	{ "annotations", 'a', NULL, 0,
	  "Mark kernel, inlined and JIT frames with _[k], _[i] and _[j]" },
	{ "delimited", KEY_DELIMITED, NULL, 0, "Put a '-' between user and kernel frames" },
	{ "lines", KEY_LINES, NULL, 0, "Show frames as name (file:line)" },
	{ "no-inline", KEY_NO_INLINE, NULL, 0, "Leave out inlined frames" },
	{ "no-demangle", KEY_NO_DEMANGLE, NULL, 0,
	  "Show C++ and Rust names as the linker has them" },
	{ "user-stacks-only", 'U', NULL, 0, "Leave out kernel frames" },
	{ "kernel-stacks-only", 'K', NULL, 0, "Leave out user frames" },
	{ "top", KEY_TOP, "N", 0, "Rows in each table of the summary" },
	{ "focus", KEY_FOCUS, "REGEX", 0, "Keep only the stacks with a matching frame" },
	{ "ignore", KEY_IGNORE, "REGEX", 0, "Drop the stacks with a matching frame" },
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

struct error *parse_root(const char *text, enum view_root *root)
{
	static const char *const names[] = {
		[ROOT_COMM] = "comm",
		[ROOT_PID] = "pid",
		[ROOT_TID] = "tid",
		[ROOT_CGROUP] = "cgroup",
	};

	for (*root = 0; *root < ARRAY_SIZE(names); ++*root) {
		if (!strcmp(text, names[*root]))
			return NULL;
	}
	return error_usage("--by: '%s' is unknown; choose comm, pid, tid or cgroup", text);
}

struct error *parse_pattern(const char *option, const char *text, const char **pattern)
{
	if (*pattern)
		return error_usage("%s is given twice; join the patterns with '|'", option);
	TRY(set_text_once(option, text, pattern));
	return error_wrap(view_check_pattern(text), "%s", option);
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
	if (!request->format && (!strcmp(path, "-") || !strncmp(path, "/dev/", strlen("/dev/"))))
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
	case KEY_FOCUS:
		return arguments_result(state, parse_pattern("--focus", arg, &view->focus));
	case KEY_IGNORE:
		return arguments_result(state, parse_pattern("--ignore", arg, &view->ignore));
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
	case KEY_NO_INLINE:
		view->no_inline = true;
		return 0;
	case KEY_NO_DEMANGLE:
		view->no_demangle = true;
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

static const struct argp_option general_options[] = {
	{ .doc = "General:", .group = SECTION_GENERAL },
	{ "quiet", 'q', NULL, 0, "No progress, notices or warnings" },
	{ "verbose", 'v', NULL, 0, "Say what is going on, with libbpf's log" },
	{ "help", 'h', NULL, 0, "Show this help" },
	{ "version", 'V', NULL, 0, "Show the version" },
	{ 0 },
};

static _Noreturn void exit_after_printing(void)
{
	bool failed = (fflush(stdout) || ferror(stdout)) && errno != EPIPE;

	if (failed)
		log_error("cannot write to stdout: %m; redirect it elsewhere");
	exit(failed ? STATUS_FAILED : STATUS_DONE);
}

static error_t parse_general(int key, char *arg __attribute__((unused)), struct argp_state *state)
{
	struct group_input *input = group_input(state);

	switch (key) {
	case ARGP_KEY_INIT:
		input->log_level = LOG_NORMAL;
		return 0;
	case 'q':
	case 'v':
		input->log_level = key == 'q' ? LOG_QUIET : LOG_VERBOSE;
		return 0;
	case 'h':
		argp_help(state->root_argp, stdout,
			  ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC,
			  (char *)input->arguments.command);
		exit_after_printing();
	case 'V':
		puts("profile " VERSION);
		exit_after_printing();
	case ARGP_KEY_SUCCESS:
		log_set_level(input->log_level);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp general_group = { general_options, parse_general };
