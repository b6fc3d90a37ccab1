#include "base/clock.h"
#include "format/call_path.h"
#include "format/figures.h"
#include "format/format.h"
#include "format/text.h"
#include "model/ranking.h"

/* With two lines for each path, these make about 40 lines. */
#define DEFAULT_OWNERS	  5
#define DEFAULT_FUNCTIONS 12
#define DEFAULT_PATHS	  5

/* A table's row is two figures, a bar if there is room, a name and a note. */
#define GAP		  2
#define FIGURE_WIDTH	  (sizeof("100.0%") - 1)
#define FIGURES_WIDTH	  (2 * FIGURE_WIDTH + GAP)
#define TIME_WIDTH	  (sizeof("59 min 59 s") - 1)
#define BAR_WIDTH	  10
#define NARROWEST_FOR_BAR 72
/* When piped, one long name pushes its own note aside and not those of all rows. */
#define WIDEST_PIPED_NAMES 60

/* Nearly every run has a few stacks with a flaw. Advice starts at this share. */
#define WORTH_ADVICE 0.01

struct row {
	const char *figures[2];
	double bar;
	enum style bar_style;
	const char *name, *note;
	bool heading;
};

typedef VEC(struct row) row_vec;

struct summary {
	const struct profile *profile;
	struct view *view;
	struct ranking ranking;
	struct page page;
	u32 top;
};

static double fraction(u64 part, u64 whole)
{
	return whole ? (double)part / (double)whole : 0;
}

static const char *share(struct summary *summary, u64 value)
{
	return figure_percent(&summary->page, value, summary->ranking.total);
}

static bool shows_waits(const struct summary *summary)
{
	return view_is_in_microseconds(summary->view);
}

static u64 unit_ns(const struct summary *summary)
{
	return shows_waits(summary) ? NS_PER_US : summary->view->metric.period_ns;
}

static bool knows_load(const struct summary *summary)
{
	return unit_ns(summary) && summary->profile->info.duration_ns;
}

/* How many CPUs it would keep busy or, for waits, how many threads it is on average. */
static const char *load(struct summary *summary, u64 value)
{
	double cpus =
		fraction(value, summary->profile->info.duration_ns) * (double)unit_ns(summary);

	if (!knows_load(summary))
		return "";
	if (cpus < 0.005)
		return "<0.01";
	return page_format(&summary->page, "%.*f", cpus < 100 ? 2 : 0, cpus);
}

static size_t row_count(const struct summary *summary, size_t available, size_t by_default)
{
	size_t wanted = summary->top ?: by_default;

	return MIN(available, wanted);
}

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

static struct row owner_heading(const struct summary *summary)
{
	struct row row = { { "SHARE", "" }, .heading = true };
	enum view_root by = summary->view->options.by;

	if (knows_load(summary))
		row.figures[1] = shows_waits(summary) ? "THREADS" : "CPUS";
	row.name = root_facts(by)->heading;
	row.note = "";
	vec_for_each(owner, &summary->ranking.owners)
		if (owner->pid || owner->count > 1)
			row.note = by == ROOT_TID ? "PID/TID" : "PID";
	return row;
}

static const char *owner_note(struct summary *summary, const struct ranked_owner *owner)
{
	enum view_root by = summary->view->options.by;
	struct page *page = &summary->page;

	if (!owner->pid && owner->count == 1)
		return "";
	if (by == ROOT_TID)
		return page_format(page, "%u/%u", owner->pid, owner->tid);
	if (owner->count > 1)
		return page_format(page, "%s processes", figure_grouped(page, owner->count));
	return page_format(page, "%u", owner->pid);
}

static struct row owner_row(struct summary *summary, u64 value, const char *name, const char *note)
{
	return (struct row){
		.figures = { share(summary, value), load(summary, value) },
		.bar = fraction(value, summary->ranking.total),
		.name = page_format(&summary->page, "%s", *name ? name : "[unnamed]"),
		.note = note,
	};
}

static void add_owner_rows(struct summary *summary, row_vec *rows)
{
	const struct ranking *ranking = &summary->ranking;
	size_t shown = row_count(summary, ranking->owners.len, DEFAULT_OWNERS);
	u64 others = 0, others_value = 0;

	vec_push(rows, owner_heading(summary));
	for (size_t i = 0; i < ranking->owners.len; i++) {
		const struct ranked_owner *owner = &ranking->owners.items[i];
		const char *name = view_string(summary->view, owner->name);

		if (i < shown) {
			vec_push(rows, owner_row(summary, owner->value, name,
						 owner_note(summary, owner)));
		} else {
			others += owner->count;
			others_value += owner->value;
		}
	}
	if (others) {
		const char *name = page_format(&summary->page, "(%s more)",
					       figure_grouped(&summary->page, others));

		vec_push(rows, owner_row(summary, others_value, name, ""));
	}
}

