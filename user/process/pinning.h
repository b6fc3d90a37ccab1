/*
 * Gets hold of the very file that a process has mapped, and of its root.
 *
 * Reaching one waits for the inspector and for openers, so it is for the inspector's jobs. It gives
 * a description, which the main thread passes to binaries_adopt().
 */
#pragma once

#include "process/address_space.h"
#include "process/inspector.h"
#include "records.h"

/* A thread whose code is wanted. */
struct code_owner {
	struct inspector *inspector;
	struct thread_id thread;
	u32 ancestors[8]; /* nearest first, and 0 where unknown: they may outlive it */
};

/* A file as a sample met it. */
struct wanted_file {
	struct mapping mapping;	       /* with @seen, its file is a guess, and may be NULL */
	const struct code_range *seen; /* what the kernel said of it; or NULL */
	u64 sampled_ns;		       /* in Unix time */
	int held_fd;		       /* its inode, as pinned before it changed; or -1 */
};

/* The links in /proc that lead to a mapped file for only as long as its process lives. */
struct file_links {
	const struct code_owner *owner;
	const struct mapping *mapping;
	int file_fd, root_fd; /* or -1 */
};

struct root {
	int fd;		 /* O_PATH; or -1 */
	u32 holder;	 /* the pid whose it is */
	bool is_stalled; /* someone nearer did not answer */
};

/* The root of the thread, or failing that, of its nearest ancestor that lives. */
struct root pin_root(const struct code_owner *owner);

#define LINKS_AT_ONCE (INSPECTOR_BATCH / 2)

/* Opens them for up to LINKS_AT_ONCE files, in one exchange with the inspector. */
void open_file_links(struct file_links *const *links, size_t count);
/* Takes the descriptors in @links. A file that is out of reach is described as a BINARY_MISSING. */
struct binary reach_file(struct stalls *stalls, const struct file_links *links,
			 const struct wanted_file *wanted);

/* These do both steps at once, for when no buffer needs reading. */
struct binary *pin_mapping(struct binaries *binaries, const struct code_owner *owner,
			   const struct mapping *mapping);
/* The regular file at @path, in the owner's root or else in ours; or NULL. Its pid may be 0. */
struct binary *pin_path(struct binaries *binaries, const struct code_owner *owner,
			const char *path);

/* Overlay mounts may put the layer in the upper bits of an inode's number. */
static inline bool same_inode(u64 a, u64 b)
{
	return (u32)a == (u32)b;
}

/* Whether @identity is that of the file as the kernel saw it. */
static inline bool same_version(const struct file_identity *identity, const struct code_range *seen)
{
	return identity->size == seen->size && identity->modified_ns == seen->modified_ns &&
	       identity->changed_ns == seen->changed_ns;
}

/* The file that @mapping has where the kernel saw one, if their offsets agree; else NULL. */
static inline struct mapped_file *file_at(const struct mapping *mapping,
					  const struct code_range *seen)
{
	return mapping && seen->start - mapping->start + mapping->offset == seen->offset
		       ? mapping->file
		       : NULL;
}
