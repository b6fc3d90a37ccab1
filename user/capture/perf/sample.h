/* A sample as perf itself writes it, checked and taken apart. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/table.h"
#include "capture/perf/tasks.h"

/* What every event of the perf engine asks for. It begins a sample, and ends any other record. */
#define PERF_RECORD_LAYOUT (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID)

/* An event. Its copies in new threads have the same id. */
struct sampler {
	u64 id;
	u64 layout;
	u32 metric;
	u32 weight; /* of a sample; 0 if each tells its own */
	u32 source; /* the thread for which it was opened, or 0 */
};

struct perf_sample {
	const struct sampler *sampler;
	struct perf_ids thread;
	u64 weight, cgroup;
	const u64 *kernel_frames;
	u32 kernel_frame_count;
	bool has_user_side; /* not a thread of the kernel, nor one that has given up its memory */
	struct registers regs;
	struct cursor stack; /* from sp up, to the first page that was not there */
};

/* @body follows the header, and is aligned. False if it is damaged, or none of the @samplers'. */
bool perf_sample_parse(struct perf_sample *sample, struct cursor body,
		       const struct table *samplers);
