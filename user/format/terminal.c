#include "format/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/environment.h"

/* For serial lines, and others that do not know their size. */
#define DEFAULT_COLUMNS 80

/* By the locale's name: over ssh it often describes the terminal without being installed. */
static bool speaks_utf8(void)
{
	const char *chosen = getenv_nonempty("LC_ALL") ?: getenv_nonempty("LC_CTYPE");
	const char *locale = chosen ?: getenv_nonempty("LANG") ?: "C";

	return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
}

struct terminal terminal_detect(int fd)
{
	struct winsize window;

	if (ioctl(fd, TIOCGWINSZ, &window))
		return (struct terminal){ 0 };
	return (struct terminal){
		.columns = window.ws_col ?: DEFAULT_COLUMNS,
		.colour = !getenv_nonempty("NO_COLOR") &&
			  strcmp(getenv_nonempty("TERM") ?: "", "dumb") != 0,
		.unicode = speaks_utf8(),
	};
}
