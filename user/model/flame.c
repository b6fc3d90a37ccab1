#include "model/flame.h"

#include "model/culprit.h"
#include "model/timeline.h"

/* A node in the order in which samples made it. */
struct draft {
	u32 parent, frame;
	string_id file;
	u32 line;
	u32 to_culprit;
	u64 heaviest;
	u32 below;	/* how many descendants it has */
	u32 next_place; /* for its next child, once it has a place of its own */
	u64 totals[];
};

struct label_match {
	u32 frame;
	string_id file;
	bool known;
};

static struct draft *draft_at(const struct tree *drafts, u32 index)
{
	return tree_at(drafts, index);
}

static string_id copy_string(struct flame *flame, const struct view *view, string_id id)
{
	return intern(&flame->strings, view_string(view, id));
}

/* Another build may have another file name or inline differently, and is still the same code. */
static u32 match_frame(struct flame *flame, const u32_vec *earlier, const struct flame_frame *frame)
{
	u32 index = table_index(&flame->frames, frame);

	if (index == TABLE_NONE && frame->kind < LABEL_ROOT && frame->text < earlier->len)
		index = earlier->items[frame->text];
	return index != TABLE_NONE ? index : table_intern(&flame->frames, frame, NULL);
}

/* For each string, a frame of code that has it as its text, or TABLE_NONE. */
static void index_code_by_text(const struct flame *flame, u32_vec *frames)
{
	vec_push(frames, TABLE_NONE); /* for the empty string */
	while (frames->len < interner_count(&flame->strings))
		vec_push(frames, TABLE_NONE);
	for (u32 i = 0; i < flame->frames.len; i++) {
		if (flame_frame(flame, i)->kind < LABEL_ROOT)
			frames->items[flame_frame(flame, i)->text] = i;
	}
}

/*
 * Labels are matched as samples use them. So a flame has no names of stacks that were filtered
 * out, and numbers the others alike for a run and for its saved file.
 */
static struct label_match match_label(struct flame *flame, const u32_vec *earlier,
				      const struct view *view, u32 index)
{
	const struct label *label = view_label(view, index);
	struct flame_frame frame = { .kind = label->kind,
				     .inlined = label->inlined,
				     .language = label->language };

	frame.text = copy_string(flame, view, label->text);
	frame.module = copy_string(flame, view, label->module);
	return (struct label_match){ match_frame(flame, earlier, &frame),
				     copy_string(flame, view, label->file), true };
}

static void add_part(struct flame *flame, const struct profile *profile,
		     const struct sample *sample, struct flame_part key)
{
	const struct timeline *timeline = &profile->info.timeline;
	struct flame_part *part;

	if (timeline->step_ns) {
		const struct task *task = profile_task(profile, sample->task);

		key.process = intern(&flame->strings,
				     profile_string(profile, task->process ?: task->comm));
		key.step = timeline_shown_step(timeline, sample);
	} else if (!key.file) {
		return;
	}
	part = table_insert(&flame->parts, &key, NULL);
	part->value += sample->value;
}

static void add_view(struct flame *flame, struct tree *drafts, struct view *view, size_t column)
{
	AUTO_FREE struct label_match *matches = must_calloc(view->labels.len, sizeof(*matches));
	struct view_sample sample;
	u32_vec earlier = { 0 };

	index_code_by_text(flame, &earlier);
	for (u32 i = 0; i < view_size(view); i++) {
		u32 node = FLAME_TOP, culprit;

		if (!view_get(view, i, &sample))
			continue;
		draft_at(drafts, FLAME_TOP)->totals[column] += sample.value;
		for (u32 level = 0; level < sample.depth; level++) {
			u32 label = sample.labels[level];
			struct draft *draft;

			if (!matches[label].known)
				matches[label] = match_label(flame, &earlier, view, label);
			node = tree_child(drafts, node, matches[label].frame, NULL);
			draft = tree_at(drafts, node);
			draft->totals[column] += sample.value;
			if (sample.value > draft->heaviest) {
				draft->heaviest = sample.value;
				draft->file = matches[label].file;
				draft->line = view_label(view, label)->line;
			}
		}
		if (!sample.source)
			continue;
		culprit = culprit_level(view, &sample);
		draft_at(drafts, node)->to_culprit = sample.depth - 1 - culprit;
		if (flame->has_parts)
			add_part(flame, view->profile, sample.source,
				 (struct flame_part){
					 column, node, matches[sample.labels[culprit]].file,
					 view_label(view, sample.labels[culprit])->line });
	}
	vec_deinit(&earlier);
}

static int compare_frames(const void *left, const void *right, void *context)
{
	const struct flame *flame = context;
	const struct flame_frame *a = flame_frame(flame, *(const u32 *)left);
	const struct flame_frame *b = flame_frame(flame, *(const u32 *)right);

	return strcmp(flame_string(flame, a->text), flame_string(flame, b->text)) ?:
	       strcmp(flame_string(flame, a->module), flame_string(flame, b->module)) ?:
	       COMPARE(2 * a->kind + a->inlined, 2 * b->kind + b->inlined);
}

