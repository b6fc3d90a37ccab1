/*
 * A recording, from the kernel to finished profiles:
 *
 *   capture -> process -> unwind -> symbol -> model
 *
 * Its user runs the loop: wait for recorder_fd() or recorder_timeout_ms(), then recorder_work().
 */
#pragma once

#include "capture/settings.h"
#include "record/stats.h"

struct recorder;

struct recorder_settings {
	const struct target_settings *target;
	const struct sampling_settings *sampling;
	const struct symbol_settings *symbols;
	u32 command; /* the pid of target->command, held before its exec() */
};

/* Gets everything ready, but takes no sample yet. */
struct error *recorder_create(struct recorder **result, struct recorder_settings settings);
void recorder_destroy(struct recorder *recorder);

void recorder_start(struct recorder *recorder);
int recorder_fd(const struct recorder *recorder);
int recorder_timeout_ms(const struct recorder *recorder);
void recorder_work(struct recorder *recorder);

bool recorder_targets_gone(const struct recorder *recorder);
u64 recorder_samples_taken(const struct recorder *recorder);

/* Ends the sampling, and waits for all walks and names. The caller owns the profile. */
struct profile *recorder_finish(struct recorder *recorder);
/* Brings the figures up to date. */
const struct run_stats *recorder_stats(struct recorder *recorder);
