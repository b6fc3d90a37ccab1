/* For LD_PRELOAD: reallocarray() fails once the current folder has a file named "no-memory". */
#include <stdlib.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
void *reallocarray(void *old, size_t count, size_t size)
{
	return access("no-memory", F_OK) ? realloc(old, count * size) : NULL;
}
