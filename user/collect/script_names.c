#include "collect/script_names.h"

#include <ctype.h>

#include "base/io.h"
#include "base/prefix.h"
#include "runtime/hotspot/methods.h"
#include "runtime/python/lines.h"

#define FILE_URL "file://"

static struct frame frame_in_file(struct profile *profile, const char *function, const char *file,
				  u32 line)
{
	AUTO_FREE char *name = must_asprintf("%s (%s)", function, script_file_name(file));

	return (struct frame){
		.name = profile_intern(profile, name),
		.symbol = profile_intern(profile, *function ? function : name),
		.file = profile_intern(profile, file),
		.line = line,
	};
}

static struct frame python_frame(struct profile *profile, const struct script_function *function,
				 u32 position)
{
	u32 line = function->lines_form
			   ? python_line_at(cursor_over_bytes(&function->lines),
					    function->are_lines_cut, function->lines_form,
					    function->first_line, position)
			   : 0;

	return frame_in_file(profile, function->name, function->file, line);
}

static struct frame java_frame(struct profile *profile, const struct script_function *function,
			       u32 position)
{
	AUTO_FREE char *method =
		function->class ? java_method_name(function->class, function->name) : NULL;
	string_id name = profile_intern(profile, method ?: function->name);

	return (struct frame){
		.name = name,
		.symbol = name,
		.file = profile_intern(profile, method ? function->file : STUB_FILE),
		.line = java_line_at(cursor_over_bytes(&function->lines), function->lines_form,
				     position),
	};
}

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
static struct frame javascript_frame(struct profile *profile,
				     const struct script_function *function, u32 position,
				     const struct script_sources *sources)
{
	struct cursor lines = cursor_over_bytes(&function->lines);
	const char *name = *function->name ? function->name : "(anonymous)";
	AUTO_FREE char *file = path_of_script(function->file);
	struct source_place source;
	u32 line;

	if (!cursor_copy(&lines, &source, sizeof(source)))
		return frame_in_file(profile, name, "<builtin>", 0);
	line = sources ? script_sources_line(sources, source.script,
					     position ? position - 1 : source.start)
		       : 0;
	return frame_in_file(profile, name, file, line ? line + function->first_line - 1 : 0);
}

struct frame frame_of_function(struct profile *profile, const struct script_function *function,
			       u32 position, const struct script_sources *sources)
{
	if (function->language == LANGUAGE_JAVA)
		return java_frame(profile, function, position);
	if (function->language == LANGUAGE_JAVASCRIPT)
		return javascript_frame(profile, function, position, sources);
	return python_frame(profile, function, position);
}

struct frame frame_of_mark(struct profile *profile, enum language language, u64 mark)
{
	const char *const names[FIRST_SCRIPT_LOSS] = {
		[MARK_GLOBAL_LOCK] = language_facts(language)->lock_wait,
		[MARK_REGEXP] = "[regexp]",
		[MARK_WEBASSEMBLY] = "[wasm]",
	};
	string_id name;

	if (!is_named_mark(mark))
		return (struct frame){ profile_intern(
			profile, mark == LOST_TOO_DEEP ? TRUNCATED_NAME : UNKNOWN_NAME) };
	name = profile_intern(profile, names[mark]);
	return (struct frame){ name, name };
}
