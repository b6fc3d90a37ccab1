#include "model/flame_merge.h"

#define MERGED_NAME "[merged]"

/* A share's grade is the upper bits of its float, so that neighbours differ by under 0.4%. */
#define GRADE_SHIFT 15
#define GRADES	    (1U << (31 - GRADE_SHIFT))

struct fate {
	u32 survivor; /* the node itself if it stays, and else its nearest ancestor that does */
	bool stays, is_of_waker;
};

struct survivor {
	u32 node;
	u32 stubs;
	u32 place; /* in the smaller flame, where its stubs follow it */
};

/* Its stacks agree in all that the nodes above take from them. */
struct stub {
	u32 survivor;
	u32 to_culprit; /* 0 if the culprit goes too */
	u32 state;
	/* Not part of the key: */
	u32 number; /* among those of its survivor */
};

struct merger {
	struct flame *flame;
	struct flame_merge *merge;
	struct fate *fates; /* for each node */
	VEC(struct survivor) survivors;
	struct table stubs;
	u64_vec stub_totals; /* for each stub, one for each column */
};

static const struct flame_node *node_at(const struct merger *merger, u32 node)
{
	return &merger->flame->nodes.items[node];
}

static u64 *totals_of(const struct flame *flame, u32 node)
{
	return &flame->totals[node * flame->columns];
}

static struct merged_values *values_of(const struct merger *merger, u32 node)
{
	return &merger->merge->values[node_at(merger, node)->frame * merger->flame->columns];
}

/* No node has a higher one than its parent. Lost samples are always worth a node. */
static u32 grade_of(const struct flame *flame, u32 node)
{
	float share = 0;
	u32 bits;

	if (flame->nodes.items[node].depth == 1 && flame_frame_of(flame, node)->kind == LABEL_LOST)
		return GRADES - 1;
	for (size_t column = 0; column < flame->columns; column++)
		share = MAX(share, (float)flame_total(flame, node, column) /
					   (float)MAX(flame_total(flame, FLAME_TOP, column), 1));
	memcpy(&bits, &share, sizeof(bits));
	return bits >> GRADE_SHIFT;
}

static u32 lowest_grade_to_stay(const struct flame *flame, u32 most)
{
	AUTO_FREE u32 *counts = must_calloc(GRADES, sizeof(u32));
	u32 grade = GRADES;

	for (u32 node = FLAME_TOP + 1; node < flame->nodes.len; node++)
		counts[grade_of(flame, node)]++;
	while (grade && counts[grade - 1] <= most)
		most -= counts[--grade];
	return grade;
}

static void decide_fates(struct merger *merger, u32 most)
{
	const struct flame *flame = merger->flame;
	u32 lowest = lowest_grade_to_stay(flame, most);

	merger->fates[FLAME_TOP].stays = true;
	vec_push(&merger->survivors, { FLAME_TOP });
	for (u32 node = FLAME_TOP + 1; node < flame->nodes.len; node++) {
		struct fate fate = merger->fates[node_at(merger, node)->parent];

		fate.is_of_waker |= flame_frame_of(flame, node)->kind == LABEL_WAKER;
		fate.stays = fate.stays && grade_of(flame, node) >= lowest;
		if (fate.stays) {
			fate.survivor = merger->survivors.len;
			vec_push(&merger->survivors, { node });
		}
		merger->fates[node] = fate;
	}
}

/* For each frame, a number that it shares with those of its name and module. 0 if it is no code. */
static u32 *number_functions(const struct flame *flame)
{
	u32 *numbers = must_calloc(flame->frames.len, sizeof(u32));
	struct table functions = TABLE_OF(struct flame_frame, kind);

	for (u32 i = 0; i < flame->frames.len; i++)
		if (flame_frame(flame, i)->kind < LABEL_ROOT)
			numbers[i] = table_intern(&functions, flame_frame(flame, i), NULL) + 1;
	table_deinit(&functions);
	return numbers;
}

