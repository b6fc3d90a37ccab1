/* --since and --until, for the commands that read saved profiles. */
#include "base/clock.h"
#include "cli/moment.h"
#include "cli/option_groups.h"

enum long_key {
	KEY_SINCE = 0x100,
	KEY_UNTIL,
};

static const struct argp_option options[] = {
	{ .doc = "Time:", .group = SECTION_TARGET },
	{ "since", KEY_SINCE, "TIME", 0,
	  "Only profiles that end after this: 10m (ago), 14:30, '2026-12-25 14:30 UTC'" },
	{ "until", KEY_UNTIL, "TIME", 0, "Only profiles that start before this" },
	{ 0 },
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct time_range *range = group_input(state)->range;
	struct error *error = NULL;

	switch (key) {
	case KEY_SINCE:
		range->has_since = true;
		error = parse_moment("--since", arg, realtime_ns(), &range->since_ns);
		break;
	case KEY_UNTIL:
		range->has_until = true;
		error = parse_moment("--until", arg, realtime_ns(), &range->until_ns);
		break;
	case ARGP_KEY_END:
		if (range->has_since && range->has_until && range->since_ns >= range->until_ns)
			error = error_usage("--since is not earlier than --until; "
					    "write them like --since 10m --until 5m");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return arguments_result(state, error);
}

const struct argp range_group = { options, parse };
