/* Cuts the text of `perf script` into samples. All cursors point into that text. */
#pragma once

#include "base/user_text.h"
#include "parse/perf_line.h"

struct perf_sample {
	struct perf_head head;
	VEC(struct perf_frame) frames; /* the leaf first */
	bool has_call_graph;
	u64 line_number;
};

/* All samples of a text have the same of these fields, so one that differs is damaged. */
struct perf_layout {
	bool has_head, has_fields, has_time, has_event;
};

struct perf_text {
	struct perf_sample sample; /* the latest; it may be a side-band record instead */
	/* From the comments of --header, as far as they have been read: */
	struct cursor host, listed_event;
	bool lists_several_events;
	u64 error_line;

	const u8 *start;
	struct lines lines;
	struct cursor line; /* the next to be taken, with its indentation; empty at the end */
	bool follows_blank_line, is_squeezed;
	bool knows_layout, knows_dso, has_dso;
	struct perf_layout layout;
};

void perf_text_init(struct perf_text *text, struct cursor bytes);
void perf_text_deinit(struct perf_text *text);

/* Sets text->sample, unless the text is at its end; or text->error_line. */
struct error *perf_text_next(struct perf_text *text, bool *found);
