#include "runtime/script_replay.h"

#include "base/table.h"
#include "script/interleave.h"
#include "script/walk.h"

/* The kernel's is less, since it has interrupts off meanwhile. */
#define NAME_BUDGET (1 * MIB)

struct host_walk {
	struct script_walk walk;
	struct two_stacks *stacks;
	struct script_source *source;
	struct table sent; /* the ids of functions */
};

static struct host_walk *host_of(struct script_walk *walk)
{
	return container_of(walk, struct host_walk, walk);
}

bool script_read(struct script_walk *walk, void *to, __u32 size, __u64 address)
{
	struct script_source *source = host_of(walk)->source;

	return source->read(source, to, size, address);
}

bool script_knows(struct script_walk *walk, __u64 function, bool learn)
{
	struct table *sent = &host_of(walk)->sent;

	return learn ? table_insert(sent, &function, NULL) : table_find(sent, &function);
}

struct script_frame *script_frame_at(struct script_walk *walk, __u32 index)
{
	struct two_stacks *stacks = host_of(walk)->stacks;

	return index < stacks->script.len ? &stacks->script.items[index] : NULL;
}

__u32 script_native_place(struct script_walk *walk, __u32 index)
{
	const u32_vec *places = host_of(walk)->stacks->places;

	return index < places->len ? places->items[index] : 0;
}

static struct native_stack native_stack_of(const struct two_stacks *stacks)
{
	struct native_stack native = { stacks->places->len, 0, stacks->is_whole };

	vec_for_each(place, stacks->places)
		native.loops += *place & PLACE_IN_LOOP;
	return native;
}

bool may_run_script(const struct two_stacks *stacks)
{
	return native_stack_of(stacks).loops || !stacks->is_whole;
}

void replay_script(struct script_source *source, struct two_stacks *stacks, byte_vec *pieces)
{
	struct host_walk host = {
		.walk = {
			.runtime = source->runtime,
			.base = source->base,
			.seed = source->seed,
			.thread_pointer = source->thread_pointer,
			.pid = source->pid,
			.tid = source->tid,
			.entry = source->entry,
			.sleeps_on = source->sleeps_on,
			.max_depth = source->max_depth,
			.name_budget = source->name_budget ?: NAME_BUDGET,
			.native = native_stack_of(stacks),
			.was_sent = true,
		},
		.stacks = stacks,
		.source = source,
		.sent = SET_OF(u64),
	};
	struct script_walk *walk = &host.walk;

	stacks->script.len = 0;
	(void)vec_extend(&stacks->script, source->max_depth + 1);

	script_walk_begin(walk);
	for (int i = 0; i < MAX_SCRIPT_STEPS && walk->stage != SCRIPT_HAS_ENDED; i++) {
		const struct outgoing_piece *piece;

		script_walk_step(walk, walk->runtime.language);
		piece = piece_to_send(walk);
		if (piece)
			vec_append(pieces, piece, sizeof(piece->header) + piece->header.size);
	}
	script_walk_end(walk);
	stacks->script.len = walk->depth;
	table_deinit(&host.sent);
}

void interleave_stacks(struct two_stacks *stacks)
{
	struct host_walk host = {
		{ .native = native_stack_of(stacks), .depth = stacks->script.len }, stacks
	};

	interleave_begin(&host.walk);
	while (host.walk.placed < host.walk.depth)
		interleave_step(&host.walk);
}
