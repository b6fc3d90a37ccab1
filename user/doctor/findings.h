/* The doctor's report: a line for each check, printed as soon as it is known, and a last line. */
#pragma once

#include "base/error.h"
#include "format/page.h"

enum verdict {
	VERDICT_OK,
	VERDICT_LIMIT, /* recording works, but something will be missing */
	VERDICT_FAILURE,
	VERDICTS,
};

struct findings {
	struct page page;
	u32 counts[VERDICTS];
	const char *subject; /* of the check under way */
	bool lacks_bpf;
};

/* Unless all is well, the text is like an error's: "cause; cure". It may hold any bytes. */
void found(struct findings *findings, enum verdict verdict, const char *format, ...) PRINTF_LIKE(3);
/* Reports @error and frees it. False if it is NULL. */
bool found_error(struct findings *findings, enum verdict verdict, struct error *error);

void findings_sum_up(struct findings *findings);

static inline bool can_record(const struct findings *findings)
{
	return !findings->counts[VERDICT_FAILURE];
}

static inline const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}
