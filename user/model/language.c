#include "model/language.h"

#include <string.h>

const struct language_facts *language_facts(enum language language)
{
	static const char *const python_loop[] = {
		"_PyEval_EvalFrame", "PyEval_EvalFrame", "_PyEval_Vector",
		"_PyEval_EvalCode",  "_TAIL_CALL_",	 NULL,
	};
	static const struct language_facts facts[LANGUAGES] = {
		[LANGUAGE_NONE] = { "", "", "" },
		[LANGUAGE_PYTHON] = { "python", "[python]", "[waiting for the GIL]", python_loop },
	};

	return &facts[language];
}

const char *script_file_name(const char *path)
{
	const char *name = basename(path);

	/* Every package has one. */
	if (name > path && !strcmp(name, "__init__.py"))
		for (name--; name > path && name[-1] != '/';)
			name--;
	return name;
}
