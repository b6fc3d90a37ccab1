/*
 * The kernel gives the memory of an unloaded BPF program to the next one. A count has no time, so
 * within an epoch nothing tells in which of the two it was taken, and it gets the name of neither.
 */
#pragma once

#include "model/profile.h"

struct reused_text {
	struct table chunks;
};

void reused_text_init(struct reused_text *text);
void reused_text_deinit(struct reused_text *text);

/* The program @name has lain here at some time in the epoch. */
void reused_text_note(struct reused_text *text, u64 start, u64 size, const char *name);
/* Takes their names from the locations of @module that have lain in more than one program. */
void reused_text_unname(const struct reused_text *text, struct profile *profile, u32 module);
