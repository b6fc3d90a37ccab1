/* Points in time, as people write them. */
#pragma once

#include "base/error.h"

/*
 * "2026-12-25 10:45", "10:45:30Z", "yesterday", "10m", "2 hours ago", "@1798195500". Local time,
 * unless a zone is given. Both times are in Unix time. A failure is wrong usage of @option.
 */
struct error *parse_moment(const char *option, const char *text, u64 now_ns, u64 *ns);
/* "+2", "+2.4s", "+1m30s", "+0" */
struct error *parse_offset(const char *option, const char *text, u64 *ns);
