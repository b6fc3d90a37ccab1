#include "format/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

/* For serial lines, and others that do not know their size. */
#define DEFAULT_COLUMNS 80

/* NULL if it is unset or empty. */
static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

/* By the locale's name: over ssh it often describes the terminal without being installed. */
static bool speaks_utf8(void)
{
	const char *locale = variable("LC_ALL") ?: variable("LC_CTYPE") ?: variable("LANG") ?: "C";

	return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
}

struct terminal terminal_detect(int fd)
{
	struct winsize window;

	if (ioctl(fd, TIOCGWINSZ, &window))
		return (struct terminal){ 0 };
	return (struct terminal){
		.columns = window.ws_col ?: DEFAULT_COLUMNS,
		.colour = !variable("NO_COLOR") && strcmp(variable("TERM") ?: "", "dumb") != 0,
		.unicode = speaks_utf8(),
	};
}
