/* Loads the BPF programs, sized and specialised for one run. */
#pragma once

#include "base/error.h"
#include "capture/bpf/kernel_types.h"
#include "capture/sizing.h"
#include "control.h"
#include "profile.skel.h"
#include "script/description.h"

struct programs {
	struct kernel_types types;
	struct profile_bpf *bpf;
	struct workspace_status *statuses; /* shared with the kernel */
	u32 workspaces;
	bool times_waits;
	bool were_refused;    /* by the kernel, and not for want of memory */
	language_set walkers; /* that were loaded at the start */
};

/* Loads, but attaches nothing. _deinit is safe on zeroes and after a failure. */
struct error *programs_init(struct programs *programs, const struct capture_settings *wanted,
			    const struct sizing *sizing, language_set expected);
/* For a language that is not among the @walkers. Any thread may call this, once for each. */
struct error *programs_add_late_walkers(const struct programs *programs, enum language language);
void programs_deinit(struct programs *programs);

struct error *programs_attach_tracepoints(struct programs *programs);

/* The most instructions that the verifier went through for one program. */
u32 programs_verifier_steps(const struct programs *programs);

/* What the kernel has allocated for our maps. */
u64 programs_map_memory(const struct programs *programs);
