/* Gets hold of the very file that a process has mapped, and of the place where its JIT writes. */
#pragma once

#include "process/processes.h"

/* A thread whose code is wanted. It may have exited. */
struct code_owner {
	const struct processes *processes;
	u32 pid, tid;
};

/* Never NULL: a file that is out of reach gives a BINARY_MISSING. */
struct binary *pin_mapping(struct binaries *binaries, const struct code_owner *owner,
			   const struct mapping *mapping);
/* The regular file at @path, in the owner's root or else in ours; or NULL. Its pid may be 0. */
struct binary *pin_path(struct binaries *binaries, const struct code_owner *owner,
			const char *path);
/* The generated code of one image (see struct task_identity). */
struct binary *pin_jit(struct binaries *binaries, const struct code_owner *owner, u64 image);

/* Overlay mounts may put the layer in the upper bits of an inode's number. */
static inline bool same_inode(u64 a, u64 b)
{
	return (u32)a == (u32)b;
}
