#include "capture/triggers.h"
#include "cli/option_groups.h"
#include "cli/values.h"
#include "control.h"
#include "model/profile.h"

#define TEXT_OF(token)		#token
#define DEFAULT(macro)		" (default " TEXT_OF(macro) ")"
#define DEFAULTS(usual, daemon) " (default " TEXT_OF(usual) "; " TEXT_OF(daemon) " for daemon)"

/* The kernel's clock ticks no faster. */
#define SHORTEST_CLOCK_PERIOD_NS 10000

#define DEFAULT_STEP_NS	 (100 * NS_PER_MS)
#define SHORTEST_STEP_NS NS_PER_MS

enum long_key {
	KEY_OFF_CPU = 0x100,
	KEY_WALL,
	KEY_MIN_BLOCK,
	KEY_WAKERS,
	KEY_TIMELINE,
	KEY_UNWIND,
	KEY_MAX_DEPTH,
	KEY_STACK_STORAGE,
	KEY_ENGINE,
};

static const struct argp_option options[] = {
	{ .doc = "Sampling:", .group = SECTION_SAMPLING },
	{ "frequency", 'F', "HZ", 0,
	  "Samples a second on each CPU" DEFAULTS(DEFAULT_FREQUENCY, DAEMON_FREQUENCY) },
	{ "event", 'e', "NAME", 0,
	  "What to sample: cpu-clock (default), page-faults, major-faults, context-switches, "
	  "cpu-migrations, cycles, instructions, cache-misses, branch-misses, "
	  "tracepoint:GROUP:NAME or uprobe:FILE:FUNCTION. May repeat" },
	{ "count", 'c', "N", 0, "Sample one event in N, and scale the counts" },
	{ "off-cpu", KEY_OFF_CPU, NULL, 0, "Measure the time that threads spend blocked" },
	{ "wall", KEY_WALL, NULL, 0, "Measure running and blocked time together" },
	{ "min-block", KEY_MIN_BLOCK, "TIME", 0, "Ignore shorter waits, like 500us or 10ms" },
	{ "wakers", KEY_WAKERS, NULL, 0, "After each sleep, the stack of what ended it" },
	{ "unwind", KEY_UNWIND, "HOW", 0, "auto (default), or fp for frame pointers only" },
	{ "max-depth", KEY_MAX_DEPTH, "N", 0, "User frames to keep" DEFAULT(DEFAULT_MAX_DEPTH) },
	{ "stack-storage-size", KEY_STACK_STORAGE, "N", 0,
	  "Entries of the kernel's count table; it changes the cost, never the result "
	  "(default 200 for each CPU, and at least 8192)" },
	{ "engine", KEY_ENGINE, "NAME", 0,
	  "auto (default); bpf, even on a kernel that it may harm; or perf, which needs no BPF" },
	{ 0 },
};

static struct error *parse_unwind(const char *text, bool *frame_pointers_only)
{
	*frame_pointers_only = !strcmp(text, "fp");
	if (*frame_pointers_only || !strcmp(text, "auto"))
		return NULL;
	return error_usage("--unwind: '%s' is unknown; choose auto or fp", text);
}

static struct error *parse_engine(const char *text, enum engine *engine)
{
	if (!strcmp(text, "auto"))
		*engine = ENGINE_AUTO;
	else if (!strcmp(text, "bpf"))
		*engine = ENGINE_BPF;
	else if (!strcmp(text, "perf"))
		*engine = ENGINE_PERF;
	else
		return error_usage("--engine: '%s' is unknown; choose auto, bpf or perf", text);
	return NULL;
}

static struct error *add_trigger(struct sampling_settings *sampling, struct trigger trigger)
{
	vec_for_each(other, &sampling->triggers) {
		if (!strcmp(other->name, trigger.name))
			return error_usage("%s is asked for twice; give it once", trigger.name);
		if (times_waits(other) && times_waits(&trigger))
			return error_usage("--wall includes --off-cpu; give one of them");
	}
	if (sampling->triggers.len == MAX_METRICS)
		return error_usage("there are more than %d events; record them in several runs",
				   MAX_METRICS);
	vec_push(&sampling->triggers, trigger);
	return NULL;
}

static struct error *add_event(struct sampling_settings *sampling, const char *name)
{
	struct trigger trigger;

	TRY(trigger_parse(&trigger, name));
	return add_trigger(sampling, trigger);
}

static struct error *finish(struct sampling_settings *sampling)
{
	bool has_waits = false, has_events = false;

