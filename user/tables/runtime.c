#include "tables/runtime.h"

#include "base/io.h"

struct runtime_description runtime_of(const byte_vec *flat)
{
	struct cursor tables = cursor_over_bytes(flat);
	FLAT_ARRAY(struct runtime_description) found;

	flat_take(&tables, &found);
	if (!found.len || found.items->language >= LANGUAGES ||
	    found.items->refusal >= RUNTIME_REFUSALS)
		return (struct runtime_description){ 0 };
	return *found.items;
}

char *runtime_title(const struct runtime_description *runtime)
{
	if (runtime->language == LANGUAGE_JAVASCRIPT)
		return must_asprintf("V8 %u.%u", runtime->major, runtime->minor);
	if (runtime->language == LANGUAGE_JAVA)
		return runtime->major ? must_asprintf("JDK %u", runtime->major)
				      : must_strdup("HotSpot");
	if (!runtime->major)
		return must_strdup("Python before 3.8");
	if (!runtime->knows_patch)
		return must_asprintf("Python %u.%u", runtime->major, runtime->minor);
	return must_asprintf("Python %u.%u.%u%s", runtime->major, runtime->minor, runtime->patch,
			     runtime->is_free_threaded ? " (free-threaded)" : "");
}

char *runtime_refusal(const struct runtime_description *runtime)
{
	static const char *const known[LANGUAGES] = {
		[LANGUAGE_PYTHON] = "only 3.8 to 3.15 are; move to one of those",
		[LANGUAGE_JAVA] = "only 8 to 22 and 25 are; move to one of those",
		[LANGUAGE_JAVASCRIPT] = "only those of Node.js 18, 20, 22 and 24 are; move to one",
	};
	const char *const reasons[RUNTIME_REFUSALS] = {
		[RUNTIME_TOO_OLD] = known[runtime->language],
		[RUNTIME_TOO_NEW] = "it is newer than this release knows; update profile",
		[RUNTIME_ODD_BUILD] = "its layout is not that of a 64-bit release; use one",
	};
	AUTO_FREE char *title = runtime_title(runtime);

	return must_asprintf("the frames of %s are not read, as %s", title,
			     reasons[runtime->refusal]);
}
