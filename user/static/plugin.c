/* Takes the place of base/plugin.c in the single file, which has ncurses and can load nothing. */
#include "base/plugin.h"

#include <stdlib.h>
#include <string.h>

#include "top/curses_functions.h"

/* A machine may have no descriptions of terminals at all, and nearly every one is like xterm. */
static int set_up_any_terminal(const char *name, int fd, int *status)
{
	if (setupterm(name, fd, status) != ERR)
		return OK;
	setenv("TERMINFO", XTERM_DESCRIPTION, true);
	setenv("TERM", "xterm", true);
	return setupterm(name, fd, status);
}

static void *find_linked(const char *name)
{
#define ENTRY(symbol) { #symbol, (void *)&(symbol) },
	static const struct plugin_function linked[] = { { "setupterm", set_up_any_terminal },
							 FOR_EACH_CURSES_FUNCTION(ENTRY) };

	for (size_t i = 0; i < ARRAY_SIZE(linked); i++)
		if (!strcmp(name, linked[i].name))
			return linked[i].pointer;
	return NULL;
}

struct error *plugin_load(const char *option, const char *library,
			  const char *package __attribute__((unused)),
			  const struct plugin_function *functions, size_t count)
{
	if (strcmp(library, CURSES_LIBRARY) != 0)
		return error_new(
			"%s is left out of this single-file build, which cannot load %s; use "
			"the package, the image, or a build by plain make",
			option, library);
	for (size_t i = 0; i < count; i++)
		memcpy(functions[i].pointer, &(void *){ find_linked(functions[i].name) },
		       sizeof(void *));
	return NULL;
}
