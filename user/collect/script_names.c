#include "collect/script_names.h"

#include "base/io.h"

struct frame frame_in_file(struct profile *profile, const char *function, const char *file,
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

char *name_in_class(const struct script_function *function, const char *otherwise)
{
	return must_asprintf("%s%s%s", function->class ?: "", function->class ? "::" : "",
			     *function->name ? function->name : otherwise);
}

#define FRAME_OF(language, name) [language] = name##_frame,

struct frame frame_of_call(enum language language, const struct script_call *call)
{
	static struct frame (*const by_language[])(
		const struct script_call *) = { FOR_EACH_LANGUAGE(FRAME_OF) };

	return by_language[language](call);
}

struct frame frame_of_mark(struct profile *profile, enum language language, u64 mark)
{
	const char *const names[FIRST_SCRIPT_LOSS] = {
		[MARK_GLOBAL_LOCK] = language_facts(language)->lock_wait ?: "",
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
