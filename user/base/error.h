/*
 * The one error convention: a function that can fail returns a struct error, NULL for success.
 * The caller passes it up, adds context, or frees it. main() prints it, once.
 *
 * A message is one line: the cause, then a semicolon, then what to do.
 */
#pragma once

#include "base/compiler.h"

enum exit_status {
	STATUS_DONE = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_NOT_EXECUTABLE = 126,
	STATUS_NOT_FOUND = 127,
};

struct error {
	enum exit_status status;
	char *message;
};

MUST_CHECK struct error *error_new(const char *format, ...) PRINTF_LIKE(1);
/* Wrong usage: status 2. */
MUST_CHECK struct error *error_usage(const char *format, ...) PRINTF_LIKE(1);
/* Appends ": " and the text of errno, with the cure if there is only one. */
MUST_CHECK struct error *error_errno(const char *format, ...) PRINTF_LIKE(1);
/* Puts context and ": " before the message. NULL stays NULL. */
MUST_CHECK struct error *error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2);
void error_free(struct error *error);

/* Returns from the calling function if @call fails. */
#define TRY(call)                                 \
	do {                                      \
		struct error *try_error = (call); \
		if (try_error)                    \
			return try_error;         \
	} while (0)
