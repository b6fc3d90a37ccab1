#include "cli/record_options.h"

#include <ctype.h>

#include "base/near_names.h"
#include "base/prefix.h"
#include "cli/option_groups.h"
#include "cli/values.h"

enum long_key {
	KEY_STATS = 0x100,
	KEY_EVENTS,
};

struct record_input {
	struct group_input groups;
	struct record_options *options;
	const struct subcommand *others;
};

static const char description[] =
	"Shows where the CPU time goes, by sampling stacks and counting them in the kernel. "
	"A run lasts SECONDS, or until Ctrl-C or the end of its target. A COMMAND is run, and "
	"followed with all its descendants."
	"\v"
	"Examples:\n"
	"  profile -d 10                     the whole machine for 10 s, as a summary\n"
	"  profile -d 30 -p 42 -f > a.folded one process, for flamegraph.pl\n"
	"  profile -- make -j8               a command and all its children\n"
	"  profile --comm 'nginx*' -K 5      what nginx does in the kernel, for 5 s\n"
	"  profile --timeline -d 30 -p 42    when its load changed, and why\n"
	"  profile --off-cpu --wakers -p 42  what it waits for, and who holds that\n"
	"  profile --focus malloc 10         only the stacks that pass through malloc\n"
	"\n"
	"Other commands, each with its own --help:\n"
	"  profile report FILE...            read, merge and convert saved profiles\n"
	"  profile diff BEFORE AFTER         what got slower and what got faster\n"
	"  profile top                       a live view\n"
	"  profile daemon                    continuous profiling\n"
	"  profile doctor [-p PID]           what keeps profiling from working well\n"
	"  profile cache list|clear          the symbol cache\n"
	"The words record, help and version work as commands too.\n"
	"\n"
	"Exit status: 0 done, 1 failed, 2 wrong usage; otherwise that of COMMAND.";

static const struct argp_option own_options[] = {
	{ "duration", 'd', "TIME", 0, "How long, like 10, 1.5, 500ms, 2m or 1h", SECTION_SAMPLING },
	{ "events", KEY_EVENTS, "FILE", 0,
	  "Stream every sample, fork, exec, mmap and exit as JSON Lines", SECTION_OUTPUT },
	{ "stats", KEY_STATS, "FILE", 0, "Write the run's own figures as JSON", SECTION_OUTPUT },
	{ 0 },
};

static struct error *set_duration(struct record_options *options, const char *name,
				  const char *text)
{
	u64 ns;

	TRY(parse_time(name, text, &ns));
	if (options->duration_ns)
		return error_usage("the duration is given twice; give either -d TIME or SECONDS%s",
				   options->target.pids.len || options->target.tids.len
					   ? ", and quote a list of ids, as in -p \"$(pidof NAME)\""
					   : "");
	options->duration_ns = ns;
	return NULL;
}

/* In bcc, -d takes no value, so its users write -df or -d -f. */
static struct error *parse_duration(struct record_options *options, const char *text)
{
	if (isalpha((unsigned char)text[strspn(text, "-")]))
		return error_usage("-d is the duration here, and '%s' is not a time; "
				   "write -d 10, or --delimited for bcc's -d",
				   text);
	return set_duration(options, "--duration", text);
}

/* For a word that is no option and no duration. */
static struct error *explain_stray_word(const struct subcommand *others, const char *word)
{
	CLEANUP(near_names_deinit) struct near_names near = { word };
	const char *meant;

	for (; others->name; others++)
		near_names_offer(&near, others->name);
	meant = near.best[0].name;
	if (meant && !strcmp(meant, word))
		return error_usage("the command '%s' follows other words; put it directly after "
				   "'profile', or write 'profile -- %s' to run a program",
				   word, word);
	if (meant)
		return error_usage("'%s' is neither a command nor a number of seconds; "
				   "try 'profile %s', or 'profile -- %s' to run it",
				   word, meant, word);
	if (format_by_ending(word))
		return error_usage("'%s' is neither a command nor a number of seconds; "
				   "write it with -o, or read it with 'profile report'",
				   word);
	return error_usage("'%s' is neither a command nor a number of seconds; "
			   "see 'profile --help', or write 'profile -- %s' to run it",
			   word, word);
}

static struct error *parse_word(const struct record_input *input, struct argp_state *state,
				const char *word)
{
	struct record_options *options = input->options;

	if (state->quoted) {
		options->target.command = state->argv + state->quoted;
		state->next = state->argc;
		return NULL;
	}
	if (!isdigit((unsigned char)word[*word == '.']))
		return explain_stray_word(input->others, word);
	/* Its value is optional, so getopt does not take the next word for it. */
	if (!strcmp(state->argv[state->next - 2], "--timeline") &&
	    word[strspn(word, "0123456789.")])
		return error_usage("'%s' after --timeline could be the step or the duration; write "
				   "--timeline=%s or -d %s",
				   word, word, word);
	options->seconds = word;
	return set_duration(options, "SECONDS", word);
}

