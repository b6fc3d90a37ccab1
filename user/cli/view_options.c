/* What a view shows, whether it goes to an output or to the screen of top. */
#include "cli/option_groups.h"
#include "cli/values.h"

enum long_key {
	KEY_FOCUS = 0x100,
	KEY_IGNORE,
	KEY_NO_INLINE,
	KEY_NO_DEMANGLE,
};

static const struct argp_option options[] = {
	{ "focus", KEY_FOCUS, "REGEX", 0, "Keep only the stacks with a matching frame",
	  SECTION_OUTPUT },
	{ "ignore", KEY_IGNORE, "REGEX", 0, "Drop the stacks with a matching frame" },
	{ "no-inline", KEY_NO_INLINE, NULL, 0, "Leave out inlined frames" },
	{ "no-demangle", KEY_NO_DEMANGLE, NULL, 0,
	  "Show C++ and Rust names as the linker has them" },
	{ 0 },
};

struct error *parse_root(const char *text, enum view_root *root)
{
	for (*root = 0; root_facts(*root)->option; ++*root) {
		if (!strcmp(text, root_facts(*root)->option))
			return NULL;
	}
	return error_usage("--by: '%s' is unknown; choose comm, " OTHER_ROOTS, text);
}

static struct error *parse_pattern(const char *option, const char *text, const char **pattern)
{
	if (*pattern)
		return error_usage("%s is given twice; join the patterns with '|'", option);
	TRY(set_text_once(option, text, pattern));
	return error_wrap(view_check_pattern(text), "%s", option);
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct view_options *view = group_input(state)->view;

	switch (key) {
	case KEY_FOCUS:
		return arguments_result(state, parse_pattern("--focus", arg, &view->focus));
	case KEY_IGNORE:
		return arguments_result(state, parse_pattern("--ignore", arg, &view->ignore));
	case KEY_NO_INLINE:
		view->no_inline = true;
		return 0;
	case KEY_NO_DEMANGLE:
		view->no_demangle = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp view_group = { options, parse };
