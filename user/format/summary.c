#include "format/summary.h"

#include "format/format.h"
#include "format/text.h"

/* Nearly every run has a few stacks with a flaw. Advice starts at this share. */
#define WORTH_ADVICE 0.01

static void write_title(struct summary *summary)
{
	const struct run_info *info = &summary->profile->info;
	struct page *page = &summary->page;
	const char *title = "Profile";

	if (info->target)
		title = page_format(page, "%s of %s", title,
				    profile_string(summary->profile, info->target));
	if (info->host)
		title = page_format(page, "%s on %s", title,
				    profile_string(summary->profile, info->host));
	page_put(page, STYLE_STRONG, page_shorten(page, title, page->width));
	page_end_line(page);
	if (!info->window.start_ns)
		return;
	page_put_wrapped(page, STYLE_PLAIN,
			 page_format(page, "From %s", figure_window(page, info)));
	page_end_line(page);
}

/* Adds a clause to a line of them, or starts the next line with it. */
static void put_clause(struct page *page, enum style style, const char *text)
{
	if (page->column && page->column < page->width)
		page_put(page, STYLE_PLAIN, ",");
	if (page->column && page->column + text_width(text) + strlen(" ,") > page->width)
		page_end_line(page);
	else if (page->column)
		page_move_to(page, page->column + 1);
	page_put_wrapped(page, style, text);
}

static void put_part(struct summary *summary, enum style style, u64 value, const char *name)
{
	struct page *page = &summary->page;
	const char *percent = figure_percent(page, value, summary->ranking.kept);

	put_clause(page, style, page_format(page, "%s %s", percent, name));
}

static void put_cpu_split(struct summary *summary)
{
	const struct run_info *info = &summary->profile->info;
	const struct ranking *ranking = &summary->ranking;
	struct page *page = &summary->page;

	if (ranking->total && knows_load(summary)) {
		const char *cpus = load(summary, ranking->total);

		if (info->cpus)
			cpus = page_format(page, "%s of %u", cpus, info->cpus);
		put_clause(page, STYLE_STRONG,
			   page_format(page, "load %s CPU%s", cpus, info->cpus == 1 ? "" : "s"));
	}
	/*
	 * Only its kernel stack tells that a sample was taken in the kernel. Other tools' files,
	 * which name no CPUs, may have such stacks without marking them.
	 */
	if (ranking->kept && !summary->view->options.no_kernel_stacks &&
	    (ranking->in_kernel || info->cpus)) {
		put_part(summary, STYLE_USER, ranking->kept - ranking->in_kernel, "user");
		put_part(summary, STYLE_KERNEL, ranking->in_kernel, "kernel");
	}
}

static void put_wait_split(struct summary *summary)
{
	const char *metric = profile_string(summary->profile, summary->view->metric.name);
	const struct ranking *ranking = &summary->ranking;
	bool only_waits = !strcmp(metric, OFF_CPU_METRIC);
	struct page *page = &summary->page;

	if (ranking->total && knows_load(summary))
		put_clause(page, STYLE_STRONG,
			   page_format(page, "%s threads %son average",
				       load(summary, ranking->total),
				       only_waits ? "waiting " : ""));
	/* Other tools' files may count microseconds without telling states apart. */
	if (!ranking->kept || (!only_waits && strcmp(metric, WALL_METRIC) != 0))
		return;
	for (enum sample_state state = 0; state < SAMPLE_STATES; state++)
		if (state != STATE_RUNNING || !only_waits)
			put_part(summary, STYLE_PLAIN, ranking->in_state[state], state_name(state));
}

static void write_totals(struct summary *summary)
{
	const struct run_info *info = &summary->profile->info;
	const struct ranking *ranking = &summary->ranking;
	struct page *page = &summary->page;
	const char *amount = figure_amount(page, summary->view, ranking->recorded);

	if (info->duration_ns)
		put_clause(page, STYLE_PLAIN, figure_duration(page, info->duration_ns));
	if (ranking->total != ranking->recorded)
		amount = page_format(page, "%s of %s",
				     figure_value(page, summary->view, ranking->total), amount);
	put_clause(page, STYLE_PLAIN, amount);
	if (shows_waits(summary))
		put_wait_split(summary);
	else
		put_cpu_split(summary);
	page_end_line(page);
}

