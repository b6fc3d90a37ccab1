#include "collect/copy_answers.h"

#include "base/task.h"

/* A no is not for ever, since the copy may have been under way. Each lasts twice as long. */
#define FIRST_DENIAL_NS	  NS_PER_MS
#define LONGEST_DENIAL_NS (60 * NS_PER_S)

/* One for each place that was asked about, and one for each id that was confirmed. */
struct known_question {
	u64 id;
	u64 settled_until_ns; /* one that is asked before was sent without knowing of the answer */
	u64 denial_ns;
};

struct inquiry {
	struct job turn; /* behind the search */
	struct copy_answers *answers;
	struct copy_question_record question;
	struct layout layout;
};

void copy_answers_init(struct copy_answers *answers, struct processes *processes,
		       struct known_files *files)
{
	*answers = (struct copy_answers){ TABLE_OF(struct known_question, settled_until_ns),
					  processes, files };
}

void copy_answers_deinit(struct copy_answers *answers)
{
	table_deinit(&answers->by_id);
}

static void forget(struct copy_answers *answers, bool confirmations_too)
{
	for (u32 i = answers->by_id.len; i-- > 0;) {
		u64 id = ((struct known_question *)table_at(&answers->by_id, i))->id;

		if (id != PLACE_OF_QUESTION(id) && !confirmations_too)
			continue;
		known_files_answer(answers->files, id, NULL);
		table_remove(&answers->by_id, &id);
	}
}

/* Those that still matter are asked again. Confirmations go only if they take most of the room. */
static struct known_question *note_question(struct copy_answers *answers, u64 id)
{
	if (answers->by_id.len == MAX_COPY_ANSWERS && !table_find(&answers->by_id, &id)) {
		forget(answers, false);
		if (answers->by_id.len > MAX_COPY_ANSWERS * 3 / 4)
			forget(answers, true);
	}
	return table_insert(&answers->by_id, &id, NULL);
}

static void deny(struct copy_answers *answers, u64 place)
{
	struct known_question *known = note_question(answers, place);

	known->denial_ns = MIN(MAX(2 * known->denial_ns, FIRST_DENIAL_NS), LONGEST_DENIAL_NS);
	known->settled_until_ns = kernel_clock_ns() + known->denial_ns;
	known_files_answer(answers->files, place,
			   &(struct copy_answer){ .denied_until_ns = known->settled_until_ns });
}

static void confirm(struct copy_answers *answers, u64 id, u64 offset)
{
	note_question(answers, PLACE_OF_QUESTION(id))->settled_until_ns = kernel_clock_ns();
	note_question(answers, id);
	known_files_answer(answers->files, id, &(struct copy_answer){ offset });
}

static void answer(struct job *turn)
{
	AUTO_FREE struct inquiry *inquiry = container_of(turn, struct inquiry, turn);
	const struct copy_question_record *question = &inquiry->question;
	u64 place = PLACE_OF_QUESTION(question->id);
	struct mapping mapping;
	enum layout_answer found =
		inquiry->layout.search->state == ORIGIN_READ
			? layout_find(&inquiry->layout, question->start, &mapping)
			: LAYOUT_UNKNOWN;

	if (found == LAYOUT_MAPPED && mapping.file && mapping.file->is_copy &&
	    mapping.end >= question->end && same_inode(mapping.file->inode, question->inode))
		confirm(inquiry->answers, question->id,
			mapping.offset + question->start - mapping.start);
	else if (found == LAYOUT_UNKNOWN) /* the next sample may have more luck */
		note_question(inquiry->answers, place)->settled_until_ns = 0;
	else
		deny(inquiry->answers, place);
	layout_deinit(&inquiry->layout);
}

void copy_answers_ask(struct copy_answers *answers, const struct copy_question_record *question)
{
	u64 place = PLACE_OF_QUESTION(question->id);
	struct known_question *known = note_question(answers, place);
	struct thread_id thread = { question->pid, question->tid };
	struct processes *processes = answers->processes;
	struct inquiry inquiry = { { job_nothing, answer }, answers, *question };

	if (processes->now_ns < known->settled_until_ns || !task_lives(thread.pid, UNTIL_REAPED))
		return;
	if (!processes_seek_moved_text(processes, thread.pid)) {
		deny(answers, place);
		return;
	}
	known->settled_until_ns = UINT64_MAX;
	inquiry.layout = layout_copy(processes_layout(processes, thread));
	jobs_submit(processes->inspector->jobs, must_memdup(&inquiry, sizeof(inquiry)));
}
