#include "collect/held_sample.h"

static void *append(u8 **end, const void *from, size_t size)
{
	*end += size;
	return memcpy(*end - size, from, size);
}

struct held_sample *held_sample_create(const struct raw_sample *raw, struct sample_site site)
{
	const struct sample_record *header = raw->header;
	size_t frames = header->user_frames * sizeof(*raw->user_frames);
	size_t script = header->script_frames * sizeof(*raw->script_frames);
	size_t ranges = header->ranges * sizeof(*raw->ranges);
	size_t size = sizeof(struct held_sample) + sizeof(*header) + frames + script + ranges +
		      sizeof(*raw->handover);
	struct held_sample *held = must_calloc(1, size);
	u8 *end = (u8 *)held->data;

	held->size = size;
	held->raw.header = append(&end, header, sizeof(*header));
	held->raw.user_frames = append(&end, raw->user_frames, frames);
	held->raw.script_frames = append(&end, raw->script_frames, script);
	held->raw.ranges = append(&end, raw->ranges, ranges);
	if (raw->handover)
		held->raw.handover = append(&end, raw->handover, sizeof(*raw->handover));
	held->site = site;
	held->site.task = &held->raw.header->task;
	held->if_unreadable = WALK_UNREADABLE;
	return held;
}

void held_sample_destroy(struct held_sample *held)
{
	layout_deinit(&held->site.layout);
	stack_copy_deinit(&held->stack);
	vec_deinit(&held->reached);
	free(held);
}

/* Where the kernel saw another file than we have, ours is not that address space. */
static bool contradicts(const struct layout *layout, const struct code_range *range)
{
	struct mapping mapping;
	enum layout_answer answer = layout_find(layout, range->start, &mapping);

	return answer == LAYOUT_UNMAPPED || (answer == LAYOUT_MAPPED && !file_at(&mapping, range));
}

static bool is_in_ranges(const struct raw_sample *sample, u64 address)
{
	for (u32 i = 0; i < sample->header->ranges; i++)
		if (address >= sample->ranges[i].start && address < sample->ranges[i].end)
			return true;
	return false;
}

static void consider(struct held_sample *held, u64 word)
{
	u64 address = code_address(&held->raw.handover->start, word);
	struct mapping mapping;
	enum layout_answer answer = layout_find(&held->site.layout, address, &mapping);

	if (answer == LAYOUT_UNMAPPED || is_in_ranges(&held->raw, address))
		return;
	held->may_reach_more |= answer == LAYOUT_UNKNOWN;
	if (answer == LAYOUT_UNKNOWN)
		return;
	vec_for_each(known, &held->reached)
		if (known->start == mapping.start)
			return;
	vec_push(&held->reached, mapping);
}

/* Every frame is in a register or on the stack, so the walk will need no layout later. */
static void search_stack(struct held_sample *held)
{
	const struct raw_sample *raw = &held->raw;
	const struct handover *handover = raw->handover;
	struct cursor stack = cursor_over(held->stack.bytes.items, held->stack.bytes.len);

	held->is_searched = true;
	for (u32 i = 0; i < raw->header->ranges; i++)
		held->contradicts_layout |= contradicts(&held->site.layout, &raw->ranges[i]);
	held->site.layout.in_doubt |= held->contradicts_layout;
	for (u32 i = 0; i < REGISTER_COUNT; i++) {
		consider(held, register_value(&handover->start, i));
		consider(held, register_value(&handover->stop.regs, i));
	}
	while (cursor_left(&stack))
		consider(held,
			 is_32bit_task(&handover->start) ? cursor_u32(&stack) : cursor_u64(&stack));
}

static struct raw_frame first_frame_of(const struct held_sample *held,
				       const struct mapping *mapping, const struct code *code)
{
	return mapping->file ? make_frame(FRAME_FILE, own_code_id(code), mapping->offset)
			     : make_frame(FRAME_GENERATED, held->site.task->image, mapping->start);
}

/* False if the walk cannot go on yet. */
static bool give_wanted_range(struct held_sample *held, struct catalog *catalog,
			      struct replay *replay)
{
	struct mapping mapping;
	struct code *code = NULL;

	switch (layout_find(&held->site.layout, address_in_function(&replay->handover.stop),
			    &mapping)) {
	case LAYOUT_UNKNOWN:
		return false;
	case LAYOUT_UNMAPPED:
		replay->may_lack_ranges = false;
		return true;
	case LAYOUT_MAPPED:
		break;
	}
	if (mapping.file && !(code = code_of_file(catalog, mapping.file)))
		return false;
	vec_push(&held->reached, mapping);
	vec_push(&replay->ranges,
		 { mapping.start, mapping.end, first_frame_of(held, &mapping, code),
		   code && !is_missing(code) ? binary_of(code) : NULL });
	return true;
}

/*
 * Where the walk meets only files that are at hand, trying it finds them far sooner than a search
 * of every word: the perf engine's copy of a stack may have 64 KiB, most of them not the stack's.
 */
static bool try_walk(struct held_sample *held, struct catalog *catalog)
{
	struct unwinder *unwinder = catalog->services.unwinder;
	struct replay replay;
	bool can_go_on;

	if (held->raw.header->ranges || unwinder_describes_runtimes(unwinder))
		return false;
	replay_init(&replay, held->raw.handover, held->raw.user_frames,
		    held->raw.header->user_frames);
	replay.stack = held->stack;
	replay.may_lack_ranges = true;
	do
		can_go_on = unwinder_try(unwinder, &replay);
	while (can_go_on && replay.end == WALK_NEEDS_MAPPING &&
	       (can_go_on = give_wanted_range(held, catalog, &replay)));
	replay.stack = (struct stack_copy){ 0 };
	replay_deinit(&replay);
	return held->is_searched = can_go_on;
}

enum awaited held_sample_discover(struct held_sample *held, struct catalog *catalog)
{
	const struct raw_sample *raw = &held->raw;
	const struct sample_site *site = &held->site;
	enum awaited must_wait = AWAITS_NOTHING;

	if (!held->has_waited && layout_is_being_read(&site->layout))
		return AWAITS_INSPECTOR;
	if (raw->handover && !held->is_searched && !try_walk(held, catalog))
		search_stack(held);
	for (u32 i = 0; i < raw->header->ranges; i++)
		must_wait |= discover_range(catalog, site, &raw->ranges[i]);
	/* These are pinned now, while the process is most likely to live. */
	vec_for_each(mapping, &held->reached)
		must_wait |= mapping->file ? discover_file(catalog, site, mapping)
					   : discover_runtime(catalog, site);
	if (has_runtime_frames(raw))
		must_wait |= discover_runtime(catalog, site);
	return must_wait;
}

void held_sample_prepare_walk(struct held_sample *held, struct catalog *catalog,
			      struct handed_walk *walk)
{
	struct replay *replay = &walk->walk.replay;
	u64 image = held->site.task->image;

	replay->stack = held->stack;
	held->stack = (struct stack_copy){ 0 };
	replay->may_lack_ranges = held->may_reach_more || !held->is_searched;
	vec_for_each(mapping, &held->reached) {
		struct code *code = mapping->file ? code_of_file(catalog, mapping->file)
						  : catalog_use_id(catalog, image);

		replay->may_lack_ranges |= !code;
		if (!code)
			continue;
		handed_walk_add_range(walk, mapping->start, mapping->end,
				      first_frame_of(held, mapping, code), code);
		vec_last(&replay->ranges).is_shared = mapping->is_shared;
	}
}
