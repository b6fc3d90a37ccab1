/*
 * One page that needs nothing else: the viewer's sources, and a flame as JSON for
 * viewer/profile.js to read. Names reach the page only through that JSON.
 */
#include "base/clock.h"
#include "format/diff_text.h"
#include "format/format.h"
#include "format/html_parts.h"
#include "format/letters.h"
#include "model/flame_merge.h"
#include "model/timeline.h"

/* A node takes 8 to 15 bytes. A merged flame needs the other half for its stubs. */
#define MOST_NODES	1000000
#define MOST_KEPT_NODES (MOST_NODES / 2)

/* Defines a string that holds these files of viewer/, one after the other. */
#define EMBED(name, files)                                             \
	__asm__(".pushsection .rodata\n" #name ":\n"                   \
		".irp file, " files "\n"                               \
		".incbin \"user/format/viewer/\\file\"\n"              \
		".endr\n"                                              \
		".byte 0\n"                                            \
		".popsection");                                        \
	/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */ \
	extern const char name[] __attribute__((visibility("hidden")))

EMBED(viewer_style, "style.css");
EMBED(viewer_body, "page.html");
EMBED(viewer_script, "dom.js, units.js, names.js, letters.js, parts.js, timeline.js, merging.js, "
		     "profile.js, comparison.js, stacks.js, lines.js, boxes.js, matches.js, "
		     "heap.js, tour.js, layout.js, palette.js, painter.js, tooltip.js, graph.js, "
		     "listings.js, table.js, divider.js, chart.js, strip.js, header.js, "
		     "surroundings.js, state.js, keys.js, main.js");

static const char head[] =
	"<!DOCTYPE html>\n"
	"<html lang=\"en\">\n"
	"<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<meta name=\"generator\" content=\"profile " VERSION "\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	"script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
	"<title>profile</title>\n";

/* A row of @value for each @i below @count. */
#define WRITE_COLUMN(json, key, i, count, value)      \
	do {                                          \
		byte_vec letters = { 0 };             \
                                                      \
		for (u32 i = 0; (i) < (count); (i)++) \
			letters_add(&letters, value); \
		letters_write(json, key, &letters);   \
	} while (0)

static void write_frames(struct json_writer *json, const struct flame *flame)
{
	u32 count = flame->frames.len;

	json_begin_object(json, "frames");
	WRITE_COLUMN(json, "text", i, count, flame_frame(flame, i)->text);
	WRITE_COLUMN(json, "module", i, count, flame_frame(flame, i)->module);
	WRITE_COLUMN(json, "kind", i, count, flame_frame(flame, i)->kind);
	WRITE_COLUMN(json, "inlined", i, count, flame_frame(flame, i)->inlined);
	WRITE_COLUMN(json, "language", i, count, flame_frame(flame, i)->language);
	json_end_object(json);
}

/* What ends at each node. Most nodes have nothing, which is shorter to write than a total. */
static void write_own_values(struct json_writer *json, const struct flame *flame, size_t column)
{
	AUTO_FREE u64 *own = must_calloc(flame->nodes.len, sizeof(u64));

	for (u32 node = 0; node < flame->nodes.len; node++) {
		own[node] = flame_total(flame, node, column);
		if (node != FLAME_TOP)
			own[flame->nodes.items[node].parent] -= own[node];
	}
	WRITE_COLUMN(json, NULL, i, flame->nodes.len, own[i]);
}

static void write_nodes(struct json_writer *json, const struct flame *flame)
{
	const struct flame_node *nodes = flame->nodes.items;
	size_t count = flame->nodes.len;

	json_begin_object(json, "nodes");
	WRITE_COLUMN(json, "depth", i, count, nodes[i].depth);
	WRITE_COLUMN(json, "frame", i, count, nodes[i].frame);
	WRITE_COLUMN(json, "file", i, count, nodes[i].file);
	WRITE_COLUMN(json, "line", i, count, nodes[i].line);
	WRITE_COLUMN(json, "toCulprit", i, count, nodes[i].to_culprit);
	json_begin_array(json, "own");
	for (size_t column = 0; column < flame->columns; column++)
		write_own_values(json, flame, column);
	json_end_array(json);
	json_end_object(json);
}

