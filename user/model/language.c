#include "model/language.h"

#include <string.h>

#include "base/io.h"
#include "base/prefix.h"

#define FACTS_OF(language, name) [language] = &name##_facts,

const struct language_facts *language_facts(enum language language)
{
	static const struct language_facts none = { "", "", "", "" };
	static const struct language_facts *const facts[] = { &none, FOR_EACH_LANGUAGE(FACTS_OF) };

	return facts[language];
}

char *runtime_title(const struct runtime_description *runtime)
{
	const struct language_facts *facts = language_facts(runtime->language);

	if (!runtime->major)
		return must_strdup(facts->unversioned ?: facts->runtime);
	if (runtime->language == LANGUAGE_JAVA)
		return must_asprintf("%s %u", facts->runtime, runtime->major);
	if (!runtime->knows_patch)
		return must_asprintf("%s %u.%u", facts->runtime, runtime->major, runtime->minor);
	return must_asprintf("%s %u.%u.%u%s", facts->runtime, runtime->major, runtime->minor,
			     runtime->patch, runtime->is_free_threaded ? " (free-threaded)" : "");
}

char *runtime_refusal(const struct runtime_description *runtime)
{
	AUTO_FREE char *title = runtime_title(runtime);
	AUTO_FREE char *known = must_asprintf("only %s are; move to one of those",
					      language_facts(runtime->language)->versions);
	const char *const reasons[RUNTIME_REFUSALS] = {
		[RUNTIME_TOO_OLD] = known,
		[RUNTIME_TOO_NEW] = "it is newer than this release knows; update profile",
		[RUNTIME_ODD_BUILD] = "its layout is not that of a 64-bit release; use one",
	};

	return must_asprintf("the frames of %s are not read, as %s", title,
			     reasons[runtime->refusal]);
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
