/*
 * An output file that appears whole or not at all. It has no name until it is committed, so a
 * failure or a kill leaves nothing behind, and leaves alone the file that it would replace.
 *
 * What cannot be replaced is written in place: "-" (stdout), /dev/stdout and /dev/fd/N, devices
 * and FIFOs.
 *
 * Its path is followed with the care of write_path.h. Under sudo a new file is the invoking user's.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct atomic_file {
	FILE *stream; /* it keeps its first error for the commit, so writers need not check */
	struct destination *destination;
};

/* A failure leaves all zeroes. */
struct error *atomic_file_open(struct atomic_file *file, const char *path);
/* The same, but it or the commit fails if anything has that name. */
struct error *atomic_file_open_new(struct atomic_file *file, const char *path);
/* Closes the stream. A pipe whose reader has left is not an error. */
struct error *atomic_file_commit(struct atomic_file *file);
/* Discards what was not committed. Safe on all zeroes. */
void atomic_file_deinit(struct atomic_file *file);

/* For isatty() and the like: the stream has no fileno(). */
int atomic_file_fd(const struct atomic_file *file);

/*
 * Opens a file with the same care, but puts it in place at once, to be read as it grows. A FIFO
 * gives an O_PATH descriptor, because opening it would wait for a reader.
 */
struct error *growing_file_open(int *fd, const char *path);