	if (!sampling->triggers.len)
		TRY(add_event(sampling, CPU_METRIC));
	vec_for_each(trigger, &sampling->triggers) {
		has_waits |= times_waits(trigger);
		has_events |= !times_waits(trigger) && trigger->kind != TRIGGER_CLOCK;
	}
	if ((sampling->min_block_ns || sampling->wakers) && !has_waits)
		return error_usage("%s is about waits; add --off-cpu or --wall",
				   sampling->wakers ? "--wakers" : "--min-block");
	if (!sampling->count || has_events)
		return NULL;
	if (has_waits)
		return error_usage("-c is about events, and every wait counts; "
				   "add -e NAME, or use --min-block");
	if (sampling->count < SHORTEST_CLOCK_PERIOD_NS)
		return error_usage("for cpu-clock, -c is in nanoseconds, %d at least; "
				   "use -F, or name an event with -e",
				   SHORTEST_CLOCK_PERIOD_NS);
	sampling->frequency = MAX(NS_PER_S / sampling->count, 1);
	return NULL;
}

static struct error *parse_option(struct sampling_settings *sampling, int key, const char *arg)
{
	switch (key) {
	case 'F':
		return parse_number("--frequency", arg, 1, INT32_MAX, &sampling->frequency);
	case 'e':
		return add_event(sampling, arg);
	case 'c':
		return parse_number("--count", arg, 1, INT32_MAX, &sampling->count);
	case KEY_OFF_CPU:
		return add_trigger(sampling, (struct trigger){ TRIGGER_OFF_CPU, OFF_CPU_METRIC });
	case KEY_WALL:
		return add_trigger(sampling, (struct trigger){ TRIGGER_WALL, WALL_METRIC });
	case KEY_MIN_BLOCK:
		return parse_time("--min-block", arg, &sampling->min_block_ns);
	case KEY_WAKERS:
		sampling->wakers = true;
		return NULL;
	case KEY_UNWIND:
		return parse_unwind(arg, &sampling->frame_pointers_only);
	case KEY_ENGINE:
		return parse_engine(arg, &sampling->engine);
	case KEY_MAX_DEPTH:
		return parse_number("--max-depth", arg, 1, HIGHEST_MAX_DEPTH, &sampling->max_depth);
	default:
		return parse_number("--stack-storage-size", arg, 1, HIGHEST_STACK_STORAGE,
				    &sampling->stack_storage);
	}
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct sampling_settings *sampling = group_input(state)->sampling;

	if (key == ARGP_KEY_INIT) {
		sampling->frequency = sampling->frequency ?: DEFAULT_FREQUENCY;
		sampling->max_depth = DEFAULT_MAX_DEPTH;
		return 0;
	}
	if (key == ARGP_KEY_END)
		return arguments_result(state, finish(sampling));
	for (const struct argp_option *option = options + 1; option->name; option++)
		if (option->key == key)
			return arguments_result(state, parse_option(sampling, key, arg));
	return ARGP_ERR_UNKNOWN;
}

const struct argp sampling_group = { options, parse };

static const struct argp_option stack_part_options[] = {
	{ "user-stacks-only", 'U', NULL, 0, "Leave out kernel frames", SECTION_SAMPLING },
	{ "kernel-stacks-only", 'K', NULL, 0, "Leave out user frames", SECTION_SAMPLING },
	{ 0 },
};

static error_t parse_stack_part(int key, char *arg __attribute__((unused)),
				struct argp_state *state)
{
	struct sampling_settings *sampling = group_input(state)->sampling;

	if (key != 'U' && key != 'K')
		return ARGP_ERR_UNKNOWN;
	*(key == 'U' ? &sampling->no_kernel_stacks : &sampling->no_user_stacks) = true;
	if (sampling->no_kernel_stacks && sampling->no_user_stacks)
		return arguments_result(
			state, error_usage("-U and -K together leave no frames; give one of them"));
	return 0;
}

const struct argp stack_part_group = { stack_part_options, parse_stack_part };

static const struct argp_option timeline_options[] = {
	{ "timeline", KEY_TIMELINE, "STEP", OPTION_ARG_OPTIONAL,
	  "Keep when each sample was taken, in steps of 100ms by default", SECTION_SAMPLING },
	{ 0 },
};

static struct error *parse_step(const char *text, u64 *step_ns)
{
	*step_ns = DEFAULT_STEP_NS;
	if (text)
		TRY(parse_time("--timeline", text, step_ns));
	if (*step_ns < SHORTEST_STEP_NS)
		return error_usage("--timeline: '%s' is too short a step; give 1ms or more", text);
	return NULL;
}

static error_t parse_timeline(int key, char *arg, struct argp_state *state)
{
	if (key != KEY_TIMELINE)
		return ARGP_ERR_UNKNOWN;
	return arguments_result(state, parse_step(arg, &group_input(state)->sampling->step_ns));
}

const struct argp timeline_group = { timeline_options, parse_timeline };
