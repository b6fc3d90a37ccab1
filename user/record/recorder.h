/*
 * A recording, from the kernel to finished profiles. It owns the parts and joins them:
 *
 *   capture -> dispatch -> intake -> tally -> profile
 *                            |         '----> names:  symbolizer, namer
 *                            '--> catalog ---> files:  inspector, unwinder
 *
 * Its user runs the loop: wait for recorder_fd() or recorder_timeout_ms(), then recorder_work().
 */
#pragma once

#include "capture/settings.h"
#include "record/stats.h"
#include "stream/stream.h"

struct recorder;

struct recorder_settings {
	const struct target_settings *target;
	const struct sampling_settings *sampling;
	const struct symbol_settings *symbols;
	u32 command;  /* the pid of target->command, held before its exec() */
	bool goes_on; /* for days, so that its steady cost matters more than a quick end */
};

/* Gets everything ready, but takes no sample yet. */
struct error *recorder_create(struct recorder **result, struct recorder_settings settings);
void recorder_destroy(struct recorder *recorder);

/* Before the start, and only with sampling_settings.streams_samples. */
void recorder_stream_to(struct recorder *recorder, struct stream *stream);
void recorder_start(struct recorder *recorder);
int recorder_fd(const struct recorder *recorder);
int recorder_timeout_ms(const struct recorder *recorder);
void recorder_work(struct recorder *recorder);

bool recorder_targets_gone(const struct recorder *recorder);
u64 recorder_samples_taken(const struct recorder *recorder);

/* The profile that samples go to now. Its frames may have no names yet. */
const struct profile *recorder_open_profile(const struct recorder *recorder);

/* Each ends the open profile. After a cut, the next one takes the samples, without a gap. */
void recorder_cut(struct recorder *recorder);
void recorder_stop(struct recorder *recorder);
/*
 * The oldest profile that has ended, once its walks and names are done; else NULL. Unless it may
 * @wait for those, call it again after each recorder_work(). The caller owns the profile.
 */
struct profile *recorder_take(struct recorder *recorder, bool wait);

/* After the last recorder_take(), to have their memory for writing the profile. */
void recorder_let_workers_go(struct recorder *recorder);

/* Brings the figures up to date. */
const struct run_stats *recorder_stats(struct recorder *recorder);
