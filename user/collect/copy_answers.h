/* Answers the kernel whether anonymous memory is a file's text: see bpf/native/copies.h. */
#pragma once

#include "capture/bpf/known_files.h"
#include "process/processes.h"

struct copy_answers {
	struct table by_id;
	struct processes *processes;
	struct known_files *files;
};

void copy_answers_init(struct copy_answers *answers, struct processes *processes,
		       struct known_files *files);
/* Finish the inspector's jobs first. */
void copy_answers_deinit(struct copy_answers *answers);

/* Has the process searched, so call it ahead of the sample that came with @question. */
void copy_answers_ask(struct copy_answers *answers, const struct copy_question_record *question);
