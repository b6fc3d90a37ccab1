/* What each engine provides. capture.h says what each function is for. */
#pragma once

#include "capture/buffer_set.h"
#include "capture/capture.h"

/* An engine's own state begins with this. */
struct capture {
	const struct capture_engine *engine;
	struct capture_settings settings;
	struct capture_handlers handlers;
	struct buffer_set buffers;
	s64 clock_offset_ns;
	struct period counted;
	u64 counting_since_ns;
	bool is_refused; /* the kernel would not have the engine at all */
	char *notice;	 /* for when the run begins; or NULL */
	struct ring_merge merge;
};

struct capture_engine {
	const char *name;
	size_t size;
	/* The rest of the state is zeroes. _deinit follows even a failure. */
	struct error *(*init)(struct capture *capture);
	void (*deinit)(struct capture *capture);
	struct error *(*want)(struct capture *capture, u32 id, u32 want);
	struct error *(*choose_cgroup)(struct capture *capture, u64 id, bool is_chosen);
	void (*start)(struct capture *capture);
	void (*read)(struct capture *capture);
	void (*drain)(struct capture *capture);
	void (*next_epoch)(struct capture *capture);
	void (*forget_ids)(struct capture *capture);
	void (*stop)(struct capture *capture);
	struct capture_totals (*totals)(const struct capture *capture);
	u64 (*take_lost_weight)(struct capture *capture, u32 epoch, u32 metric);
	void (*prune_processes)(struct capture *capture);
	u32 (*tracked_threads)(const struct capture *capture);
	u64 (*map_memory)(const struct capture *capture);
};

extern const struct capture_engine bpf_engine, perf_engine;

/* Handles what the buffers hold up to now. */
void capture_read_records(struct capture *capture);
