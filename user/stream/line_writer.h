/*
 * Writes lines through a job queue of its own, so that its user never waits for a reader or a disk.
 * A pipe gets short lines whole or not at all, and a file that fills up is cut back to a whole
 * line.
 */
#pragma once

#include "base/error.h"

struct line_writer;

struct line_writer_status {
	u64 unwritten; /* lines: those that wait, and those that a failure has cost */
	int error;     /* the errno that ended the writing, or 0 */
	bool has_room;
};

/* See growing_file_open() for @path. */
struct error *line_writer_create(struct line_writer **result, const char *path);
/* Does not wait for a write that is stuck. */
void line_writer_destroy(struct line_writer *writer);

/* Takes whole lines, whether or not it has room. */
void line_writer_put(struct line_writer *writer, const char *lines, size_t size);
/* Drops the lines whose writing has not begun, and returns their number. */
u64 line_writer_discard(struct line_writer *writer);

struct line_writer_status line_writer_status(struct line_writer *writer);
/* Becomes readable when what one call put has been written. Asking the status clears it. */
int line_writer_fd(const struct line_writer *writer);
bool line_writer_has_file(const struct line_writer *writer);
