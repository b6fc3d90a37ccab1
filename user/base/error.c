#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

static struct error *create(enum exit_status status, const char *cause, const char *format,
			    va_list args)
{
	struct error *error = must_calloc(1, sizeof(*error));
	AUTO_FREE char *text = NULL;

	if (vasprintf(&text, format, args) < 0)
		out_of_memory();
	error->status = status;
	error->message = cause ? must_asprintf("%s: %s", text, cause) : must_strdup(text);
	return error;
}

#define CREATE(status, cause, format)                          \
	({                                                     \
		struct error *created;                         \
		va_list args;                                  \
		va_start(args, format);                        \
		created = create(status, cause, format, args); \
		va_end(args);                                  \
		created;                                       \
	})

struct error *error_new(const char *format, ...)
{
	return CREATE(STATUS_FAILED, NULL, format);
}

struct error *error_usage(const char *format, ...)
{
	return CREATE(STATUS_USAGE, NULL, format);
}

struct error *error_errno(const char *format, ...)
{
	const char *cause = errno == EMFILE
				    ? "out of file descriptors; raise the limit with ulimit -n"
				    : strerror(errno);

	return CREATE(STATUS_FAILED, cause, format);
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
	struct error *wrapped;

	if (!error)
		return NULL;
	wrapped = CREATE(error->status, error->message, format);
	error_free(error);
	return wrapped;
}

void error_free(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}
