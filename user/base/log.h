/*
 * Messages on stderr, one line each, from any thread. Control characters become '?', because
 * names that profiled processes chose end up here.
 */
#pragma once

#include "base/error.h"

enum log_level {
	LOG_QUIET,
	LOG_NORMAL,
	LOG_VERBOSE,
};

/* Set once, before any thread starts. Like stderr itself, the level belongs to the process. */
void log_set_level(enum log_level level);
enum log_level log_level(void);

void log_error(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);
void log_notice(const char *format, ...) PRINTF_LIKE(1);
void log_verbose(const char *format, ...) PRINTF_LIKE(1);

/* A line that the next message or progress line replaces. Only on a terminal, and not if quiet. */
void log_progress(const char *format, ...) PRINTF_LIKE(1);
void log_clear_progress(void);

/* For steps that must all be tried: returns the last failure, and logs one that it displaces. */
struct error *keep_last_error(struct error *earlier, struct error *later);
