#include "model/language.h"

#include <string.h>

#include "base/prefix.h"

const struct language_facts *language_facts(enum language language)
{
	static const char *const python_loop[] = {
		"_PyEval_EvalFrame", "PyEval_EvalFrame", "_PyEval_Vector",
		"_PyEval_EvalCode",  "_TAIL_CALL_",	 NULL,
	};
	static const char *const java_loop[] = { "_ZN9JavaCalls", NULL };
	static const char *const v8_loop[] = {
		"Builtins_Interpreter",		 "Builtins_JSEntry", "Builtins_JSConstructEntry",
		"Builtins_JSRunMicrotasksEntry", "Builtins_CEntry",  NULL,
	};
	static const struct language_facts facts[LANGUAGES] = {
		[LANGUAGE_NONE] = { "", "", "" },
		[LANGUAGE_PYTHON] = { "python", "[python]", "[waiting for the GIL]", python_loop },
		[LANGUAGE_JAVA] = { "java", "[java]", "", java_loop, true },
		[LANGUAGE_JAVASCRIPT] = { "javascript", "[javascript]", "", v8_loop, true },
	};

	return &facts[language];
}

const char *script_file_name(const char *path)
{
	const char *name = basename(path);

	if (starts_with(path, "node:") || starts_with(path, "wasm:"))
		return path;
	/* Every package has one. */
	if (name > path && !strcmp(name, "__init__.py"))
		for (name--; name > path && name[-1] != '/';)
			name--;
	return name;
}
