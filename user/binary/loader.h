/* Gets the flat tables of binaries. It may block, so each job thread has a loader of its own. */
#pragma once

#include "binary/binary.h"
#include "binary/worker.h"

/* Shared by all loaders. */
struct loader_totals {
	atomic_ullong files_parsed, cache_hits;
};

struct loader {
	struct worker worker;
	struct loader_totals *totals;
};

/* Sends @request about @binary, whose serial it fills in, and counts the parsing. */
struct error *loader_parse(struct loader *loader, struct binary *binary, struct request *request,
			   byte_vec *flat);

/* For a request that needs nothing but the binary's own file. */
struct error *loader_get(struct loader *loader, struct binary *binary, enum request_type type,
			 const u64 *argument, byte_vec *flat);
