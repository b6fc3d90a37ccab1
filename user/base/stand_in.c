#include "base/stand_in.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"

char *name_by_offset(const char *path, u64 offset)
{
	return *path ? must_asprintf("%s+0x%" PRIx64, basename(path), offset)
		     : must_strdup(UNKNOWN_NAME);
}

bool is_stand_in_name(const char *text)
{
	const char *plus = strrchr(text, '+');

	if (plus && !strncmp(plus, "+0x", 3) && plus[3])
		return !plus[3 + strspn(plus + 3, "0123456789abcdef")];
	return !strcmp(text, UNKNOWN_NAME);
}
