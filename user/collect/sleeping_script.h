/*
 * Reads the script frames of a thread that the kernel could not: one that slept before the run, or
 * before its runtime had been described. They are good only if it has slept on since.
 */
#pragma once

#include "process/memory_pages.h"
#include "records.h"
#include "runtime/script_replay.h"
#include "runtime/v8/sources.h"

struct script_reader {
	struct memory_pages memory; /* for the inspector's thread, while there are readings */
	u32 readings;
	struct script_sources sources; /* of all scripts, whoever has found their frames */
};

struct script_reading {
	struct script_reader *reader;
	struct script_source source; /* without its read() */
	struct two_stacks *stacks;   /* gets the frames, if it is good */
	struct thread_id thread;
	u64 switches; /* as in struct handover */
	u64 taken_ns; /* in Unix time */
	void (*done)(struct script_reading *reading);
	bool is_good;
	byte_vec pieces; /* see replay_script(); for done() to free */
	/* Private: */
	struct job job;
};

void script_reader_init(struct script_reader *reader, struct inspector *inspector);
void script_reader_deinit(struct script_reader *reader);
void script_reading_submit(struct script_reading *reading);
