/*
 * Single lines of `perf script`. It prints the fields that were asked for in a fixed order, and
 * quotes none. A sample is a head, and then a line for each frame if it has a call graph:
 *
 *   COMM PID/TID [CPU] MODE DATE TIME: PERIOD EVENT: PAYLOAD ADDRESS SYMBOL+OFFSET (DSO)
 *   <tab>ADDRESS SYMBOL+OFFSET (DSO)
 *
 * Where a number could be one of several fields, or the end of a name, its padding tells. So lines
 * come here with their indentation.
 */
#pragma once

#include "base/cursor.h"

/* A field that is absent is empty or zero. */
struct perf_head {
	struct cursor comm, event;
	struct cursor frame;	 /* the only one of a sample without a call graph */
	struct cursor side_band; /* what follows "PERF_RECORD_" in a line that is no sample */
	u32 pid, tid;
	u64 time_ns, period;
	bool has_pid, has_tid, has_cpu, has_time, has_period;
	bool is_tid_padded;
};

struct perf_frame {
	u64 address;
	struct cursor symbol, dso, file;
	u32 line;
	bool is_inlined;
};

/*
 * False unless the line has more than a name: any short line could be that. @is_squeezed is for
 * text that has lost its padding.
 */
bool perf_parse_head(struct cursor line, bool is_squeezed, struct perf_head *head);
bool perf_is_timed_head(struct cursor line);

/* Whether it is indented and begins as a line of a call graph does. */
bool perf_is_frame(struct cursor line);
bool perf_mentions_dso(struct cursor frame);
/* @text is a line of a call graph, or the frame of a head. */
struct perf_frame perf_parse_frame(struct cursor text, bool has_dso);
/* The line that -F +srcline puts below a frame. False if it is not indented as one. */
bool perf_parse_source(struct cursor line, struct perf_frame *frame);
