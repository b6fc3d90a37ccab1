#include "collect/handed_walk.h"

#include "base/clock.h"

void deliver_sample(struct tally *tally, const struct sample_record *record,
		    struct placement placement, struct placement *result)
{
	if (record->flags & SAMPLE_BEGINS_WAIT)
		tally_describe_wait(tally, record->wait, placement);
	else
		tally_add(tally, placement, (struct count){ 1, record->weight });
	if (result)
		*result = placement;
}

static struct placement place_finished(const struct handed_walk *sample)
{
	const struct replay *replay = &sample->walk.replay;

	/* The kernel gets further than we can if the stack is larger than its copy. */
	if (replay->frames.len < sample->kernel_result.len)
		return tally_place_walk(sample->tally, &sample->record.key,
					sample->kernel_result.items, sample->kernel_result.len,
					replay->end == WALK_NEEDS_MAPPING ? replay->end
									  : sample->if_unreadable);
	return tally_place_walk(
		sample->tally, &sample->record.key, replay->frames.items, replay->frames.len,
		replay->end == WALK_UNREADABLE ? sample->if_unreadable : replay->end);
}

static void count_finished(struct deferred_walk *walk)
{
	AUTO_FREE struct handed_walk *sample = container_of(walk, struct handed_walk, walk);
	struct replay *replay = &walk->replay;
	u64 now = monotonic_ns();

	/* The kernel does not know of the files beyond the frame at which it gave up. */
	vec_for_each(frame, &replay->frames)
		frame->binary->used_ns = now;
	deliver_sample(sample->tally, &sample->record, place_finished(sample), sample->result);
	sample->tally->unfinished--;
	vec_for_each(range, &replay->ranges)
		range->binary->busy--;
	vec_for_each(frame, &sample->kernel_result)
		frame->binary->busy--;
	vec_deinit(&sample->kernel_result);
	replay_deinit(replay);
}

void handed_walk_submit(struct unwinder *unwinder, struct handed_walk *sample)
{
	vec_for_each(range, &sample->walk.replay.ranges)
		range->binary->busy++;
	vec_for_each(frame, &sample->kernel_result)
		frame->binary->busy++;
	sample->tally->unfinished++;
	sample->walk.done = count_finished;
	unwinder_submit(unwinder, &sample->walk);
}
