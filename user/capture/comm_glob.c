#include "capture/comm_glob.h"

#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"

/* The length of the element at the start of @pattern: a bracket, an escape or one byte. */
static size_t element_length(const char *pattern)
{
	const char *at = pattern + 1;

	if (pattern[0] == '\\' && pattern[1])
		return 2;
	if (pattern[0] != '[')
		return 1;
	at += *at == '!' || *at == '^';
	at += *at == ']';
	while (*at && *at != ']') {
		const char *class_end = at[0] == '[' && at[1] == ':' ? strstr(at, ":]") : NULL;

		at = class_end ? class_end + 2 : at + 1;
	}
	return *at ? (size_t)(at + 1 - pattern) : 1;
}

struct error *comm_glob_compile(struct comm_glob *glob, const char *pattern)
{
	unsigned int elements = 0;

	memset(glob, 0, sizeof(*glob));
	for (const char *at = pattern; *at; at += element_length(at)) {
		AUTO_FREE char *element = must_asprintf("%.*s", (int)element_length(at), at);

		if (*at == '*') {
			glob->stars |= 1U << elements;
			continue;
		}
		if (++elements >= COMM_SIZE)
			return error_usage("--comm '%s' can match nothing: the kernel keeps %d "
					   "bytes of a name; give only those",
					   pattern, COMM_SIZE - 1);
		/* What one element accepts is the C library's business. */
		for (unsigned int byte = 1; byte < 256; byte++) {
			char name[] = { (char)byte, '\0' };

			if (*at == '?' || !strcmp(element, name) || !fnmatch(element, name, 0))
				glob->accepts[byte] |= 1U << elements;
		}
	}
	glob->matched = 1U << elements;
	return NULL;
}
