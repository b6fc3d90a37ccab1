#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static enum log_level current_level = LOG_NORMAL;
static bool progress_shown; /* under stderr's lock */

void log_set_level(enum log_level level)
{
	current_level = level;
}

enum log_level log_level(void)
{
	return current_level;
}

static void format_line(char *line, size_t size, const char *format, va_list args)
{
	vsnprintf(line, size, format, args);
	for (unsigned char *at = (unsigned char *)line; *at; at++) {
		if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0) /* C1 controls in UTF-8 */
			at[0] = at[1] = '?';
		else if (*at < ' ' || *at == 0x7f)
			*at = '?';
	}
}

void log_clear_progress(void)
{
	flockfile(stderr);
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
	funlockfile(stderr);
}

static void print(enum log_level level, const char *prefix, const char *format, va_list args)
{
	char line[2048];

	if (current_level < level)
		return;
	format_line(line, sizeof(line), format, args);
	flockfile(stderr);
	log_clear_progress();
	fprintf(stderr, "profile: %s%s\n", prefix, line);
	funlockfile(stderr);
}

#define DEFINE_LOG(name, level, prefix)             \
	void name(const char *format, ...)          \
	{                                           \
		va_list args;                       \
		va_start(args, format);             \
		print(level, prefix, format, args); \
		va_end(args);                       \
	}

DEFINE_LOG(log_error, LOG_QUIET, "")
DEFINE_LOG(log_warning, LOG_NORMAL, "warning: ")
DEFINE_LOG(log_notice, LOG_NORMAL, "")
DEFINE_LOG(log_verbose, LOG_VERBOSE, "")

void log_progress(const char *format, ...)
{
	const char *terminal = getenv("TERM");
	struct winsize window;
	char line[256];
	va_list args;

	if (current_level == LOG_QUIET || ioctl(STDERR_FILENO, TIOCGWINSZ, &window) ||
	    (terminal && !strcmp(terminal, "dumb")))
		return;
	va_start(args, format);
	format_line(line, window.ws_col ? MIN(window.ws_col, sizeof(line)) : 80, format, args);
	va_end(args);
	flockfile(stderr);
	fprintf(stderr, "\r%s\033[K", line);
	progress_shown = true;
	funlockfile(stderr);
}

struct error *keep_last_error(struct error *earlier, struct error *later)
{
	if (!earlier || !later)
		return earlier ?: later;
	log_error("%s", earlier->message);
	error_free(earlier);
	return later;
}