struct flaw {
	const char *name;
	u64 part, whole;
	double worth_advice;
	string_id advice;
};

static void write_quality(struct summary *summary)
{
	const struct run_info *info = &summary->profile->info;
	const struct ranking *ranking = &summary->ranking;
	const struct flaw flaws[] = {
		{ "lost", summary->view->metric.lost, ranking->recorded, 0, info->lost_advice },
		{ "unnamed", ranking->unnamed, ranking->kept, WORTH_ADVICE, info->unnamed_advice },
		{ "incomplete", ranking->not_whole, ranking->user_stacks, WORTH_ADVICE,
		  info->incomplete_advice },
	};
	struct page *page = &summary->page;

	page_end_line(page);
	page_put(page, STYLE_STRONG, "Quality:");
	page_move_to(page, page->column + 1);
	for (size_t i = 0; i < ARRAY_SIZE(flaws); i++) {
		const struct flaw *flaw = &flaws[i];
		bool serious = fraction(flaw->part, flaw->whole) > flaw->worth_advice;
		enum style style = serious ? STYLE_WARNING : STYLE_PLAIN;
		const char *amount =
			flaw->part ? figure_percent(page, flaw->part, flaw->whole) : "0";
		const char *text = page_format(page, "%s %s", amount, flaw->name);

		if (serious && flaw->advice)
			text = page_format(page, "%s (%s)", text,
					   profile_string(summary->profile, flaw->advice));
		if (i)
			put_clause(page, style, text);
		else
			page_put_wrapped(page, style, text);
	}
	page_end_line(page);
}

static void write_why_empty(struct summary *summary)
{
	const char *why = profile_string(summary->profile, summary->profile->info.why_empty);
	struct page *page = &summary->page;

	if (summary->ranking.recorded > summary->view->metric.lost)
		why = "none passes --focus and --ignore; loosen the pattern";
	else if (summary->ranking.recorded)
		why = "all were lost";
	page_end_line(page);
	page_put_wrapped(page, STYLE_WARNING,
			 page_format(page, "No samples%s%s", *why ? ": " : "", why));
	page_end_line(page);
}

static void write_metric_heading(struct summary *summary)
{
	const char *name = profile_string(summary->profile, summary->view->metric.name);
	struct page *page = &summary->page;

	page_end_line(page);
	page_put_wrapped(page, STYLE_STRONG, page_format(page, "== %s ==", name));
	page_end_line(page);
}

static void write_section(struct summary *summary)
{
	write_totals(summary);
	if (summary->ranking.kept) {
		summary_write_waits(summary);
		summary_write_history(summary);
		summary_write_tables(summary);
		summary_write_paths(summary);
	} else if (summary->ranking.recorded || !summary->profile->samples.len) {
		write_why_empty(summary);
	}
	if (summary->ranking.kept || summary->view->metric.lost)
		write_quality(summary);
}

struct error *summary_write(FILE *out, const struct profile *profile,
			    const struct format_options *options)
{
	size_t sections = options->view.metric ? 1 : MAX(profile->metrics.len, 1);
	struct view_options view_options = options->view;

	for (size_t i = 0; i < sections; i++) {
		AUTO_VIEW struct view view = { 0 };
		struct summary summary = { .profile = profile, .view = &view, .top = options->top };

		if (i)
			view_options.metric =
				profile_string(profile, profile->metrics.items[i].name);
		TRY(view_init(&view, profile, &view_options));
		ranking_init(&summary.ranking, &view, summary.top ?: DEFAULT_PATHS);
		page_init(&summary.page, out, options->terminal);
		if (!i)
			write_title(&summary);
		if (sections > 1)
			write_metric_heading(&summary);
		write_section(&summary);
		page_deinit(&summary.page);
		ranking_deinit(&summary.ranking);
	}
	return NULL;
}
