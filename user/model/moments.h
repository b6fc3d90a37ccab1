/*
 * The load in each step of a timeline, and the functions that have moments: stretches in which they
 * take far more than they usually do. docs/timeline.md has the method.
 */
#pragma once

#include "model/ranking.h"

/* Steps as timeline_shown_span() numbers them. */
struct steps {
	u32 first, last;
};

struct moment {
	struct steps steps;
	u64 value; /* of the function */
};

struct outstanding {
	string_id function; /* the view's */
	VEC(struct moment) moments;
	u64 value;	   /* in all of those */
	struct steps best; /* the core of the largest, where it is at its height */
};

struct history {
	u64_vec load;			     /* empty without a timeline */
	VEC(struct outstanding) outstanding; /* the clearest first */
};

void history_init(struct history *history, struct view *view, const struct ranking *ranking);
void history_deinit(struct history *history);
