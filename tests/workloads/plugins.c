/*
 * plugins SECONDS LIBRARY FUNCTION [LIBRARY FUNCTION]...
 *
 * Opens each LIBRARY, calls FUNCTION(SECONDS) and closes it again. Fails unless all the functions
 * were at one address. spin.c, built as a shared object, is such a library. Gate: before the work.
 */
#include "workload.h"

#include <dlfcn.h>

typedef void work_function(double seconds);

static NOINLINE work_function *call_plugin(const char *path, const char *name, double seconds)
{
	void *library = dlopen(path, RTLD_NOW);
	work_function *function = library ? (work_function *)dlsym(library, name) : NULL;

	if (!function)
		errx(1, "%s", dlerror());
	function(seconds);
	dlclose(library);
	return function;
}

int main(int argc, char **argv)
{
	if (argc < 4 || argc % 2)
		errx(2, "usage: plugins SECONDS LIBRARY FUNCTION [LIBRARY FUNCTION]...");
	double seconds = parse_number(argv[1]);
	work_function *first = NULL;

	gate();
	for (int i = 2; i < argc; i += 2) {
		work_function *function = call_plugin(argv[i], argv[i + 1], seconds);

		if (first && function != first)
			errx(1, "%s was loaded at another address", argv[i]);
		first = function;
	}
	return 0;
}
