/* --frames: which of its user frames a stack shows, if some of them are a script's. */
#pragma once

#include "model/profile.h"

enum frame_choice {
	FRAMES_MIXED,
	FRAMES_SCRIPT,
	FRAMES_ALL,
	FRAMES_NATIVE,
	FRAME_CHOICES,
};

static inline const char *frame_choice_name(enum frame_choice choice)
{
	return (const char *[]){ "mixed", "script", "all", "native" }[choice];
}

enum frame_role {
	ROLE_NATIVE,
	ROLE_SCRIPT,
	ROLE_STUB,	/* among the script frames, and none itself */
	ROLE_GAP,	/* stands for script frames that were lost */
	ROLE_RUNTIME,	/* a function of the interpreter, which works for a script */
	ROLE_PLUMBING,	/* its loop, and what has no name in it */
	ROLE_GENERATED, /* and named by its process, which may have named a script frame so */
	ROLE_NAMELESS_GENERATED,
};

enum frame_role role_of_location(const struct profile *profile, u32 location);

/* If not, every choice shows the same. */
bool has_script_frames(const struct profile *profile);

struct chosen_stack {
	u32_vec locations; /* leaf first */
	bool has_script;   /* among those */
	bool has_gap;
	bool is_only_script; /* so the kernel's frames go too, and how the native walk ended */
};

/* Replaces what @chosen has. */
void choose_frames(const struct profile *profile, u32 stack, enum frame_choice choice,
		   struct chosen_stack *chosen);
