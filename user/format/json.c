/* Scripts depend on these names: see docs/json.md. Add to them, but change none. */
#include "format/format.h"
#include "format/json_findings.h"
#include "model/call_tree.h"
#include "model/flame.h"
#include "model/ranking.h"

#define JSON_VERSION 1

static const char *const side_names[] = { [BEFORE] = "before", [AFTER] = "after" };

static const char *const normalisation_names[] = {
	[BY_NOTHING] = "none",
	[BY_DURATION] = "duration",
	[BY_TOTALS] = "totals",
};

static const char *const kind_names[] = {
	[LABEL_USER] = "user", [LABEL_KERNEL] = "kernel", [LABEL_JIT] = "jit",
	[LABEL_ROOT] = "root", [LABEL_MARKER] = "marker", [LABEL_DELIMITER] = "delimiter",
	[LABEL_LOST] = "lost", [LABEL_WAKER] = "waker",
};

static void write_kind(struct json_writer *json, enum label_kind kind, enum language language)
{
	json_string(json, "kind", kind_names[kind]);
	if (language)
		json_string(json, "language", language_facts(language)->name);
}

static void write_metric(struct json_writer *json, const char *key, const struct profile *profile,
			 const struct metric *metric, u32 index)
{
	json_begin_object(json, key);
	json_string(json, "name", profile_string(profile, metric->name));
	json_string(json, "unit", profile_string(profile, metric->unit));
	json_uint(json, "period_ns", metric->period_ns);
	json_uint(json, "recorded", profile_recorded(profile, index));
	json_uint(json, "lost", metric->lost);
	json_end_object(json);
}

static void write_run(struct json_writer *json, const struct view *view)
{
	const struct profile *profile = view->profile;

	json_begin_object(json, "run");
	json_string(json, "target", profile_string(profile, profile->info.target));
	json_string(json, "host", profile_string(profile, profile->info.host));
	json_uint(json, "start_ns", profile->info.start_ns);
	json_uint(json, "duration_ns", profile->info.duration_ns);
	json_uint(json, "end_ns",
		  profile->info.window.end_ns
			  ?: profile->info.start_ns
			     ? profile->info.start_ns + profile->info.duration_ns
			     : 0);
	json_uint(json, "cpus", profile->info.cpus);
	json_string(json, "extent", extent_name(profile->info.extent));
	json_uint(json, "runs", profile->info.runs.count);
	json_uint(json, "status", profile->info.runs.status);
	json_end_object(json);

	json_begin_array(json, "metrics");
	for (u32 i = 0; i < profile->metrics.len; i++)
		write_metric(json, NULL, profile, &profile->metrics.items[i], i);
	json_end_array(json);
	write_metric(json, "metric", profile, &view->metric, view->metric_index);
}

static void write_totals(struct json_writer *json, const struct ranking *ranking)
{
	json_uint(json, "total", ranking->total);
	json_begin_object(json, "parts");
	json_uint(json, "lost", ranking->total - ranking->kept);
	json_uint(json, "kernel", ranking->in_kernel);
	for (enum sample_state state = 0; state < SAMPLE_STATES; state++)
		json_uint(json, state_name(state), ranking->in_state[state]);
	json_uint(json, "unnamed", ranking->unnamed);
	json_uint(json, "user_stacks", ranking->user_stacks);
	json_uint(json, "whole_stacks", ranking->user_stacks - ranking->not_whole);
	json_end_object(json);
}

static size_t row_count(size_t available, u32 top)
{
	return top ? MIN(available, top) : available;
}

