#include "format/diff_text.h"

#include <math.h>

#include "format/figures.h"

const char *diff_measure(const struct comparison *comparison)
{
	if (comparison->normalisation == BY_TOTALS)
		return "shares of each side's total";
	return view_is_in_microseconds(comparison->views) ? "seconds in each second of the run"
							  : "CPUs kept busy";
}

const char *diff_scaled(struct page *page, const struct comparison *comparison, enum side side,
			u64 value)
{
	double scaled = comparison_scaled(comparison, side, value);

	if (!value)
		return "0";
	if (comparison->normalisation == BY_TOTALS)
		return figure_percent(page, value, comparison->kept[side]);
	return scaled < 0.0005 ? "<0.001" : page_format(page, "%.*f", scaled < 100 ? 3 : 0, scaled);
}

const char *diff_ratio(struct page *page, const struct comparison *comparison,
		       const u64 values[SIDES])
{
	double ratio, percent;

	if (!values[BEFORE] || !values[AFTER])
		return values[BEFORE] ? "gone" : values[AFTER] ? "new" : "0%";
	ratio = comparison_scaled(comparison, AFTER, values[AFTER]) /
		comparison_scaled(comparison, BEFORE, values[BEFORE]);
	percent = round(100 * (ratio - 1));
	if (ratio >= 10)
		return ratio < 1e4 ? page_format(page, "x%.0f", ratio) : ">x9999";
	return percent ? page_format(page, "%+.0f%%", percent) : "0%";
}

const char *diff_verdict(struct page *page, const struct comparison *comparison)
{
	const struct view *view = comparison->views;
	const char *tested = figure_grouped(page, comparison->tested);
	const char *plural = comparison->tested == 1 ? "" : "s";

	if (!comparison->judged)
		return page_format(page, "Not judged: %s are weights, and their noise is unknown.",
				   profile_string(view->profile, view->metric.unit));
	if (!comparison->tested)
		return "Not judged: no function has enough samples; record for longer.";
	if (!comparison->significant)
		return page_format(page, "No significant change in %s function%s tested.", tested,
				   plural);
	return page_format(page, "Significant change in %s of %s function%s tested.",
			   figure_grouped(page, comparison->significant), tested, plural);
}
