/* How the frames of each language read. */
#pragma once

#include "model/language.h"
#include "model/profile.h"
#include "runtime/script_functions.h"
#include "runtime/v8/sources.h"

struct script_call {
	struct profile *profile;
	const struct script_function *function;
	u32 position;
	const struct script_sources *sources; /* or NULL */
};

struct frame frame_of_call(enum language language, const struct script_call *call);
/* Anything but an enum script_mark reads as an unknown frame. */
struct frame frame_of_mark(struct profile *profile, enum language language, u64 mark);

/* Each folder of user/languages/ has one, and most end in frame_in_file(). */
#define DECLARE_FRAME(language, name) struct frame name##_frame(const struct script_call *call);
FOR_EACH_LANGUAGE(DECLARE_FRAME)

struct frame frame_in_file(struct profile *profile, const char *function, const char *file,
			   u32 line);
/* "Cart::total", with @otherwise in the place of an empty name. The caller frees it. */
char *name_in_class(const struct script_function *function, const char *otherwise);
