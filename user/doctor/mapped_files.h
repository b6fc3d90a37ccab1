/* The table of a process's files, and what to do about those that lack something. */
#pragma once

#include "doctor/findings.h"
#include "process/pinning.h"
#include "symbol/debug_files.h"

/* Returns whether one is an interpreter whose frames are read. */
bool examine_mapped_files(struct findings *findings, const struct code_owner *owner,
			  const struct address_space *space, struct binaries *binaries,
			  struct fetcher *fetcher, const struct debug_search *search);
