#include "parse/foreign.h"

#include "base/user_text.h"

#define START(bytes) bytes, sizeof(bytes) - 1

#define WEB_PAGE "it is a web page, which cannot be read back; save a .pb.gz beside it"
#define LEGACY_PPROF(kind)                                                    \
	"it is a " kind " profile in a legacy pprof format; convert it with " \
	"'go tool pprof -proto PROGRAM FILE | profile report'"

static const struct {
	const char *start;
	size_t length;
	const char *message;
} signatures[] = {
	{ START("PERFILE2"),
	  "it is perf's own perf.data; read it with 'perf script -i FILE | profile report'" },
	{ START("FLR\0"), "it is a Java Flight Recorder (JFR) file; read it with 'jfr print FILE', "
			  "or record again with 'profile -- java ...'" },
	/* The words 0, 3 and 0, of 64 or of 32 bits. */
	{ START("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"),
	  LEGACY_PPROF("gperftools CPU") },
	{ START("\0\0\0\0\3\0\0\0\0\0\0\0"), LEGACY_PPROF("gperftools CPU") },
	{ START("heap profile:"), LEGACY_PPROF("heap") },
	{ START("--- contention"), LEGACY_PPROF("contention") },
	{ START("--- mutex:"), LEGACY_PPROF("mutex") },
	{ START("--- threadz"), LEGACY_PPROF("thread") },
	{ START("goroutine profile:"), LEGACY_PPROF("goroutine") },
	/* Go's own tool cannot convert these two. */
	{ START("threadcreate profile:"), "it is a threadcreate profile in a legacy pprof format; "
					  "fetch it again without debug=1" },
	{ START("goroutine "),
	  "it is a dump of Go's goroutines; fetch /debug/pprof/goroutine without debug=2" },
	{ START("\x28\xb5\x2f\xfd"), "it is packed with zstd; pipe it through zstdcat" },
	{ START("\3757zXZ"), "it is packed with xz; pipe it through xzcat" },
	{ START("PK\3\4"), "it is a zip archive; unzip it first" },
	{ START("<!DOCTYPE"), WEB_PAGE },
	{ START("<!doctype"), WEB_PAGE },
	{ START("<?xml"),
	  "it is an SVG or XML file, which cannot be read back; save a .pb.gz beside it" },
	{ START("\177ELF"), "it is a program; to profile it, write 'profile -- PROGRAM'" },
};

static bool is_json_object(struct cursor bytes)
{
	struct lines lines = { bytes };
	struct cursor line;

	if (!lines_next(&lines, &line) || !cursor_accept(&line, "{"))
		return false;
	cursor_skip_blanks(&line);
	return (cursor_left(&line) || lines_next(&lines, &line)) && cursor_accept(&line, "\"");
}

/* Keys come in any order. */
static const char *explain_json(struct cursor bytes)
{
	if (text_contains(bytes, "\"$schema\"") && text_contains(bytes, "www.speedscope.app"))
		return "it is a speedscope file; open it in speedscope, or have its profiler write "
		       "folded stacks, as 'py-spy record --format raw' does";
	if (text_contains(bytes, "\"callFrame\"") && text_contains(bytes, "\"endTime\""))
		return "it is a .cpuprofile of Chrome or Node.js; open it in Chrome's DevTools, "
		       "or record again with 'profile -- node ...'";
	return "it is JSON, which cannot be read; give a pprof file, such as -o FILE.pb.gz saves";
}

const char *explain_foreign_file(struct cursor bytes)
{
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		if (signatures[i].length <= cursor_left(&bytes) &&
		    !memcmp(bytes.at, signatures[i].start, signatures[i].length))
			return signatures[i].message;
	return is_json_object(bytes) ? explain_json(bytes) : NULL;
}
