/*
 * Finds the code that a sample has reached. Pinning what is new may wait for the
 * target, so a job on the inspector's queue does that, and the sample waits for its turn behind it.
 */
#pragma once

#include "collect/catalog.h"
#include "process/layout.h"
#include "process/pinning.h"

/* What was missing is sought again for a sample that is taken so much later. */
#define DISCOVERY_RETRY_NS NS_PER_S

/* Where and when a sample was taken. */
struct sample_site {
	const struct task_identity *task;
	struct code_owner owner;
	struct layout layout;
	u64 taken_ns; /* in Unix time */
};

/* Whether asking for the code with that id could add nothing. */
bool is_discovered(const struct catalog *catalog, u64 id);

/* The queues on which jobs are under way. */
enum awaited {
	AWAITS_NOTHING = false,
	AWAITS_INSPECTOR = true,
	AWAITS_DESCRIPTION = 1 << 1, /* the unwinder's */
};

/* These tell if a job is under way. Afterwards, see catalog_use_id(). */
bool discover_range(struct catalog *catalog, const struct sample_site *site,
		    const struct code_range *range);
enum awaited discover_runtime(struct catalog *catalog, const struct sample_site *site);

/* The same for a file that the kernel's walk has not come to. Afterwards, see code_of_file(). */
bool discover_file(struct catalog *catalog, const struct sample_site *site,
		   const struct mapping *mapping);
/* NULL if it has not been looked for. */
struct code *code_of_file(struct catalog *catalog, const struct mapped_file *file);
