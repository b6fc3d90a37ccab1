/* Profiles written out as text, for the tests of the model and the formats. */
#pragma once

#include "format/format.h"

struct made_sample {
	const char *comm;
	const char *user, *kernel; /* "main|parse", root first; "?" is code without a name */
	u64 value;
	u32 pid, tid;
	enum stack_ending ending;
};

/* 10 s at 100 Hz on 4 CPUs. User code is in /usr/bin/app, and all tasks are in the cgroup /web. */
struct profile *made_profile_create(void);
void made_profile_add(struct profile *profile, struct made_sample made);
#define ADD(profile, ...) made_profile_add(profile, (struct made_sample){ __VA_ARGS__ })

/* What @write prints. The caller frees it. */
char *render(format_writer *write, const struct profile *profile, struct format_options options);
#define RENDER(write, profile, ...) render(write, profile, (struct format_options){ __VA_ARGS__ })