static void add_function_rows(struct summary *summary, row_vec *rows)
{
	const struct ranking *ranking = &summary->ranking;
	size_t shown = row_count(summary, ranking->functions.len, DEFAULT_FUNCTIONS);
	struct page *page = &summary->page;

	/* What would fill up a table of waits is the scheduler, and the way into it. */
	while (shows_waits(summary) && shown && !ranking->functions.items[shown - 1].self)
		shown--;
	if (shown)
		vec_push(rows, (struct row){ { "SELF", "TOTAL" },
					     .name = "FUNCTION",
					     .note = "MODULE",
					     .heading = true });
	for (size_t i = 0; i < shown; i++) {
		const struct ranked_function *function = &ranking->functions.items[i];
		struct row row = {
			.figures = { share(summary, function->self),
				     share(summary, function->total) },
			/* Against the hottest, or a flat profile would have no bars at all. */
			.bar = fraction(function->self, ranking->functions.items[0].self),
			.bar_style = function->kind == LABEL_KERNEL ? STYLE_KERNEL : STYLE_USER,
			.name = page_format(page, "%s", view_string(summary->view, function->text)),
			.note = page_format(page, "%s",
					    view_string(summary->view, function->module)),
		};

		vec_push(rows, row);
	}
}

struct columns {
	size_t bar_width;
	size_t name_start, name_width;
	size_t note_start, note_width;
};

/* The widest name once each is shortened, which often takes off much more than it must. */
static size_t widest_shown_name(struct page *page, const row_vec *rows, size_t name_width)
{
	size_t widest = 0;

	vec_for_each(row, rows) {
		size_t width = text_width(page_shorten(page, row->name, name_width));

		if (page->terminal.columns || width <= WIDEST_PIPED_NAMES)
			widest = MAX(widest, width);
	}
	return widest;
}

static struct columns fit_columns(struct page *page, const row_vec *rows)
{
	struct columns columns = { .name_start = FIGURES_WIDTH + GAP };
	size_t names = 0, notes = 0, room;

	if (page->terminal.unicode && page->width >= NARROWEST_FOR_BAR) {
		columns.bar_width = BAR_WIDTH;
		columns.name_start += BAR_WIDTH + 1;
	}
	room = page->width - columns.name_start - GAP;
	vec_for_each(row, rows) {
		names = MAX(names, text_width(row->name));
		notes = MAX(notes, text_width(row->note));
	}
	/* Notes get what the names leave, and a third at least. */
	columns.note_width = MIN(notes, MAX(room - MIN(room, names), room / 3));
	columns.name_width = MIN(names, room - columns.note_width);
	if (!page->terminal.columns)
		columns.name_width = MIN(columns.name_width, PAGE_WIDEST_NAME);
	names = widest_shown_name(page, rows, columns.name_width);
	columns.note_start = columns.name_start + names + GAP;
	return columns;
}

static void write_row(struct page *page, const struct columns *columns, const struct row *row)
{
	enum style style = row->heading ? STYLE_STRONG : STYLE_PLAIN;

	if (row->heading)
		page_end_line(page);
	page_put_right(page, style, row->figures[0], FIGURE_WIDTH);
	page_put_right(page, style, row->figures[1], FIGURES_WIDTH);
	page_move_to(page, FIGURES_WIDTH + GAP);
	page_put_bar(page, row->bar_style, row->bar, columns->bar_width);
	page_move_to(page, columns->name_start);
	page_put(page, style, page_shorten(page, row->name, columns->name_width));
	page_move_to(page, MAX(columns->note_start, page->column + GAP));
	page_put(page, row->heading ? STYLE_STRONG : STYLE_FAINT,
		 page_shorten(page, row->note, columns->note_width));
	page_end_line(page);
}

/* The two tables share their columns. */
static void write_tables(struct summary *summary)
{
	struct columns columns;
	row_vec rows = { 0 };

	add_owner_rows(summary, &rows);
	add_function_rows(summary, &rows);
	columns = fit_columns(&summary->page, &rows);
	vec_for_each(row, &rows)
		write_row(&summary->page, &columns, row);
	vec_deinit(&rows);
}

static void put_path_figures(struct summary *summary, enum style style, const char *percent,
			     const char *time)
{
	struct page *page = &summary->page;

	page_put_right(page, style, percent, FIGURE_WIDTH);
	if (shows_waits(summary))
		page_put_right(page, style, time, FIGURE_WIDTH + 1 + TIME_WIDTH);
	page_move_to(page, page->column + GAP);
}

static void write_paths(struct summary *summary)
{
	size_t shown = summary->ranking.paths.len;
	struct page *page = &summary->page;

	page_end_line(page);
	put_path_figures(summary, STYLE_STRONG, "SHARE", "TIME");
	page_put(page, STYLE_STRONG, shows_waits(summary) ? "CALL PATHS" : "HOTTEST CALL PATHS");
	page_end_line(page);
	for (size_t i = 0; i < shown; i++) {
		const struct ranked_path *path = &summary->ranking.paths.items[i];
		struct view_sample sample;

		view_get(summary->view, path->sample, &sample);
		put_path_figures(summary, STYLE_PLAIN, share(summary, path->value),
				 figure_value(page, summary->view, path->value));
		call_path_put(page, summary->view, &sample);
		page_end_line(page);
	}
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
		write_tables(summary);
		write_paths(summary);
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
