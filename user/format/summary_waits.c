/* What the summary says of single waits: how many, what caused them, and the longest. */
#include "base/prefix.h"
#include "format/summary.h"
#include "model/wait_ranking.h"

#define COUNT_WIDTH (sizeof("1,000,000") - 1)
/* Below this, a row has room for only its first figure. */
#define NARROWEST_FOR_FIGURES 64
#define WORTH_A_ROW	      0.002 /* of the heaviest */
#define MOST_IDLE_NAMES	      3

static const char *time_of(struct summary *summary, u64 value)
{
	return figure_value(&summary->page, summary->view, value);
}

static void write_line(struct summary *summary, enum style style, const char *text)
{
	page_put_wrapped(&summary->page, style, text);
	page_end_line(&summary->page);
}

static void write_row(struct page *page, enum style style, const char *const figures[3],
		      const char *text)
{
	static const size_t widths[] = { TIME_WIDTH, COUNT_WIDTH, TIME_WIDTH };

	for (size_t i = 0; i < (page->width < NARROWEST_FOR_FIGURES ? 1 : ARRAY_SIZE(widths));
	     i++) {
		page_put_right(page, style, figures[i], page->column + widths[i]);
		page_move_to(page, page->column + 1);
	}
	page_move_to(page, page->column + 1);
	page_put_hanging(page, style, text);
	page_end_line(page);
}

static const char *name_of(struct summary *summary, string_id function)
{
	struct page *page = &summary->page;

	return page_shorten(page, view_string(summary->view, function),
			    MIN(page->width / 2, PAGE_WIDEST_NAME));
}

static const char *count_of(struct summary *summary, const struct ranked_wait *wait)
{
	return wait->waits.count ? figure_grouped(&summary->page, wait->waits.count) : "";
}

/* The idle are shown only if there is nothing else. What is next to nothing is left out. */
static void choose_rows(const struct summary *summary, const ranked_wait_vec *all,
			ranked_wait_vec *rows)
{
	u64 heaviest = 0;

	vec_for_each(wait, all)
		if (wait->is_idle == all->items[0].is_idle)
			heaviest = MAX(heaviest, wait->value);
	vec_for_each(wait, all)
		if (wait->is_idle == all->items[0].is_idle &&
		    rows->len < row_count(summary, all->len, DEFAULT_WAITS) &&
		    (summary->top || fraction(wait->value, heaviest) >= WORTH_A_ROW))
			vec_push(rows, *wait);
}

static const char *describe_cause(struct summary *summary, const struct ranked_wait *cause)
{
	const char *thread = profile_string(summary->profile, cause->waker_thread);
	const char *waiter = name_of(summary, cause->waiting_in);
	struct page *page = &summary->page;

	if (starts_with(view_string(summary->view, cause->waker), WAKER_PREFIX))
		return page_format(page, "%s wakes %s", thread, waiter);
	return page_format(page, "%s in %s wakes %s", name_of(summary, cause->waker), thread,
			   waiter);
}

static void write_causes(struct summary *summary, const ranked_wait_vec *causes)
{
	struct page *page = &summary->page;

	if (!causes->len)
		return;
	page_end_line(page);
	write_row(page, STYLE_STRONG, (const char *[]){ "TIME", "WAITS", "LONGEST" },
		  "CAUSES OF WAITING");
	vec_for_each(cause, causes) {
		write_row(page, STYLE_PLAIN,
			  (const char *[]){
				  time_of(summary, cause->value), count_of(summary, cause),
				  cause->waits.longest ? time_of(summary, cause->waits.longest)
						       : "" },
			  describe_cause(summary, cause));
	}
}

static void write_longest(struct summary *summary, const ranked_wait_vec *longest)
{
	struct page *page = &summary->page;

	page_end_line(page);
	write_row(page, STYLE_STRONG, (const char *[]){ "LONGEST", "WAITS", "TIME" },
		  "LONGEST WAITS");
	vec_for_each(wait, longest) {
		write_row(page, STYLE_PLAIN,
			  (const char *[]){ time_of(summary, wait->waits.longest),
					    count_of(summary, wait),
					    time_of(summary, wait->value) },
			  page_format(page, "%s in %s, at %s", name_of(summary, wait->waiter),
				      profile_string(summary->profile, wait->thread),
				      figure_moment(page, &summary->profile->info,
						    wait->waits.longest_start_ns)));
	}
}

static void write_idle(struct summary *summary, const struct wait_ranking *ranking)
{
	struct page *page = &summary->page;
	const char *names = "";
	u32 count = 0;

	if (!ranking->idle || ranking->longest.items[0].is_idle)
		return;
	vec_for_each(wait, &ranking->longest) {
		if (!wait->is_idle || ++count > MOST_IDLE_NAMES + 1)
			continue;
		names = page_format(page, "%s%s%s", names, count == 1 ? ", in " : ", ",
				    count > MOST_IDLE_NAMES ? page->ellipsis
							    : name_of(summary, wait->waiter));
	}
	write_line(summary, STYLE_FAINT,
		   page_format(page, "Left out as idle: %s of %s thread%s%s",
			       time_of(summary, ranking->idle),
			       figure_grouped(page, ranking->idle_threads),
			       ranking->idle_threads == 1 ? "" : "s", names));
}

static void write_count(struct summary *summary, const struct waits *all)
{
	u64 sleeping = summary->ranking.in_state[STATE_SLEEPING],
	    for_cpu = MIN(all->for_cpu, sleeping);
	struct page *page = &summary->page;

	write_line(summary, STYLE_PLAIN,
		   page_format(page,
			       "%s wait%s%s: %s asleep, %s for a CPU after a wake-up, %s after a "
			       "preemption",
			       figure_grouped(page, all->count), all->count == 1 ? "" : "s",
			       summary->profile->info.cut_off_ns ? " began" : "",
			       time_of(summary, sleeping - for_cpu), time_of(summary, for_cpu),
			       time_of(summary, summary->ranking.in_state[STATE_PREEMPTED])));
}

void summary_write_waits(struct summary *summary)
{
	CLEANUP(wait_ranking_deinit) struct wait_ranking ranking, shown = { 0 };

	wait_ranking_init(&ranking, summary->view);
	choose_rows(summary, &ranking.causes, &shown.causes);
	choose_rows(summary, &ranking.longest, &shown.longest);
	if (ranking.all.longest)
		write_count(summary, &ranking.all);
	write_causes(summary, &shown.causes);
	if (!ranking.all.longest)
		return;
	write_longest(summary, &shown.longest);
	write_idle(summary, &ranking);
}
