/*
 * For LD_PRELOAD: allocation number $FAIL_AT, counted from 1, fails. With 0 none does, and their
 * number is printed at the exit. Children are spared.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static atomic_long calls;
static long fail_at;

static __attribute__((constructor)) void start(void)
{
	fail_at = strtol(getenv("FAIL_AT") ?: "0", NULL, 10);
	calls = 0;
	unsetenv("LD_PRELOAD");
}

static __attribute__((destructor)) void finish(void)
{
	if (!fail_at)
		fprintf(stderr, "%ld allocations\n", calls);
}

static bool fails(void)
{
	if (++calls != fail_at)
		return false;
	errno = ENOMEM;
	return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
void *malloc(size_t size)
{
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
	return fails() ? NULL : __libc_realloc(old, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
