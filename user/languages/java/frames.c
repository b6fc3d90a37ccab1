#include "base/io.h"
#include "collect/script_names.h"
#include "languages/java/methods.h"

const struct language_facts java_facts = {
	.name = "java",
	.module = "[java]",
	.runtime = "JDK",
	.versions = "8 to 22 and 25",
	.loop_functions = (const char *const[]){ "_ZN9JavaCalls", NULL },
	.unversioned = "HotSpot",
};

struct frame java_frame(const struct script_call *call)
{
	const struct script_function *function = call->function;
	AUTO_FREE char *method =
		function->class ? java_method_name(function->class, function->name) : NULL;
	string_id name = profile_intern(call->profile, method ?: function->name);

	return (struct frame){
		.name = name,
		.symbol = name,
		.file = profile_intern(call->profile, method ? function->file : STUB_FILE),
		.line = java_line_at(cursor_over_bytes(&function->lines), function->lines_form,
				     call->position),
	};
}