/* Most drafts have none, and so no order to find. */
static bool has_siblings(const struct tree *drafts, const struct draft *draft)
{
	return draft->below + 1 < draft_at(drafts, draft->parent)->below;
}

/* The drafts that have siblings, by the text of their frames: a counting sort. */
static void order_drafts(struct flame *flame, const struct tree *drafts, u32_vec *order)
{
	AUTO_FREE u32 *frames = must_calloc(flame->frames.len, sizeof(u32));
	AUTO_FREE u32 *starts = must_calloc(flame->frames.len, sizeof(u32));
	u32_vec unordered = { 0 };
	u32 start = 0;

	for (u32 i = 0; i < flame->frames.len; i++)
		frames[i] = i;
	qsort_r(frames, flame->frames.len, sizeof(u32), compare_frames, flame);
	for (u32 i = 1; i < drafts->len; i++) {
		if (has_siblings(drafts, draft_at(drafts, i))) {
			vec_push(&unordered, i);
			starts[draft_at(drafts, i)->frame]++;
		}
	}
	for (u32 i = 0; i < flame->frames.len; i++) {
		u32 count = starts[frames[i]];

		starts[frames[i]] = start;
		start += count;
	}
	vec_append(order, unordered.items, unordered.len);
	vec_for_each(index, &unordered)
		order->items[starts[draft_at(drafts, *index)->frame]++] = *index;
	vec_deinit(&unordered);
}

/* A node's place is its parent's, plus one, plus the subtrees of its earlier siblings. */
static void lay_out(struct flame *flame, struct tree *drafts)
{
	u32_vec order = { 0 };
	AUTO_FREE u32 *places = must_calloc(drafts->len, sizeof(u32));
	struct flame_node *nodes = vec_extend(&flame->nodes, drafts->len);

	for (u32 i = drafts->len; i-- > 1;) {
		const struct draft *draft = draft_at(drafts, i);

		draft_at(drafts, draft->parent)->below += draft->below + 1;
	}
	order_drafts(flame, drafts, &order);
	vec_for_each(index, &order) {
		struct draft *draft = draft_at(drafts, *index),
			     *parent = draft_at(drafts, draft->parent);

		places[*index] = parent->next_place;
		parent->next_place += draft->below + 1;
	}
	vec_deinit(&order);
	flame->totals = must_reallocarray(NULL, drafts->len, flame->columns * sizeof(u64));
	nodes[FLAME_TOP] = (struct flame_node){ 0 };
	for (u32 i = 0; i < drafts->len; i++) {
		const struct draft *draft = tree_at(drafts, i);

		if (i != FLAME_TOP) {
			u32 parent = places[draft->parent];

			places[i] += parent + 1;
			nodes[places[i]] = (struct flame_node){
				parent,	     draft->frame, nodes[parent].depth + 1,
				draft->file, draft->line,  draft->to_culprit
			};
		}
		memcpy(&flame->totals[places[i] * flame->columns], draft->totals,
		       flame->columns * sizeof(u64));
	}
	table_for_each(struct flame_part, part, &flame->parts)
		part->node = places[part->node];
}

static void build(struct flame *flame, struct view *views, size_t count, bool has_parts)
{
	struct tree drafts;

	*flame = (struct flame){ .frames = SET_OF(struct flame_frame),
				 .columns = count,
				 .has_parts = has_parts,
				 .parts = TABLE_OF(struct flame_part, value) };
	interner_init(&flame->strings);
	tree_init(&drafts, sizeof(struct draft) + count * sizeof(u64));
	for (size_t i = 0; i < count; i++)
		add_view(flame, &drafts, &views[i], i);
	lay_out(flame, &drafts);
	tree_deinit(&drafts);
}

void flame_init(struct flame *flame, struct view *views, size_t count)
{
	build(flame, views, count, false);
}

void flame_init_with_parts(struct flame *flame, struct view *views, size_t count)
{
	build(flame, views, count, true);
}

void flame_deinit(struct flame *flame)
{
	interner_deinit(&flame->strings);
	table_deinit(&flame->frames);
	vec_deinit(&flame->nodes);
	free(flame->totals);
	table_deinit(&flame->parts);
}

enum sample_state flame_marked_state(const struct flame *flame, u32 node)
{
	const struct flame_frame *frame = flame_frame_of(flame, node);

	if (frame->kind != LABEL_MARKER)
		return STATE_RUNNING;
	if (!strcmp(flame_string(flame, frame->text), SLEEPING_NAME))
		return STATE_SLEEPING;
	if (!strcmp(flame_string(flame, frame->text), PREEMPTED_NAME))
		return STATE_PREEMPTED;
	return STATE_RUNNING;
}
