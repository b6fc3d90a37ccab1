#include "runtime/perf_map/jits.h"

#include <string.h>

#include "base/compiler.h"
#include "base/prefix.h"

static const struct jit jits[] = {
	{ "node", "node", LANGUAGE_JAVASCRIPT, "--perf-basic-prof" },
	{ "libnode", "node", LANGUAGE_JAVASCRIPT, "--perf-basic-prof" },
	{ "deno", "deno", LANGUAGE_NONE, "--v8-flags=--perf-basic-prof" },
	{ "libjvm", "java", LANGUAGE_JAVA, "-XX:+PreserveFramePointer", "jcmd",
	  "Compiler.perfmap" },
	{ "libcoreclr", ".NET", LANGUAGE_NONE, "DOTNET_PerfMapEnabled=1" },
	{ "beam", "erl", LANGUAGE_NONE, "+JPperf true" },
};

const struct jit *jit_of_file(const char *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(jits); i++)
		if (starts_with(file, jits[i].file))
			return &jits[i];
	return NULL;
}

const struct jit *jit_of_space(const struct address_space *space)
{
	const struct jit *jit = NULL;

	vec_for_each(mapping, &space->mappings)
		if (mapping->file && !jit)
			jit = jit_of_file(basename(mapping->file->path));
	return jit;
}
