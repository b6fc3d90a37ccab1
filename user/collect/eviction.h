/*
 * Lets go of the code that is idle, or that is the least recently used when a budget is short.
 *
 * The kernel may hold counts that lie in it, so it takes two steps. Between them the kernel must
 * forget its ids, and what it has counted so far must be named.
 */
#pragma once

#include "collect/catalog.h"

/* Whether the first step cannot wait for its usual time, because pins are running out. */
bool eviction_is_urgent(const struct catalog *catalog, u64 now);
/* Takes code from the kernel. Returns whether it must forget its ids. */
bool eviction_begin(struct catalog *catalog, u64 now);
/* Retires what is no longer held, and that no sample has come back to. */
void eviction_finish(struct catalog *catalog);
