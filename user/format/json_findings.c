/* Scripts depend on these names: see docs/json.md. Add to them, but change none. */
#include "format/json_findings.h"

#include "model/moments.h"
#include "model/timeline.h"
#include "model/wait_ranking.h"

static void write_moment(struct json_writer *json, const struct view *view, string_id function,
			 const struct moment *moment)
{
	const struct timeline *timeline = &view->profile->info.timeline;

	json_begin_object(json, NULL);
	json_string(json, "function", view_string(view, function));
	json_uint(json, "start_ns", timeline_shown_span(timeline, moment->steps.first).start_ns);
	json_uint(json, "end_ns", timeline_shown_span(timeline, moment->steps.last).end_ns);
	json_uint(json, "value", moment->value);
	json_end_object(json);
}

void json_write_history(struct json_writer *json, struct view *view, const struct ranking *ranking)
{
	const struct timeline *timeline = &view->profile->info.timeline;
	CLEANUP(history_deinit) struct history history;

	history_init(&history, view, ranking);
	if (!history.load.len)
		return;
	json_begin_object(json, "timeline");
	json_uint(json, "start_ns", timeline->start_ns);
	json_uint(json, "step_ns", timeline->step_ns);
	json_begin_array(json, "values");
	vec_for_each(value, &history.load)
		json_uint(json, NULL, *value);
	json_end_array(json);
	json_begin_array(json, "moments");
	vec_for_each(outstanding, &history.outstanding)
		vec_for_each(moment, &outstanding->moments)
			write_moment(json, view, outstanding->function, moment);
	json_end_array(json);
	json_end_object(json);
}

static void write_rows(struct json_writer *json, const char *key, const struct view *view,
		       const ranked_wait_vec *rows)
{
	json_begin_array(json, key);
	vec_for_each(row, rows) {
		json_begin_object(json, NULL);
		if (row->waker) {
			json_string(json, "waker", view_string(view, row->waker));
			json_string(json, "waker_kind", waker_kind_name(row->waker_kind));
			json_string(json, "waker_thread",
				    profile_string(view->profile, row->waker_thread));
		}
		json_string(json, "function", view_string(view, row->waiting_in));
		json_string(json, "thread", profile_string(view->profile, row->thread));
		json_bool(json, "idle", row->is_idle);
		json_uint(json, "value", row->value);
		json_uint(json, "count", row->waits.count);
		json_uint(json, "longest", row->waits.longest);
		json_uint(json, "longest_start_ns", row->waits.longest_start_ns);
		json_end_object(json);
	}
	json_end_array(json);
}

void json_write_waits(struct json_writer *json, struct view *view)
{
	CLEANUP(wait_ranking_deinit) struct wait_ranking ranking;

	wait_ranking_init(&ranking, view);
	if (!ranking.longest.len && !ranking.causes.len)
		return;
	json_begin_object(json, "waits");
	json_uint(json, "count", ranking.all.count);
	json_uint(json, "for_cpu", ranking.all.for_cpu);
	write_rows(json, "longest", view, &ranking.longest);
	write_rows(json, "causes", view, &ranking.causes);
	json_end_object(json);
}
