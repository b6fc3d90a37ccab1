#include "collect/handed_walk.h"

#include "base/clock.h"
#include "base/io.h"
#include "collect/tally_counts.h"
#include "runtime/runtime.h"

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

struct handed_walk *handed_walk_create(const struct raw_sample *raw, u64 taken_ns)
{
	const struct sample_record *header = raw->header;
	const struct handover *handover = raw->handover;
	struct handed_walk *sample = must_calloc(1, sizeof(*sample));
	struct replay *replay = &sample->walk.replay;

	sample->header = *header;
	sample->walk.seeks_runtime = !header->language;
	replay_init(replay, handover, raw->user_frames, header->user_frames);
	/* Script frames need the place of each native one, which the kernel does not send. */
	if (header->script_frames)
		replay_begin_again(replay);
	vec_append(&sample->stacks.script, raw->script_frames, header->script_frames);
	if (header->language)
		replay_give_anchors(replay, sample->stacks.script.items, sample->stacks.script.len);
	sample->stacks.places = &replay->places;
	sample->reading = (struct script_reading){
		.source.seed = header->task.image,
		.source.thread_pointer = handover->thread_pointer,
		.source.pid = header->task.pid,
		.source.tid = header->task.tid,
		.source.sleeps_on = register_value(&handover->start, REGISTER_ARGUMENT),
		.source.max_depth = replay->handover.stop.max_depth,
		.stacks = &sample->stacks,
		.thread = { header->task.pid, header->task.tid },
		.switches = handover->switches,
		.taken_ns = taken_ns,
	};
	return sample;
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
		 { start, end, first, is_missing(code) ? NULL : binary_of(code),
		   description_of(code) });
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

static void count(struct handed_walk *finished)
{
	AUTO_FREE struct handed_walk *sample = finished;
	struct replay *replay = &sample->walk.replay;
	struct two_stacks *stacks = &sample->stacks;
	struct walked_stack walked = {
		replay->frames.items,
		replay->frames.len,
		replay->end == WALK_UNREADABLE ? sample->if_unreadable : replay->end,
	};
	struct placement placement;

	if (stacks->script.len) {
		/* Native frames that the kernel alone got to have no place to be interleaved by. */
		walked.count = MIN(walked.count, replay->places.len);
		interleave_stacks(stacks);
		walked.script = (struct script_frames){ stacks->script.items, stacks->script.len,
							sample->header.language };
	}
	note_code_in_use(sample);
	sample->tally->recovered_stacks += replay->is_recovered;
	placement = tally_place_walk(sample->tally, &sample->header.key, &walked);
	placement.when = sample->when;
	deliver_sample(sample->tally, &sample->header, placement, sample->result);
	sample->tally->unfinished--;
	vec_for_each(held, &sample->codes)
		code_release(held->code);
	vec_deinit(&sample->codes);
	vec_deinit(&stacks->script);
	replay_deinit(replay);
}

static void count_in_turn(struct job *turn)
{
	count(container_of(turn, struct handed_walk, turn));
}

/* Once the script frames are known. Their lines may be on the way. */
static void go_on(struct handed_walk *sample)
{
	struct script_reader *reader = sample->reading.reader;
	struct replay *replay = &sample->walk.replay;

	if (replay->is_paused) {
		replay_give_anchors(replay, sample->stacks.script.items,
				    sample->reading.is_good ? sample->stacks.script.len : 0);
		unwinder_submit(sample->unwinder, &sample->walk);
	} else if (reader->sources.readings) {
		sample->turn = (struct job){ job_nothing, count_in_turn };
		jobs_submit(reader->memory.inspector->jobs, &sample->turn);
	} else {
		count(sample);
	}
}

static void go_on_without_script(struct handed_walk *sample)
{
	if (may_run_script(&sample->stacks))
		vec_push(&sample->stacks.script,
			 { sample->reading.source.runtime.refusal ? LOST_UNKNOWN_VERSION
								  : LOST_TOO_LATE });
	go_on(sample);
}

static void take_reading(struct script_reading *reading)
{
	struct handed_walk *sample = container_of(reading, struct handed_walk, reading);
	struct cursor pieces = cursor_over_bytes(&reading->pieces);
	struct name_piece_record piece;

	while (cursor_copy(&pieces, &piece, sizeof(piece)))
		script_stacks_add_piece(&sample->tally->scripts, &reading->reader->sources, &piece,
					cursor_take(&pieces, piece.size));
	vec_deinit(&reading->pieces);
	if (reading->is_good)
		go_on(sample);
	else
		go_on_without_script(sample);
}

static void finish_walk(struct deferred_walk *walk)
{
	struct handed_walk *sample = container_of(walk, struct handed_walk, walk);
	const struct replay_range *range = walk->replay.runtime_range;
	struct script_source *source = &sample->reading.source;

	sample->stacks.is_whole = walk->replay.end == WALK_WHOLE;
	if (sample->header.language || !range) {
		count(sample);
		return;
	}
	source->runtime = *range->runtime;
	source->base = walk->replay.runtime_base;
	source->entry = walk->replay.entry;
	sample->header.language = source->runtime.language;
	if (sample->header.key.state == THREAD_SLEEPING)
		script_reading_submit(&sample->reading);
	else
		go_on_without_script(sample);
}

void handed_walk_submit(struct unwinder *unwinder, struct script_reader *reader,
			struct handed_walk *sample)
{
	sample->tally->unfinished++;
	sample->unwinder = unwinder;
	sample->walk.done = finish_walk;
	sample->reading.reader = reader;
	sample->reading.done = take_reading;
	unwinder_submit(unwinder, &sample->walk);
}
