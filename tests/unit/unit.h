/* cmocka, with the headers that it needs first, and assertions on our own types. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

static inline void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("'%s' is not in:\n%s", part, text);
}

static inline void assert_lacks(const char *text, const char *part)
{
	if (strstr(text, part))
		fail_msg("'%s' is in:\n%s", part, text);
}

static inline void assert_succeeds(const struct error *error)
{
	if (error)
		fail_msg("failed: %s", error->message);
}

/* Also checks the shape of the message: one line, a cause and a cure. Frees @error. */
static inline void assert_fails(struct error *error, enum exit_status status, const char *part)
{
	if (!error) {
		fail_msg("succeeded; expected '%s'", part);
		return;
	}
	assert_contains(error->message, part);
	assert_contains(error->message, "; ");
	assert_lacks(error->message, "\n");
	assert_int_equal(error->status, status);
	error_free(error);
}

/* xorshift64: the same numbers from the same seed, on every machine. */
static inline u32 random_below(u64 *seed, u32 limit)
{
	*seed ^= *seed << 13;
	*seed ^= *seed >> 7;
	*seed ^= *seed << 17;
	return (u32)(*seed >> 32) % limit;
}
