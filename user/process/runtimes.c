#include "process/runtimes.h"

#include <string.h>

#include "base/compiler.h"

static const struct runtime runtimes[] = {
	{ "node", "node", "--perf-basic-prof" },
	{ "libnode", "node", "--perf-basic-prof" },
	{ "deno", "deno", "--v8-flags=--perf-basic-prof" },
	{ "libjvm", "java", "-XX:+PreserveFramePointer", "jcmd", "Compiler.perfmap" },
	{ "libcoreclr", ".NET", "DOTNET_PerfMapEnabled=1" },
	{ "beam", "erl", "+JPperf true" },
};

const struct runtime *runtime_of_file(const char *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (!strncmp(file, runtimes[i].file, strlen(runtimes[i].file)))
			return &runtimes[i];
	return NULL;
}

const struct runtime *runtime_of_space(const struct address_space *space)
{
	const struct runtime *runtime = NULL;

	vec_for_each(mapping, &space->mappings)
		if (mapping->file && !runtime)
			runtime = runtime_of_file(basename(mapping->file->path));
	return runtime;
}
