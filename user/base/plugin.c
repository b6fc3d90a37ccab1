#include "base/plugin.h"

#include <dlfcn.h>
#include <string.h>

struct error *plugin_load(const char *option, const char *library, const char *package,
			  const struct plugin_function *functions, size_t count)
{
	void *handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
	void *address = handle;

	for (size_t i = 0; i < count && address; i++) {
		address = dlsym(handle, functions[i].name);
		memcpy(functions[i].pointer, &address, sizeof(address));
	}
	return address ? NULL : error_new("%s: %s; install %s", option, dlerror(), package);
}
