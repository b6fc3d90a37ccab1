#include "runtime/questions.h"

struct inquiry inquiry_begin(dated_addresses *asked, struct names *names)
{
	struct named_frame *answers = vec_extend(&names->frames, asked->len);

	memset(answers, 0, asked->len * sizeof(*answers));
	return (struct inquiry){ asked->items, answers, asked->len, &names->text };
}

void inquiry_end(const struct inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->count; i++) {
		struct named_frame *answer = &inquiry->answers[i];

		if (answer->name && *answer->name)
			answer->linkage_name = answer->name;
		else
			*answer = (struct named_frame){ UNKNOWN_NAME, "" };
		answer->file = answer->file ?: "";
		answer->component = "";
	}
}

struct open_question *open_questions(const struct inquiry *inquiry, size_t *count)
{
	struct open_question *questions = must_calloc(inquiry->count + 1, sizeof(*questions));

	*count = 0;
	for (size_t i = 0; i < inquiry->count; i++)
		if (!inquiry->answers[i].name)
			questions[(*count)++] =
				(struct open_question){ inquiry->asked[i].address, i };
	qsort(questions, *count, sizeof(*questions), compare_leading_u64);
	questions[*count].address = UINT64_MAX;
	return questions;
}