static void note_totals(struct merger *merger, u32 node, bool is_outermost_call)
{
	struct flame_merge *merge = merger->merge;

	merge->has_merged[node_at(merger, node)->frame] = true;
	for (size_t column = 0; column < merger->flame->columns; column++) {
		u64 total = flame_total(merger->flame, node, column);

		merge->widest[column] = MAX(merge->widest[column], total);
		if (is_outermost_call)
			values_of(merger, node)[column].total += total;
	}
}

/* A stack counts once for a function, however often that recurs, and a waker's not at all. */
static void note_all_totals(struct merger *merger)
{
	const struct flame *flame = merger->flame;
	AUTO_FREE u32 *functions = number_functions(flame);
	AUTO_FREE u32 *calls_on_path = must_calloc(flame->frames.len + 1, sizeof(u32));
	u32_vec path = { 0 };

	for (u32 node = FLAME_TOP + 1; node < flame->nodes.len; node++) {
		struct fate fate = merger->fates[node];
		u32 function = fate.is_of_waker ? 0 : functions[node_at(merger, node)->frame];

		while (path.len && path.len >= node_at(merger, node)->depth)
			calls_on_path[path.items[--path.len]]--;
		if (!fate.stays)
			note_totals(merger, node, function && !calls_on_path[function]);
		calls_on_path[function]++;
		vec_push(&path, function);
	}
	vec_deinit(&path);
}

/* Leaves each node that goes with just the values that end there. */
static void subtract_children(struct merger *merger)
{
	const struct flame *flame = merger->flame;

	for (u32 node = FLAME_TOP + 1; node < flame->nodes.len; node++) {
		u32 parent = node_at(merger, node)->parent;

		for (size_t i = 0; !merger->fates[parent].stays && i < flame->columns; i++)
			totals_of(flame, parent)[i] -= flame_total(flame, node, i);
	}
}

static bool has_values(const struct flame *flame, u32 node)
{
	for (size_t column = 0; column < flame->columns; column++)
		if (flame_total(flame, node, column))
			return true;
	return false;
}

/* Of the stacks that end at @node, which goes. */
static struct stub stub_for(const struct merger *merger, u32 node)
{
	struct fate fate = merger->fates[node];
	u32 culprit = flame_culprit(merger->flame, node);
	u32 depth = node_at(merger, merger->survivors.items[fate.survivor].node)->depth + 1;

	return (struct stub){
		fate.survivor,
		merger->fates[culprit].stays ? depth - node_at(merger, culprit)->depth : 0,
		fate.is_of_waker ? STATE_SLEEPING : flame_marked_state(merger->flame, node),
	};
}

static void add_to_stub(struct merger *merger, u32 node)
{
	const struct flame *flame = merger->flame;
	struct stub key = stub_for(merger, node);
	bool is_new;
	u32 index = table_intern(&merger->stubs, &key, &is_new);

	if (is_new) {
		struct stub *stub = table_at(&merger->stubs, index);

		stub->number = merger->survivors.items[key.survivor].stubs++;
		memset(vec_extend(&merger->stub_totals, flame->columns), 0,
		       flame->columns * sizeof(u64));
	}
	for (size_t column = 0; column < flame->columns; column++) {
		u64 value = flame_total(flame, node, column);

		merger->stub_totals.items[index * flame->columns + column] += value;
		if (!key.to_culprit)
			values_of(merger, flame_culprit(flame, node))[column].self += value;
	}
}

/* Returns how many nodes there will be. */
static u32 place_survivors(struct merger *merger)
{
	u32 count = 0;

	vec_for_each(survivor, &merger->survivors) {
		survivor->place = count;
		count += 1 + survivor->stubs;
	}
	return count;
}

static u32 place_of_node(const struct merger *merger, u32 node)
{
	return merger->survivors.items[merger->fates[node].survivor].place;
}

