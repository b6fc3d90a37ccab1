#include "format/format.h"

#define OPEN_IT "; open it in a browser"

static const struct format formats[] = {
	{ "summary", { ".txt" }, summary_write, summary_write_diff, .shows_time = true },
	{ "stacks", { NULL }, stacks_write, .needs_ids = true },
	{ "folded", { ".folded" }, folded_write, folded_write_diff },
	{ "pprof",
	  { ".pb.gz", ".pprof" },
	  pprof_write,
	  .keeps_lines = true,
	  .shows_time = true,
	  .needs_ids = true,
	  .is_binary = true,
	  .next_step = "; read it with profile report" },
	{ "html",
	  { ".html" },
	  html_write,
	  html_write_diff,
	  .next_step = OPEN_IT,
	  .keeps_lines = true,
	  .shows_time = true,
	  .needs_ids = true },
	{ "svg", { ".svg" }, svg_write, svg_write_diff, .next_step = OPEN_IT },
	{ "json",
	  { ".json" },
	  json_write,
	  json_write_diff,
	  .keeps_lines = true,
	  .shows_time = true },
};

const struct format *format_default(void)
{
	return &formats[0];
}

const struct format *format_by_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcmp(name, formats[i].name))
			return &formats[i];
	}
	return NULL;
}

const struct format *format_by_ending(const char *path)
{
	size_t length = strlen(path);

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(formats[i].endings); j++) {
			const char *ending = formats[i].endings[j];

			if (ending && length >= strlen(ending) &&
			    !strcasecmp(path + length - strlen(ending), ending))
				return &formats[i];
		}
	}
	return NULL;
}

static char *list(bool endings)
{
	const char *separator = " or ";
	char *text = NULL;

	for (size_t i = ARRAY_SIZE(formats); i--;) {
		const char *word = endings ? formats[i].endings[0] : formats[i].name;

		if (word && text) {
			AUTO_FREE char *rest = text;

			text = must_asprintf("%s%s%s", word, separator, rest);
			separator = ", ";
		} else if (word) {
			text = must_strdup(word);
		}
	}
	return text;
}

char *format_list_names(void)
{
	return list(false);
}

char *format_list_endings(void)
{
	return list(true);
}
