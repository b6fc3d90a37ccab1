/* Whether a process makes code as it runs, and whether that code will have names and callers. */
#pragma once

#include "doctor/findings.h"
#include "process/pinning.h"

void examine_generated_code(struct findings *findings, const struct code_owner *owner,
			    const struct address_space *space, struct stalls *stalls,
			    bool has_scripts);
