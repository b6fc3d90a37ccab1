/* --since and --until, for the commands that read saved profiles. */
#include "base/clock.h"
#include "cli/moment.h"
#include "cli/option_groups.h"

enum long_key {
	KEY_SINCE = 0x100,
	KEY_UNTIL,
};

static const struct argp_option options[] = {
	{ "since", KEY_SINCE, "TIME", 0,
	  "Only what came after this: 10m (ago), 14:30, '2026-12-25 14:30 UTC', or +2s from the "
	  "start of the input",
	  SECTION_TARGET },
	{ "until", KEY_UNTIL, "TIME", 0, "Only what came before this" },
	{ 0 },
};

static struct error *parse_bound(const char *option, const char *text, struct time_bound *bound)
{
	*bound = (struct time_bound){ .is_set = true, .is_offset = *text == '+' };
	return bound->is_offset ? parse_offset(option, text, &bound->ns)
				: parse_moment(option, text, realtime_ns(), &bound->ns);
}

static bool is_backwards(const struct time_range *range)
{
	return range->since.is_set && range->until.is_set &&
	       range->since.is_offset == range->until.is_offset &&
	       range->since.ns >= range->until.ns;
}

struct error *parse_range(const char *option, const char *text, struct time_range *range)
{
	const char *dots = strstr(text, "..");
	AUTO_FREE char *since = must_asprintf("%.*s", dots ? (int)(dots - text) : 0, text);

	*range = (struct time_range){ 0 };
	if (*since)
		TRY(parse_bound(option, since, &range->since));
	if (dots && dots[2])
		TRY(parse_bound(option, dots + 2, &range->until));
	if (range_is_set(range) && !is_backwards(range))
		return NULL;
	return error_usage("%s: '%s' is not a range of time; write one like 14:00..14:05, "
			   "10m..5m or +2s..+2.4s",
			   option, text);
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct time_range *range = group_input(state)->range;
	struct error *error = NULL;

	switch (key) {
	case KEY_SINCE:
		error = parse_bound("--since", arg, &range->since);
		break;
	case KEY_UNTIL:
		error = parse_bound("--until", arg, &range->until);
		break;
	case ARGP_KEY_END:
		if (is_backwards(range))
			error = error_usage("--since is not earlier than --until; "
					    "write them like --since 10m --until 5m");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return arguments_result(state, error);
}

const struct argp range_group = { options, parse };
