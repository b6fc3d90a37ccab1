#include "worker/runtime.h"

#include "languages/python/layouts.h"
#include "worker/evaluation_loop.h"

enum python_symbol {
	LOOP,
	COLD_LOOP,
	OLD_LOOP, /* up to 3.5 */
	STATE,
	VERSION_NUMBER, /* from 3.11 */
	/* A function that is new in each version before that: */
	SINCE_3_8,
	SINCE_3_9,
	SINCE_3_10,
	PYTHON_SYMBOLS,
};

static void find_version(const struct elf_set *set, const struct named_symbol *symbols,
			 struct runtime_description *runtime)
{
	struct cursor value = initial_value(set, &symbols[VERSION_NUMBER]);
	u32 number = cursor_u32(&value);

	if (number) {
		runtime->major = number >> 24;
		runtime->minor = number >> 16;
		runtime->patch = number >> 8;
		runtime->knows_patch = true;
	}
	for (int minor = 8; !number && minor <= 10; minor++) {
		if (is_defined(&symbols[SINCE_3_8 + minor - 8])) {
			runtime->major = 3;
			runtime->minor = minor;
		}
	}
}

bool describe_python(struct elf_set *set, struct runtime_description *runtime)
{
	struct named_symbol symbols[PYTHON_SYMBOLS] = {
		[LOOP] = { "_PyEval_EvalFrameDefault" },
		[COLD_LOOP] = { "_PyEval_EvalFrameDefault.cold" },
		[OLD_LOOP] = { "PyEval_EvalFrameEx" },
		[STATE] = { "_PyRuntime" },
		[VERSION_NUMBER] = { "Py_Version" },
		[SINCE_3_8] = { "PyCode_NewWithPosOnlyArgs" },
		[SINCE_3_9] = { "PyCMethod_New" },
		[SINCE_3_10] = { "PyAIter_Check" },
	};
	const struct named_symbol *loop = &symbols[LOOP];

	find_named_symbols(set, "PyEval_EvalFrame", symbols, PYTHON_SYMBOLS);
	loop = is_defined(loop) ? loop : &symbols[OLD_LOOP];
	if (!is_defined(loop) ||
	    !locate_loop(set, loop, &symbols[COLD_LOOP], symbols[STATE].symbol.st_value, runtime))
		return false;
	runtime->language = LANGUAGE_PYTHON;
	find_version(set, symbols, runtime);
	if (!runtime->major)
		runtime->refusal = RUNTIME_TOO_OLD;
	else if (!is_of_this_machine(set) || !is_defined(&symbols[STATE]))
		runtime->refusal = RUNTIME_ODD_BUILD;
	else
		runtime->refusal = find_python_layout(initial_value(set, &symbols[STATE]), runtime);
	return true;
}
