#include "parse/archive_name.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory.h"

#define UP_TO_THE_SECOND "profile-%Y%m%dT%H%M%S."

char *archive_name(u64 start_ns)
{
	time_t seconds = (time_t)(start_ns / NS_PER_S);
	char start[64];
	struct tm time;

	strftime(start, sizeof(start), UP_TO_THE_SECOND, gmtime_r(&seconds, &time));
	return must_asprintf("%s%03uZ.pb.gz", start, (u32)(start_ns % NS_PER_S / NS_PER_MS));
}

bool archive_name_parse(const char *name, u64 *start_ns)
{
	struct tm time = { 0 };
	const char *milliseconds = strptime(name, UP_TO_THE_SECOND, &time);
	AUTO_FREE char *proper = NULL;

	if (!milliseconds)
		return false;
	*start_ns = (u64)timegm(&time) * NS_PER_S + strtoul(milliseconds, NULL, 10) * NS_PER_MS;
	proper = archive_name(*start_ns);
	return !strcmp(name, proper);
}
