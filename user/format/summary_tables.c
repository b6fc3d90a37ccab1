/* The summary's tables: who had the samples, in which functions, lines and paths. */
#include "format/call_path.h"
#include "format/summary.h"

/* Names that share less have nothing in common. */
#define SHORTEST_STEM 3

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

static const char *function_name(struct summary *summary, const struct ranked_function *function)
{
	return page_format(&summary->page, "%s%s%s", view_string(summary->view, function->text),
			   function->named_caller ? " under " : "",
			   view_string(summary->view, function->named_caller));
}

/* Its bar is against the hottest, or a flat profile would have no bars at all. */
static struct row function_row(struct summary *summary, const struct ranked_function *function,
			       u64 value, u64 hottest)
{
	return (struct row){
		.figures = { share(summary, value), share(summary, function->total) },
		.bar = fraction(value, hottest),
		.bar_style = function->kind == LABEL_KERNEL ? STYLE_KERNEL : STYLE_USER,
		.name = function_name(summary, function),
		.note = page_format(&summary->page, "%s",
				    view_string(summary->view, function->module)),
	};
}

static void add_function_rows(struct summary *summary, row_vec *rows)
{
	const struct ranking *ranking = &summary->ranking;
	size_t left = row_count(summary, ranking->functions.len, DEFAULT_FUNCTIONS);
	/* What would fill up a table of waits or of a probe is the way into the one leaf. */
	bool shows_callers = !shows_waits(summary) && !ranking->callers.len;

	vec_for_each(function, &ranking->functions) {
		if (!left || (!function->self && (!shows_callers || function->is_dull)))
			continue;
		if (function == ranking->functions.items)
			vec_push(rows, { { "SELF", "TOTAL" },
					 .name = "FUNCTION",
					 .note = "MODULE",
					 .heading = true });
		vec_push(rows, function_row(summary, function, function->self,
					    ranking->functions.items[0].self));
		left--;
	}
}

static void add_caller_rows(struct summary *summary, row_vec *rows)
{
	const struct ranked_function *callers = summary->ranking.callers.items;

	if (!callers)
		return;
	vec_push(rows,
		 { { "SHARE", "TOTAL" }, .name = "CALLER", .note = "MODULE", .heading = true });
	for (size_t i = 0; i < row_count(summary, summary->ranking.callers.len, DEFAULT_FUNCTIONS);
	     i++)
		vec_push(rows, function_row(summary, &callers[i], callers[i].as_caller,
					    callers[0].as_caller));
}

/* With --lines, the table of functions is one of lines already. */
static void write_lines(struct summary *summary)
{
	const struct ranking *ranking = &summary->ranking;
	const struct ranked_function *function = ranking->callers.items ?: ranking->functions.items;
	struct page *page = &summary->page;
	size_t room = MIN(page->width - FIGURE_WIDTH - GAP, PAGE_WIDEST_NAME);
	const char *heading = "HOTTEST LINES OF ";

	if (!ranking->lines.len || summary->view->options.lines)
		return;
	page_end_line(page);
	page_put_right(page, STYLE_STRONG, "SHARE", FIGURE_WIDTH);
	page_move_to(page, FIGURE_WIDTH + GAP);
	page_put(page, STYLE_STRONG, heading);
	page_put(page, STYLE_STRONG,
		 page_shorten(page, view_string(summary->view, function->text),
			      room - strlen(heading)));
	page_end_line(page);
	for (size_t i = 0; i < row_count(summary, ranking->lines.len, DEFAULT_LINES); i++) {
		const struct ranked_line *line = &ranking->lines.items[i];

		page_put_right(page, STYLE_PLAIN, share(summary, line->value), FIGURE_WIDTH);
		page_move_to(page, FIGURE_WIDTH + GAP);
		page_put(page, STYLE_PLAIN,
			 page_shorten(page,
				      page_format(page, "%s:%u",
						  view_string(summary->view, line->file),
						  line->line),
				      room));
		page_end_line(page);
	}
}

void summary_write_tables(struct summary *summary)
{
	row_vec rows = { 0 };

	add_owner_rows(summary, &rows);
	add_function_rows(summary, &rows);
	add_caller_rows(summary, &rows);
	rows_write(&summary->page, &rows);
	vec_deinit(&rows);
	write_lines(summary);
}

/* Several threads show as what their names have in common, or else as their process. */
static const char *root_of_path(struct summary *summary, const struct ranked_path *path,
				const struct view_sample *sample)
{
	const char *root = view_string(summary->view, path->root);

	if (path->common == ONE_THREAD_NAME)
		return root;
	if (path->common < SHORTEST_STEM)
		return view_string(summary->view, view_owner(summary->view, sample->source->task));
	return page_format(&summary->page, "%.*s*", (int)path->common, root);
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

void summary_write_paths(struct summary *summary)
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
		call_path_put(page, summary->view, &sample, root_of_path(summary, path, &sample));
		page_end_line(page);
	}
}
