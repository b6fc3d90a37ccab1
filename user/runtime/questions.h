/* What a runtime is asked, and the order in which one of its lists goes through that. */
#pragma once

#include "base/clock.h"
#include "tables/names.h"

/* What lay at an address during a period of the kernel's clock? */
struct dated_address {
	u64 address;
	struct period when; /* zeroes to ask only those lists that have no times */
	bool has_changed;   /* set if a part of that period may get another answer */
};

typedef VEC(struct dated_address) dated_addresses;

/*
 * One list after the other answers what is still open, which is an answer whose name is NULL. An
 * empty name says that there is none to be had.
 */
struct inquiry {
	struct dated_address *asked;
	struct named_frame *answers; /* in step with those */
	size_t count;
	struct arena *text;
};

struct open_question {
	u64 address;
	size_t position; /* in the inquiry */
};

/* A list whose entries overlap more questions than this, all told, answers none. */
#define MOST_OVERLAPS (1ULL << 30)

/* Adds an open answer to @names for each of @asked. */
struct inquiry inquiry_begin(dated_addresses *asked, struct names *names);
/* Those without a name become unknown. */
void inquiry_end(const struct inquiry *inquiry);

/* By address, and then one more at UINT64_MAX. The caller frees them. */
struct open_question *open_questions(const struct inquiry *inquiry, size_t *count);

static inline size_t first_question_from(const struct open_question *questions, size_t count,
					 u64 address)
{
	return address ? count_at_or_below(questions, count, sizeof(*questions), address - 1) : 0;
}
