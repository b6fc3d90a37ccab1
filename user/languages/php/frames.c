#include "base/io.h"
#include "collect/script_names.h"
#include "script/php.h"

const struct language_facts php_facts = {
	.name = "php",
	.module = "[php]",
	.runtime = "PHP",
	.versions = "7.4 to 8.5",
	.loop_functions = (const char *const[]){ "execute_ex", "zend_execute", NULL },
	.has_jit = true,
};

/* Code that is no function is named after what runs it, as in a backtrace. */
static const char *name_of_code(u32 kind)
{
	static const char *const statements[] = { "eval", "include", "include_once", "require",
						  "require_once" };

	for (size_t i = 0; i < ARRAY_SIZE(statements); i++)
		if (kind == 1U << i)
			return statements[i];
	return "{main}";
}

struct frame php_frame(const struct script_call *call)
{
	const struct script_function *function = call->function;
	AUTO_FREE char *name = name_in_class(function, name_of_code(function->kind));

	return frame_in_file(call->profile, name,
			     function->kind == PHP_IN_C ? BUILTIN_FILE : function->file,
			     call->position);
}
