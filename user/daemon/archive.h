/* The folder that the daemon writes: one pprof file for each interval, and only so many. */
#pragma once

#include "daemon/outbox.h"
#include "model/profile.h"

struct archive_settings {
	const char *folder;
	u64 keep_ns, max_size; /* 0 for no limit */
};

struct archive;

/* Creates the folder if need be, and proves that it can be written. @settings must outlive it. */
struct error *archive_create(struct archive **result, const struct archive_settings *settings);
/* Writes what waits, and fails if that does not work. Safe on NULL. */
struct error *archive_close(struct archive *archive);

/* Encodes the profile on the calling thread, but never waits for the disk. */
void archive_add(struct archive *archive, const struct profile *profile);
struct outbox_totals archive_totals(struct archive *archive);