static void merge_narrowest(struct json_writer *json, struct flame *flame)
{
	CLEANUP(flame_merge_deinit) struct flame_merge merge;
	size_t columns = flame->columns;

	flame_merge_init(&merge, flame, MOST_KEPT_NODES);
	json_begin_object(json, "merging");
	json_uint(json, "frame", merge.frame);
	json_uint(json, "before", merge.before);
	json_uint(json, "kept", merge.kept);
	WRITE_COLUMN(json, "hasMerged", i, flame->frames.len, merge.has_merged[i]);
	WRITE_COLUMN(json, "states", i, flame->nodes.len, merge.states[i]);
	json_begin_array(json, "columns");
	for (size_t column = 0; column < columns; column++) {
		const struct merged_values *values = merge.values + column;

		json_begin_object(json, NULL);
		json_uint(json, "widest", merge.widest[column]);
		WRITE_COLUMN(json, "self", i, flame->frames.len, values[i * columns].self);
		WRITE_COLUMN(json, "total", i, flame->frames.len, values[i * columns].total);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void write_run(struct json_writer *json, const struct profile *profile)
{
	const struct run_info *info = &profile->info;

	json_begin_object(json, "run");
	json_string(json, "target", profile_string(profile, info->target));
	json_string(json, "host", profile_string(profile, info->host));
	json_uint(json, "startMs", info->start_ns / NS_PER_MS);
	json_uint(json, "durationNs", info->duration_ns);
	json_uint(json, "cpus", info->cpus);
	json_string(json, "whyEmpty", profile_string(profile, info->why_empty));
	json_string(json, "lostAdvice", profile_string(profile, info->lost_advice));
	if (info->window.end_ns) {
		json_begin_array(json, "windowMs");
		json_uint(json, NULL, info->window.start_ns / NS_PER_MS);
		json_uint(json, NULL, info->window.end_ns / NS_PER_MS);
		json_end_array(json);
	}
	json_end_object(json);
}

static void write_timeline(struct json_writer *json, const struct run_info *info)
{
	const struct timeline *timeline = &info->timeline;

	json_begin_object(json, "timeline");
	json_uint(json, "startMs", timeline->start_ns / NS_PER_MS);
	json_uint(json, "lengthNs", timeline->end_ns - timeline->start_ns);
	json_uint(json, "stepNs", timeline->step_ns);
	json_uint(json, "steps", timeline_steps(timeline));
	if (info->input_start_ns)
		json_uint(json, "offsetNs",
			  timeline->start_ns - MIN(timeline->start_ns, info->input_start_ns));
	json_end_object(json);
}

static void write_metric(struct json_writer *json, const struct view *view, u64 total)
{
	const struct metric *metric = &view->metric;

	json_begin_object(json, NULL);
	json_string(json, "name", profile_string(view->profile, metric->name));
	json_string(json, "unit",
		    metric->unit ? profile_string(view->profile, metric->unit) : UNIT_SAMPLES);
	json_string(json, "frames", frame_choice_name(view->options.frames));
	json_uint(json, "periodNs", metric->period_ns);
	json_uint(json, "total", total);
	json_uint(json, "recorded", profile_recorded(view->profile, view->metric_index));
	json_uint(json, "lost", metric->lost);
	write_run(json, view->profile);
	json_end_object(json);
}

/* Leaves the data's object open. Each of the flame's views becomes a column of the page. */
static void begin_page(struct json_writer *json, struct flame *flame, const struct view *views)
{
	fprintf(json->out, "%s<style>\n%s</style>\n<body>\n%s", head, viewer_style, viewer_body);
	fputs("<script id=\"data\" type=\"application/json\">", json->out);
	json_begin_object(json, NULL);
	json_begin_array(json, "metrics");
	for (size_t i = 0; i < flame->columns; i++)
		write_metric(json, &views[i], flame_total(flame, FLAME_TOP, i));
	json_end_array(json);
	if (flame->nodes.len - 1 > MOST_NODES)
		merge_narrowest(json, flame);
	json_begin_array(json, "strings");
	for (string_id id = 0; id < interner_count(&flame->strings); id++)
		json_string(json, NULL, flame_string(flame, id));
	json_end_array(json);
	write_frames(json, flame);
	write_nodes(json, flame);
}

static void end_page(struct json_writer *json)
{
	json_end_object(json);
	fprintf(json->out, "</script>\n<script>\n'use strict';\n%s</script>\n", viewer_script);
}

static void write_page(FILE *out, struct view *views, size_t count)
{
	const struct run_info *info = &views->profile->info;
	struct json_writer json = { .out = out, .compact = true };
	CLEANUP(flame_deinit) struct flame flame;

	flame_init_with_parts(&flame, views, count);
	begin_page(&json, &flame, views);
	if (info->timeline.step_ns)
		write_timeline(&json, info);
	html_write_parts(&json, &flame, info->timeline.step_ns != 0);
	end_page(&json);
}

/* The metric that the options choose comes first. Counts in @count the views that need _deinit. */
static struct error *view_each_metric(struct view *views, size_t *count,
				      const struct profile *profile, struct view_options options)
{
	TRY(view_init(&views[(*count)++], profile, &options));
	for (u32 i = 0; i < profile->metrics.len; i++) {
		options.metric = profile_string(profile, profile->metrics.items[i].name);
		if (i != views[0].metric_index)
			TRY(view_init(&views[(*count)++], profile, &options));
	}
	return NULL;
}

/* Likewise for --frames. */
static struct error *view_each_choice(struct view *views, size_t *count,
				      const struct profile *profile, struct view_options options)
{
	TRY(view_each_metric(views, count, profile, options));
	for (options.frames = 0; views->has_scripts && options.frames < FRAME_CHOICES;
	     options.frames++)
		if (options.frames != views->options.frames)
			TRY(view_each_metric(views, count, profile, options));
	return NULL;
}

struct error *html_write(FILE *out, const struct profile *profile,
			 const struct format_options *options)
{
	AUTO_FREE struct view *views =
		must_calloc(FRAME_CHOICES * MAX(profile->metrics.len, 1), sizeof(*views));
	size_t count = 0;
	struct error *error = view_each_choice(views, &count, profile, options->view);

	if (!error)
		write_page(out, views, count);
	while (count)
		view_deinit(&views[--count]);
	return error;
}

static void write_comparison(struct json_writer *json, const struct comparison *comparison)
{
	static const char *const bases[] = {
		[BY_NOTHING] = "cost",
		[BY_DURATION] = "rate",
		[BY_TOTALS] = "share",
	};
	struct page words;

	json_begin_object(json, "comparison");
	page_init(&words, NULL, (struct terminal){ 0 });
	json_string(json, "verdict", diff_verdict(&words, comparison));
	json_string(json, "seconds", comparison->timed ? diff_seconds(&words, comparison) : "");
	page_deinit(&words);
	json_string(json, "basis", bases[comparison->normalisation]);
	json_bool(json, "timed", comparison->timed);
	json_double(json, "runJitter", comparison->run_jitter);
	json_bool(json, "judged", comparison->judged);
	json_begin_array(json, "sides");
	for (enum side side = BEFORE; side < SIDES; side++) {
		u64 kept = comparison->kept[side];

		json_begin_object(json, NULL);
		json_double(json, "scale", comparison->scale[side]);
		json_double(json, "whole", comparison_scaled(comparison, side, kept));
		json_uint(json, "samples", kept / comparison->sample_weight[side]);
		json_uint(json, "runs", comparison->views[side].profile->info.runs.count);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "significant");
	for (u32 i = 0; i < comparison->significant; i++)
		json_string(json, NULL,
			    comparison_string(comparison, comparison->functions.items[i].text));
	json_end_array(json);
	json_end_object(json);
}

struct error *html_write_diff(FILE *out, const struct comparison *comparison,
			      const struct format_options *options __attribute__((unused)))
{
	struct json_writer json = { .out = out, .compact = true };
	CLEANUP(flame_deinit) struct flame flame;

	flame_init(&flame, comparison->views, SIDES);
	begin_page(&json, &flame, comparison->views);
	write_comparison(&json, comparison);
	end_page(&json);
	return NULL;
}
