#include "base/io.h"
#include "collect/script_names.h"
#include "languages/python/lines.h"

const struct language_facts python_facts = {
	.name = "python",
	.module = "[python]",
	.runtime = "Python",
	.versions = "3.8 to 3.15",
	.loop_functions =
		(const char *const[]){ "_PyEval_EvalFrame", "PyEval_EvalFrame", "_PyEval_Vector",
				       "_PyEval_EvalCode", "_TAIL_CALL_", NULL },
	.lock_wait = "[waiting for the GIL]",
	.unversioned = "Python before 3.8",
};

struct frame python_frame(const struct script_call *call)
{
	const struct script_function *function = call->function;
	u32 line = function->lines_form
			   ? python_line_at(cursor_over_bytes(&function->lines),
					    function->are_lines_cut, function->lines_form,
					    function->first_line, call->position)
			   : 0;

	return frame_in_file(call->profile, function->name, function->file, line);
}
