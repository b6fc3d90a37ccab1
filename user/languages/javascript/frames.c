#include <ctype.h>

#include "base/io.h"
#include "base/prefix.h"
#include "collect/script_names.h"

#define FILE_URL "file://"

const struct language_facts javascript_facts = {
	.name = "javascript",
	.module = "[javascript]",
	.runtime = "V8",
	.versions = "those of Node.js 18, 20, 22 and 24",
	.loop_functions =
		(const char *const[]){ "Builtins_Interpreter", "Builtins_JSEntry",
				       "Builtins_JSConstructEntry", "Builtins_JSRunMicrotasksEntry",
				       "Builtins_CEntry", NULL },
};

/* That of an ES module is a URL. The caller frees it. */
static char *path_of_script(const char *name)
{
	bool is_url = starts_with(name, FILE_URL);
	char *path = must_strdup(is_url ? name + strlen(FILE_URL) : *name ? name : "<anonymous>");

	for (char *at = path;
	     is_url && (at = strchr(at, '%')) && isxdigit(at[1]) && isxdigit(at[2]); at++) {
		*at = (char)strtol((char[]){ at[1], at[2], '\0' }, NULL, 16);
		memmove(at + 1, at + 3, strlen(at + 3) + 1);
	}
	return path;
}

/* A position is one too high. Without one, the frame has the line on which its function begins. */
struct frame javascript_frame(const struct script_call *call)
{
	const struct script_function *function = call->function;
	struct cursor lines = cursor_over_bytes(&function->lines);
	const char *name = *function->name ? function->name : "(anonymous)";
	AUTO_FREE char *file = path_of_script(function->file);
	struct source_place source;
	u32 line;

	if (!cursor_copy(&lines, &source, sizeof(source)))
		return frame_in_file(call->profile, name, BUILTIN_FILE, 0);
	line = call->sources
		       ? script_sources_line(call->sources, source.script,
					     call->position ? call->position - 1 : source.start)
		       : 0;
	return frame_in_file(call->profile, name, file, line ? line + function->first_line - 1 : 0);
}
