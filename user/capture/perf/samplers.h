/*
 * The perf events that take the samples. With the right to, one for each trigger and CPU watches
 * every task. Otherwise each thread needs its own, and passes copies on to those that it starts.
 */
#pragma once

#include "capture/buffer_set.h"
#include "capture/perf/rights.h"
#include "capture/perf/sample.h"

struct samplers {
	struct buffer_set *buffers;
	struct perf_rights rights;
	struct table by_id; /* of struct sampler */
	u32_vec threads;    /* that have their own */
	bool is_on;
};

/* Opens the buffers too. _deinit is safe on zeroes. */
struct error *samplers_init(struct samplers *samplers, struct buffer_set *buffers);
void samplers_deinit(struct samplers *samplers);

/* Without the right to every task. It samples at once, and is not found if it has gone. */
struct error *samplers_add_thread(struct samplers *samplers, u32 tid);

void samplers_turn(struct samplers *samplers, bool on);

/* The kernel tells of lost records only with the next one, so this gives each full buffer one. */
void samplers_flush_losses(struct samplers *samplers);