static u32 place_of_stub(const struct merger *merger, const struct stub *stub)
{
	return merger->survivors.items[stub->survivor].place + 1 + stub->number;
}

static void move_parts(struct merger *merger)
{
	struct flame *flame = merger->flame;
	struct table parts = TABLE_OF(struct flame_part, value);

	table_for_each(struct flame_part, part, &flame->parts) {
		if (!part->value)
			continue;
		if (merger->fates[part->node].stays) {
			part->node = place_of_node(merger, part->node);
		} else {
			struct stub key = stub_for(merger, part->node);

			part->node = place_of_stub(merger, table_find(&merger->stubs, &key));
			if (!key.to_culprit)
				part->file = part->line = 0;
		}
		((struct flame_part *)table_insert(&parts, part, NULL))->value += part->value;
	}
	table_deinit(&flame->parts);
	flame->parts = parts;
}

static void move_nodes(struct merger *merger, u32 count)
{
	struct flame *flame = merger->flame;
	size_t columns = flame->columns;
	struct flame_node *nodes = must_calloc(count, sizeof(*nodes));
	u64 *totals = must_calloc(count, columns * sizeof(u64));

	vec_for_each(survivor, &merger->survivors) {
		struct flame_node *node = &nodes[survivor->place];

		*node = *node_at(merger, survivor->node);
		node->parent = place_of_node(merger, node->parent);
		memcpy(&totals[survivor->place * columns], totals_of(flame, survivor->node),
		       columns * sizeof(u64));
	}
	merger->merge->states = must_calloc(count, sizeof(u8));
	for (u32 i = 0; i < merger->stubs.len; i++) {
		const struct stub *stub = table_at(&merger->stubs, i);
		u32 parent = merger->survivors.items[stub->survivor].place;
		u32 place = place_of_stub(merger, stub);

		nodes[place] =
			(struct flame_node){ parent, merger->merge->frame, nodes[parent].depth + 1,
					     .to_culprit = stub->to_culprit };
		memcpy(&totals[place * columns], &merger->stub_totals.items[i * columns],
		       columns * sizeof(u64));
		merger->merge->states[place] = stub->state;
	}
	free(flame->nodes.items);
	free(flame->totals);
	flame->nodes = (__typeof__(flame->nodes)){ nodes, count, count };
	flame->totals = totals;
}

void flame_merge_init(struct flame_merge *merge, struct flame *flame, u32 most)
{
	struct flame_frame frame = { intern(&flame->strings, MERGED_NAME), .kind = LABEL_MARKER };
	AUTO_FREE struct fate *fates = must_calloc(flame->nodes.len, sizeof(*fates));
	struct merger merger = { flame, merge, fates, .stubs = TABLE_OF(struct stub, number) };
	u32 count;

	*merge = (struct flame_merge){ table_intern(&flame->frames, &frame, NULL),
				       flame->nodes.len - 1 };
	merge->widest = must_calloc(flame->columns, sizeof(u64));
	merge->has_merged = must_calloc(flame->frames.len, sizeof(bool));
	merge->values = must_calloc(flame->frames.len, flame->columns * sizeof(*merge->values));

	decide_fates(&merger, most);
	merge->kept = merger.survivors.len - 1;
	note_all_totals(&merger);
	subtract_children(&merger);
	for (u32 node = FLAME_TOP + 1; node < flame->nodes.len; node++)
		if (!fates[node].stays && has_values(flame, node))
			add_to_stub(&merger, node);
	count = place_survivors(&merger);
	move_parts(&merger);
	move_nodes(&merger, count);

	vec_deinit(&merger.survivors);
	table_deinit(&merger.stubs);
	vec_deinit(&merger.stub_totals);
}

void flame_merge_deinit(struct flame_merge *merge)
{
	free(merge->widest);
	free(merge->has_merged);
	free(merge->states);
	free(merge->values);
}
