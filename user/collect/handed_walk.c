#include "collect/handed_walk.h"

#include "base/clock.h"

void deliver_sample(struct tally *tally, const struct sample_record *header,
		    struct placement placement, struct placement *result)
{
	if (header->flags & SAMPLE_BEGINS_WAIT)
		tally_describe_wait(tally, header->wait, placement);
	else
		tally_add(tally, placement, (struct count){ 1, header->weight });
	if (result)
		*result = placement;
}

void handed_walk_hold(struct handed_walk *sample, u64 id, struct code *code)
{
	vec_push(&sample->codes, { id, code_hold(code) });
}

void handed_walk_add_range(struct handed_walk *sample, u64 start, u64 end, struct raw_frame first,
			   struct code *code)
{
	handed_walk_hold(sample, first.code, code);
	vec_push(&sample->walk.replay.ranges,
		 { start, end, first, is_missing(code) ? NULL : binary_of(code) });
}

/* The kernel has not told of the code beyond the frame at which it stopped. */
static void note_code_in_use(struct handed_walk *sample)
{
	u64 now = monotonic_ns(), previous = 0;

	vec_for_each(frame, &sample->walk.replay.frames) {
		if (frame->code == previous)
			continue;
		previous = frame->code;
		vec_for_each(held, &sample->codes) {
			if (held->id != frame->code)
				continue;
			held->code->used_ns = now;
			/* What the tally knows by this id may have been retired, or missing. */
			if (!is_missing(held->code) ||
			    !tally_knows(sample->tally, ID_CODE, held->id))
				tally_learn_code(sample->tally, held->id, held->code);
			break;
		}
	}
}

static void count_finished(struct deferred_walk *walk)
{
	AUTO_FREE struct handed_walk *sample = container_of(walk, struct handed_walk, walk);
	struct replay *replay = &walk->replay;
	enum walk_end end = replay->end == WALK_UNREADABLE ? sample->if_unreadable : replay->end;

	note_code_in_use(sample);
	deliver_sample(sample->tally, &sample->header,
		       tally_place_walk(sample->tally, &sample->header.key, replay->frames.items,
					replay->frames.len, end),
		       sample->result);
	sample->tally->unfinished--;
	vec_for_each(held, &sample->codes)
		code_release(held->code);
	vec_deinit(&sample->codes);
	replay_deinit(replay);
}

void handed_walk_submit(struct unwinder *unwinder, struct handed_walk *sample)
{
	sample->tally->unfinished++;
	sample->walk.done = count_finished;
	unwinder_submit(unwinder, &sample->walk);
}