static struct error *check_metric(const struct sampling_settings *sampling, const char *wanted)
{
	AUTO_FREE char *names = must_strdup("");

	vec_for_each(trigger, &sampling->triggers) {
		AUTO_FREE char *before = NULL;

		if (!wanted || !strcmp(wanted, trigger->name) ||
		    (trigger->kind == TRIGGER_CLOCK && is_name_of_cpu_samples(wanted)))
			return NULL;
		before = names;
		names = must_asprintf("%s%s%s", before, *before ? " or " : "", trigger->name);
	}
	return error_usage("--metric: this run does not record '%s'; choose %s", wanted, names);
}

/* The stream shares its file with nothing. If that is stdout, the summary moves to stderr. */
static struct error *make_way_for_events(struct record_options *options)
{
	struct output_options *output = &options->output;
	const char *path = options->events_path;

	options->sampling.streams_samples = true;
	options->symbols.functions_only = false;
	if (options->stats_path && outputs_collide(path, options->stats_path))
		return error_usage(
			"--events and --stats both go to '%s'; give each a file of its own", path);
	if (!output->is_default)
		return check_distinct_output(output, output->requests.len, path);
	if (outputs_collide(path, "-"))
		output->requests.items[0].path = "/dev/stderr";
	return NULL;
}

static struct error *finish(struct record_options *options, const struct argp_state *state)
{
	const struct output_options *output = &options->output;

	if (state->quoted && !options->target.command)
		return error_usage("nothing follows '--'; add the COMMAND to run, or drop it");
	TRY(check_metric(&options->sampling, output->view.metric));
	/* Frames that will not be shown need not be taken. */
	options->sampling.no_user_stacks = output->view.no_user_stacks;
	options->sampling.no_kernel_stacks = output->view.no_kernel_stacks;
	options->symbols.functions_only = output->view.no_inline && !output->view.lines;
	vec_for_each(request, &output->requests)
		options->symbols.functions_only &= !request->format->keeps_lines;
	if (options->events_path)
		TRY(make_way_for_events(options));
	/* Figures and results may follow each other on stdout. */
	if (!options->stats_path || !strcmp(options->stats_path, "-") ||
	    starts_with(options->stats_path, "/dev/std"))
		return NULL;
	return check_distinct_output(output, output->requests.len, options->stats_path);
}

static error_t parse_record(int key, char *arg, struct argp_state *state)
{
	struct record_input *input = container_of(group_input(state), struct record_input, groups);
	struct record_options *options = input->options;

	switch (key) {
	case ARGP_KEY_INIT:
		arguments_share_with_children(state);
		return 0;
	case 'd':
		return arguments_result(state, parse_duration(options, arg));
	case KEY_STATS:
		return arguments_result(state, set_text_once("--stats", arg, &options->stats_path));
	case KEY_EVENTS:
		return arguments_result(state,
					set_text_once("--events", arg, &options->events_path));
	case ARGP_KEY_ARG:
		return arguments_result(state, parse_word(input, state, arg));
	case ARGP_KEY_END: /* after that of the children */
		return arguments_result(state, finish(options, state));
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

struct error *record_options_parse(struct record_options *options, int argc, char **argv,
				   const struct subcommand *others)
{
	static const struct argp_child groups[] = {
		{ &target_group },
		{ &selector_group },
		{ &timeline_group },
		{ &sampling_group },
		{ &output_group },
		{ &view_group },
		{ &frames_group },
		{ &symbol_group },
		{ &cache_folder_group },
		{ &general_group },
		{ 0 },
	};
	static const struct argp argp = {
		own_options, parse_record, "[SECONDS] [-- COMMAND [ARG...]]", description, groups,
	};
	struct record_input input = {
		.groups.arguments.command = "profile",
		.groups.target = &options->target,
		.groups.sampling = &options->sampling,
		.groups.output = &options->output,
		.groups.view = &options->output.view,
		.groups.symbols = &options->symbols,
		.options = options,
		.others = others,
	};
	struct error *error;

	*options = (struct record_options){ 0 };
	error = arguments_parse(&input.groups.arguments, &argp, argc, argv);
	if (error)
		record_options_deinit(options);
	return error;
}

void record_options_deinit(struct record_options *options)
{
	vec_deinit(&options->target.pids);
	vec_deinit(&options->target.tids);
	vec_deinit(&options->target.cpus);
	vec_deinit(&options->sampling.triggers);
	vec_deinit(&options->output.requests);
	vec_deinit(&options->symbols.debug_dirs);
}
