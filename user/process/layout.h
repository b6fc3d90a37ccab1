/*
 * What a process had mapped at one instant, as far as that is certain.
 *
 * Records tell of every executable mapping as it is made. Only those from before the records began
 * must be read from /proc, which shows the present, and the present is later than any sample. So it
 * is believed only where no record has touched the process up to the end of the reading.
 *
 * No record tells that memory is a copy of a file's text, nor of mremap(). A search is one more
 * reading of /proc, from which only those two are taken.
 */
#pragma once

#include "process/history.h"

struct layout {
	struct address_space *recorded;
	struct origin *origin; /* NULL if the records reach back to the exec() */
	bool in_doubt;	       /* records may be missing */
	struct history *history;
	struct origin *search;	      /* or NULL */
	struct origin *former_search; /* which serves until that is read */
};

enum layout_answer {
	LAYOUT_MAPPED,
	LAYOUT_UNMAPPED,
	LAYOUT_UNKNOWN,
};

struct layout layout_after_exec(void);
/* With the origin still to be read. The files of @former, unless it is NULL, serve for guesses. */
struct layout layout_from_now(const struct layout *former);
/* A copy keeps its instant, but learns of the origin when that is read. */
struct layout layout_copy(const struct layout *layout);
void layout_deinit(struct layout *layout);
/* Gives it a search that is still to be read. */
void layout_call_for_search(struct layout *layout);
bool layout_is_being_read(const struct layout *layout);

/* *@mapping is no wider than what is certain. Its file lasts as long as the layout. */
enum layout_answer layout_find(const struct layout *layout, u64 address, struct mapping *mapping);
/* The likeliest mapping, or NULL. Valid until the origin is read. */
const struct mapping *layout_guess(const struct layout *layout, u64 address);
