/* All that `profile top` shows, and where its user is in it. It knows no keys and no terminal. */
#pragma once

#include "top/listing.h"
#include "top/recent.h"

#define MAX_FILTER 128
#define MAX_PLACES 64

/* A step on the way from the first table to the present one. It owns its subjects' strings. */
struct place {
	struct question question;
	char filter[MAX_FILTER];
	/* The cursor follows this as the rows change places. With none, it stays at the top. */
	struct subject selected;
	enum row_kind selected_kind;
	size_t cursor;
};

struct browser {
	struct recent recent;
	struct view_options options;
	struct view view;
	struct listing listing;
	VEC(struct place) places;
	u32 metric;
	bool paused, editing_filter, shows_help;
	bool missed_intervals;
	char *message; /* for the user; NULL if there is none */
	bool message_warns;
};

void browser_init(struct browser *browser, const struct view_options *options);
void browser_deinit(struct browser *browser);

static inline struct place *browser_place(const struct browser *browser)
{
	return &vec_last(&browser->places);
}

void browser_add(struct browser *browser, const struct profile *interval);
void browser_reset(struct browser *browser);
void browser_next_metric(struct browser *browser);
/* Call it after changing the present place's question or filter. */
void browser_ask_again(struct browser *browser);

void browser_move(struct browser *browser, long rows);
/* From an owner to its functions, and from a function to its callers and callees. */
void browser_enter(struct browser *browser);
/* Drops the filter, if there is one, and else goes a step back. */
void browser_leave(struct browser *browser);
/* Between the table of all functions and that of all owners. */
void browser_switch(struct browser *browser);

/* Takes @message, which may be NULL. */
void browser_say(struct browser *browser, char *message, bool warns);
/* Writes the stacks behind the rows to a new flame graph, and says how that went. */
void browser_save(struct browser *browser);
