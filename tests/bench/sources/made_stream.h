/*
 * What the BPF programs would send and count on a large machine whose CPUs are all busy.
 *
 * The frames lie in this program, libc and the running kernel. The long-lived processes are real,
 * sleeping copies of this one. Their threads, and the compilers, have ids that no real task has.
 */
#pragma once

#include "capture/capture.h"

#define MADE_CPUS      256
#define MADE_PROCESSES 2000
#define MADE_THREADS   100000
/* Made ids start here, where the kernel's end. */
#define PID_MAX_LIMIT (1U << 22)

/* The shares are percentages of all samples. */
struct scenario {
	const char *name;
	u32 new_stacks, new_callers; /* the first includes the second */
	u32 handed_over;
	u32 in_compilers; /* each CPU starts one five times a second */
};

struct made_count {
	struct count_key key;
	struct count count;
};

struct made_stream {
	struct ring rings[MADE_CPUS];
	VEC(struct made_count) counts; /* since its user last emptied this */
	u64 start_ns, now_ns;	       /* by the clock of the events; its user sets the first */
	u64 samples, sent, dropped;
};

/* Forks, so call it before there are threads. All memory but the buffers' is resident at once. */
struct made_stream *made_stream_create(const struct scenario *scenario,
				       const struct sampling_settings *sampling);
void made_stream_destroy(struct made_stream *stream);

u32 made_stream_some_pid(const struct made_stream *stream);
void made_stream_forget_ids(struct made_stream *stream);
/* Goes on up to @until_ns, or to a record that would wake the reader. */
void made_stream_run(struct made_stream *stream, u64 until_ns);
