#include "top/browser.h"

#include <sys/stat.h>
#include <time.h>

#include "base/atomic_file.h"
#include "format/format.h"

static struct subject copy_subject(struct subject subject)
{
	if (subject.name) {
		subject.name = must_strdup(subject.name);
		subject.module = must_strdup(subject.module);
	}
	return subject;
}

static void clear_subject(struct subject *subject)
{
	free((char *)subject->name);
	free((char *)subject->module);
	*subject = (struct subject){ 0 };
}

static void drop_place(struct browser *browser, size_t index)
{
	struct place *place = &browser->places.items[index];

	clear_subject(&place->question.owner);
	clear_subject(&place->question.function);
	clear_subject(&place->selected);
	vec_remove(&browser->places, index, 1);
}

static void drop_places(struct browser *browser)
{
	while (browser->places.len)
		drop_place(browser, browser->places.len - 1);
}

static void find_selected(struct place *place, const struct listing *listing)
{
	size_t count = listing->rows.len;

	place->cursor = place->selected.name && count ? MIN(place->cursor, count - 1) : 0;
	vec_for_each(row, &listing->rows) {
		if (row->kind == place->selected_kind &&
		    subjects_equal(&row->subject, &place->selected))
			place->cursor = (size_t)(row - listing->rows.items);
	}
}

void browser_ask_again(struct browser *browser)
{
	struct place *place = browser_place(browser);
	struct question question = place->question;

	question.filter = place->filter;
	listing_deinit(&browser->listing);
	listing_init(&browser->listing, &browser->view, &question);
	find_selected(place, &browser->listing);
}

static void view_again(struct browser *browser)
{
	const struct profile *sum = browser->recent.sum;
	struct view_options options = browser->options;

	if (browser->metric < sum->metrics.len)
		options.metric = profile_string(sum, sum->metrics.items[browser->metric].name);
	view_deinit(&browser->view);
	/* The metric is the profile's own, and the patterns were checked with the options. */
	error_free(view_init(&browser->view, sum, &options));
	browser_ask_again(browser);
}

void browser_init(struct browser *browser, const struct view_options *options)
{
	*browser = (struct browser){ .options = *options };
	recent_init(&browser->recent);
	vec_push(&browser->places, { 0 });
	view_again(browser);
}

void browser_deinit(struct browser *browser)
{
	drop_places(browser);
	vec_deinit(&browser->places);
	listing_deinit(&browser->listing);
	view_deinit(&browser->view);
	recent_deinit(&browser->recent);
	free(browser->message);
}

void browser_add(struct browser *browser, const struct profile *interval)
{
	if (browser->paused) {
		browser->missed_intervals = true;
		return;
	}
	/* What came before a pause may be hours old. */
	if (browser->missed_intervals)
		recent_reset(&browser->recent);
	browser->missed_intervals = false;
	recent_add(&browser->recent, interval);
	view_again(browser);
}

void browser_reset(struct browser *browser)
{
	recent_reset(&browser->recent);
	view_again(browser);
}

void browser_next_metric(struct browser *browser)
{
	if (++browser->metric >= browser->recent.sum->metrics.len)
		browser->metric = 0;
	view_again(browser);
}

static const struct row *select_row(struct browser *browser, size_t index)
{
	struct place *place = browser_place(browser);
	const struct row *row = &browser->listing.rows.items[index];

	clear_subject(&place->selected);
	place->selected = copy_subject(row->subject);
	place->selected_kind = row->kind;
	place->cursor = index;
	return row;
}

void browser_move(struct browser *browser, long rows)
{
	struct place *place = browser_place(browser);
	long last = (long)browser->listing.rows.len - 1, wanted = (long)place->cursor + rows;

	if (wanted > 0 && last > 0) {
		select_row(browser, (size_t)MIN(wanted, last));
	} else {
		clear_subject(&place->selected);
		place->cursor = 0;
	}
}

void browser_enter(struct browser *browser)
{
	const struct place *place = browser_place(browser);
	struct question next = { .by_total = place->question.by_total };
	const struct row *row;

	if (!browser->listing.rows.len)
		return;
	row = select_row(browser, place->cursor);
	if (subjects_equal(&row->subject, &place->question.function))
		return;
	if (row->kind == ROW_OWNER) {
		next.owner = copy_subject(row->subject);
	} else {
		next.owner = copy_subject(place->question.owner);
		next.function = copy_subject(row->subject);
		next.by_total = true;
	}
	if (browser->places.len == MAX_PLACES)
		drop_place(browser, 1);
	vec_push(&browser->places, { next });
	browser_ask_again(browser);
}

void browser_leave(struct browser *browser)
{
	struct place *place = browser_place(browser);

	if (*place->filter)
		*place->filter = '\0';
	else if (browser->places.len > 1)
		drop_place(browser, browser->places.len - 1);
	browser_ask_again(browser);
}

void browser_switch(struct browser *browser)
{
	const struct question *first = &browser->places.items[0].question;
	struct question next = { !first->lists_owners, .by_total = first->by_total };

	drop_places(browser);
	vec_push(&browser->places, { next });
	browser_ask_again(browser);
}

void browser_say(struct browser *browser, char *message, bool warns)
{
	free(browser->message);
	browser->message = message;
	browser->message_warns = warns;
}

static char *unused_name(void)
{
	time_t now = time(NULL);
	char stamp[32], *name;
	struct stat found;
	struct tm local;

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
	name = must_asprintf("profile-%s.html", stamp);
	for (u32 number = 2; !lstat(name, &found); number++) {
		free(name);
		name = must_asprintf("profile-%s-%u.html", stamp, number);
	}
	return name;
}

static struct error *write_graph(const char *name, const struct profile *profile,
				 const struct view_options *options)
{
	CLEANUP(atomic_file_deinit) struct atomic_file file = { 0 };

	if (!profile->samples.len)
		return error_new("there is nothing to save; wait for samples, or widen the view");
	TRY(atomic_file_open_new(&file, name));
	TRY(html_write(file.stream, profile, &(struct format_options){ *options }));
	return atomic_file_commit(&file);
}

void browser_save(struct browser *browser)
{
	struct profile *profile = recent_extract(&browser->recent, browser->listing.behind_rows);
	AUTO_FREE char *name = unused_name();
	struct error *error = write_graph(name, profile, &browser->view.options);

	browser_say(browser, error ? must_strdup(error->message) : must_asprintf("Saved %s", name),
		    error != NULL);
	error_free(error);
	profile_destroy(profile);
}
