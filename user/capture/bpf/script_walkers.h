/* Each language has a program for ticks, one for waits and one for wakers. A run loads few. */
#pragma once

#include "base/error.h"
#include "control.h"
#include "profile.skel.h"
#include "script/description.h"

/* Has @bpf, which may be @run itself, load those of the @languages that @run's programs call. */
void choose_script_walkers(const struct profile_bpf *run, struct profile_bpf *bpf,
			   language_set languages);
/* Lets @run's programs call those that have been loaded with @from. */
struct error *install_script_walkers(const struct profile_bpf *run, const struct profile_bpf *from);
