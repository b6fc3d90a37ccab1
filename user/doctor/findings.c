#include "doctor/findings.h"

#include <stdarg.h>
#include <string.h>

#include "base/memory.h"
#include "capture/preflight.h"

#define SUBJECT_COLUMN 7
#define TEXT_COLUMN    23

static const struct {
	const char *word;
	enum style style;
} verdicts[] = {
	[VERDICT_OK] = { "ok", STYLE_GOOD },
	[VERDICT_LIMIT] = { "limit", STYLE_WARNING },
	[VERDICT_FAILURE] = { "FAIL", STYLE_BAD },
};

void found(struct findings *findings, enum verdict verdict, const char *format, ...)
{
	struct page *page = &findings->page;
	AUTO_FREE char *text = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		out_of_memory();
	va_end(args);
	findings->counts[verdict]++;
	page_put(page, verdicts[verdict].style, verdicts[verdict].word);
	page_move_to(page, SUBJECT_COLUMN);
	page_put(page, STYLE_STRONG, findings->subject);
	page_move_to(page, TEXT_COLUMN);
	page_put_hanging(page, STYLE_PLAIN, page_format(page, "%s", text));
	page_end_line(page);
	fflush(page->out);
}

bool found_error(struct findings *findings, enum verdict verdict, struct error *error)
{
	char *hint = error ? strstr(error->message, SEE_DOCTOR) : NULL;

	if (!error)
		return false;
	if (hint)
		*hint = '\0';
	found(findings, verdict, "%s", error->message);
	error_free(error);
	return true;
}

void findings_sum_up(struct findings *findings)
{
	u32 failures = findings->counts[VERDICT_FAILURE], limits = findings->counts[VERDICT_LIMIT];
	struct page *page = &findings->page;
	const char *text = "This machine can be profiled.";

	if (failures)
		text = page_format(page,
				   "This machine cannot be profiled as things are: "
				   "%u failure%s, %u limitation%s.",
				   failures, plural(failures), limits, plural(limits));
	else if (limits)
		text = page_format(page, "This machine can be profiled, with %u limitation%s.",
				   limits, plural(limits));
	page_end_line(page);
	page_put_wrapped(page, failures ? STYLE_BAD : STYLE_GOOD, text);
	page_end_line(page);
}
