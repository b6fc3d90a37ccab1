/*
 * --container, --unit and --pod: tells the capture which cgroups are theirs. A service that
 * restarts gets a new one, so the hierarchy is searched again whenever it has grown.
 */
#pragma once

#include "capture/capture.h"
#include "model/selection.h"
#include "process/cgroups.h"
#include "record/pods.h"

struct owned_cgroups {
	struct selection owners;
	struct capture *capture;
	const struct cgroups *cgroups;
	struct pods *pods;
	struct table chosen; /* ids */
	u32 searches_due;
	u64 next_search_ns, pods_listed_ns;
};

/* Set the three pointers first. Fails if they have no cgroup yet, unless it @may_wait for one. Does
 * nothing without those options. */
struct error *owned_cgroups_init(struct owned_cgroups *owned, const struct target_settings *target,
				 bool may_wait);
void owned_cgroups_deinit(struct owned_cgroups *owned);

/* Of any record. */
void owned_cgroups_note(struct owned_cgroups *owned, const struct record *record);
/* Call it whenever records have been read. */
void owned_cgroups_update(struct owned_cgroups *owned);