static void write_owners(struct json_writer *json, const struct view *view,
			 const struct ranking *ranking, u32 top)
{
	json_begin_array(json, "owners");
	for (size_t i = 0; i < row_count(ranking->owners.len, top); i++) {
		const struct ranked_owner *owner = &ranking->owners.items[i];

		json_begin_object(json, NULL);
		json_string(json, "name", view_string(view, owner->name));
		json_uint(json, "pid", owner->pid);
		json_uint(json, "tid", owner->tid);
		json_uint(json, "count", owner->count);
		json_uint(json, "value", owner->value);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_functions(struct json_writer *json, const struct view *view,
			    const struct ranking *ranking, u32 top)
{
	json_begin_array(json, "functions");
	for (size_t i = 0; i < row_count(ranking->functions.len, top); i++) {
		const struct ranked_function *function = &ranking->functions.items[i];

		json_begin_object(json, NULL);
		json_string(json, "name", view_string(view, function->text));
		json_string(json, "module", view_string(view, function->module));
		write_kind(json, function->kind, function->language);
		json_uint(json, "self", function->self);
		json_uint(json, "total", function->total);
		if (ranking->callers.len)
			json_uint(json, "as_caller", function->as_caller);
		if (function->named_caller)
			json_string(json, "named_caller",
				    view_string(view, function->named_caller));
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_frame(struct json_writer *json, const struct view *view,
			const struct label *label)
{
	json_begin_object(json, NULL);
	json_string(json, "name", view_string(view, label->text));
	json_string(json, "module", view_string(view, label->module));
	write_kind(json, label->kind, label->language);
	json_bool(json, "inlined", label->inlined);
	json_string(json, "file", view_string(view, label->file));
	json_uint(json, "line", label->line);
	json_end_object(json);
}

/* Numbers the labels that some stack has, in the order of their first use. */
static void write_frames(struct json_writer *json, struct view *view, u32 *frame_of_label)
{
	struct view_sample sample;
	u32 count = 0;

	memset(frame_of_label, 0xff, view->labels.len * sizeof(u32));
	json_begin_array(json, "frames");
	for (u32 i = 0; i < view_size(view); i++) {
		if (!view_get(view, i, &sample))
			continue;
		for (const u32 *at = sample.labels; at < sample.labels + sample.depth; at++) {
			if (frame_of_label[*at] != UINT32_MAX)
				continue;
			frame_of_label[*at] = count++;
			write_frame(json, view, view_label(view, *at));
		}
	}
	json_end_array(json);
}

static void write_stack(struct json_writer *json, const struct call_tree *tree, u32 leaf,
			u32_vec *frames)
{
	size_t depth = 0;

	for (u32 node = leaf; node != CALL_TREE_TOP; node = call_tree_node(tree, node)->parent)
		depth++;
	frames->len = 0;
	(void)vec_extend(frames, depth);
	for (u32 node = leaf; depth--; node = call_tree_node(tree, node)->parent)
		frames->items[depth] = call_tree_node(tree, node)->key;

	json_begin_object(json, NULL);
	json_uint_array(json, "frames", frames->items, frames->len);
	json_uint(json, "value", call_tree_node(tree, leaf)->self);
	json_end_object(json);
}

static void write_stacks(struct json_writer *json, struct view *view)
{
	AUTO_FREE u32 *frame_of_label = must_calloc(view->labels.len, sizeof(u32));
	call_end_vec ends = { 0 };
	u32_vec frames = { 0 };
	struct call_tree tree;

	write_frames(json, view, frame_of_label);
	call_tree_init(&tree, view, frame_of_label);
	call_tree_ends(&tree, HEAVIEST_FIRST, &ends);
	json_begin_array(json, "stacks");
	vec_for_each(end, &ends)
		write_stack(json, &tree, end->node, &frames);
	json_end_array(json);

	vec_deinit(&frames);
	vec_deinit(&ends);
	call_tree_deinit(&tree);
}

struct error *json_write(FILE *out, const struct profile *profile,
			 const struct format_options *options)
{
	AUTO_VIEW struct view view = { 0 };
	struct json_writer json = { .out = out };
	struct ranking ranking;

	TRY(view_init(&view, profile, &options->view));
	ranking_init(&ranking, &view, 0);
	json_begin_object(&json, NULL);
	json_string(&json, "type", "profile");
	json_uint(&json, "version", JSON_VERSION);
	write_run(&json, &view);
	write_totals(&json, &ranking);
	write_owners(&json, &view, &ranking, options->top);
	write_functions(&json, &view, &ranking, options->top);
	json_write_history(&json, &view, &ranking);
	json_write_waits(&json, &view);
	ranking_deinit(&ranking);
	write_stacks(&json, &view);
	json_end_object(&json);
	return NULL;
}

static void write_side(struct json_writer *json, const struct comparison *comparison,
		       enum side side)
{
	json_begin_object(json, side_names[side]);
	write_run(json, &comparison->views[side]);
	json_uint(json, "total", comparison->total[side]);
	json_double(json, "scale", comparison->scale[side]);
	json_double(json, "seconds", comparison->seconds[side]);
	json_end_object(json);
}

static void write_change(struct json_writer *json, const struct comparison *comparison,
			 const struct function_change *function)
{
	json_begin_object(json, NULL);
	json_string(json, "name", comparison_string(comparison, function->text));
	json_string(json, "module", comparison_string(comparison, function->module));
	write_kind(json, function->kind, function->language);
	for (enum side side = BEFORE; side < SIDES; side++) {
		json_begin_object(json, side_names[side]);
		json_uint(json, "self", function->self[side]);
		json_uint(json, "total", function->total[side]);
		json_end_object(json);
	}
	json_double(json, "change", function->change);
	json_double(json, "p_value", function->p_value);
	json_bool(json, "significant", function->significant);
	json_end_object(json);
}

static void write_flame_frames(struct json_writer *json, const struct flame *flame, u32 *numbers)
{
	u32 count = 0;

	memset(numbers, 0xff, flame->frames.len * sizeof(u32));
	json_begin_array(json, "frames");
	for (u32 node = FLAME_TOP + 1; node < flame->nodes.len; node++) {
		u32 index = flame->nodes.items[node].frame;
		const struct flame_frame *frame = flame_frame(flame, index);

		if (numbers[index] != UINT32_MAX)
			continue;
		numbers[index] = count++;
		json_begin_object(json, NULL);
		json_string(json, "name", flame_string(flame, frame->text));
		json_string(json, "module", flame_string(flame, frame->module));
		write_kind(json, frame->kind, frame->language);
		json_bool(json, "inlined", frame->inlined);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_compared_stacks(struct json_writer *json, const struct comparison *comparison)
{
	CLEANUP(flame_deinit) struct flame flame;
	AUTO_FREE u32 *numbers = NULL;
	u32_vec path = { 0 };

	flame_init(&flame, comparison->views, SIDES);
	numbers = must_calloc(flame.frames.len, sizeof(u32));
	write_flame_frames(json, &flame, numbers);
	/* Turns totals into self values. A node is subtracted before its own children are. */
	for (size_t node = FLAME_TOP + 1; node < flame.nodes.len; node++) {
		size_t parent = flame.nodes.items[node].parent;

		for (enum side side = BEFORE; side < SIDES; side++)
			flame.totals[parent * SIDES + side] -= flame.totals[node * SIDES + side];
	}
	json_begin_array(json, "stacks");
	for (u32 node = FLAME_TOP + 1; node < flame.nodes.len; node++) {
		path.len = flame.nodes.items[node].depth - 1;
		vec_push(&path, numbers[flame.nodes.items[node].frame]);
		if (!flame_total(&flame, node, BEFORE) && !flame_total(&flame, node, AFTER))
			continue;
		json_begin_object(json, NULL);
		json_uint_array(json, "frames", path.items, path.len);
		for (enum side side = BEFORE; side < SIDES; side++)
			json_uint(json, side_names[side], flame_total(&flame, node, side));
		json_end_object(json);
	}
	json_end_array(json);
	vec_deinit(&path);
}

struct error *json_write_diff(FILE *out, const struct comparison *comparison,
			      const struct format_options *options)
{
	struct json_writer json = { .out = out };

	json_begin_object(&json, NULL);
	json_string(&json, "type", "diff");
	json_uint(&json, "version", JSON_VERSION);
	for (enum side side = BEFORE; side < SIDES; side++)
		write_side(&json, comparison, side);
	json_string(&json, "normalised_by", normalisation_names[comparison->normalisation]);
	json_bool(&json, "judged", comparison->judged);
	json_double(&json, "jitter", comparison->jitter);
	json_double(&json, "total_growth", comparison->growth);
	json_bool(&json, "total_significant", comparison->total_significant);
	json_uint(&json, "functions_tested", comparison->tested);
	json_uint(&json, "functions_significant", comparison->significant);
	json_begin_array(&json, "functions");
	for (size_t i = 0; i < row_count(comparison->functions.len, options->top); i++)
		write_change(&json, comparison, &comparison->functions.items[i]);
	json_end_array(&json);
	write_compared_stacks(&json, comparison);
	json_end_object(&json);
	return NULL;
}
