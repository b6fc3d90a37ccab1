/*
 * A binary is one source of code: an ELF file, pinned by a descriptor, or the generated code of a
 * process. There is one for each file, however many processes map it and by whatever path.
 *
 * Binaries belong to the main thread. A job may read one while it holds it busy.
 */
#pragma once

#include <stdatomic.h>
#include <sys/stat.h>

#include "files/opener.h"

enum binary_kind {
	BINARY_ELF,
	BINARY_MISSING, /* a file that could not be opened: only its path is known */
	BINARY_JIT,
};

/* No more files than this are ever pinned, those on their way to binaries_adopt() included. */
#define MAX_PINNED 1024

/* Anyone can choose a file's size and modification time, but not its time of change. */
struct file_identity {
	u64 device, inode, size, modified_ns, changed_ns;
};

struct binary {
	enum binary_kind kind;
	struct file_identity identity;
	u32 serial;  /* never reused */
	char *path;  /* as the process that first led to it sees it */
	int fd;	     /* O_PATH. For a JIT, the folder in which it writes its map. */
	int root_fd; /* that process's root, or -1 if it is ours */
	struct stalls *stalls;
	struct {
		u32 pid;
		u32 own_pid; /* as the process sees it */
		u32 uid;
		u64 started_ns;		       /* in Unix time; 0 if unknown */
		const struct runtime *runtime; /* NULL if unknown */
	} jit;

	u32 references;
	u32 busy;     /* a binary is not retired while this is above 0 */
	bool leaving; /* the kernel has forgotten it, and it is to be retired */
	bool retired; /* closed and unlisted; a reference keeps only the path */
	u64 used_ns;
	_Atomic u64 digest;  /* see digest.h; once a job has taken it */
	atomic_bool parsed;  /* a worker has had to read it */
	atomic_bool starved; /* and had too little memory for that */
};

struct binaries {
	struct table by_identity;
	u32 last_serial;
	struct stalls stalls;
	int highest_fd;	    /* that a binary may keep */
	atomic_uint pinned; /* those that hold descriptors */
	bool ran_short;	    /* of room for them, at some time */
};

void binaries_init(struct binaries *binaries);
void binaries_deinit(struct binaries *binaries);

struct file_identity file_identity_of(const struct stat *status);

/* Descriptions of what holds no descriptor. Any thread may make them. */
struct binary missing_binary(const char *path, u64 inode);
struct binary unreached_jit(u64 image, u32 pid);

/* Whether the file surely has the contents with which it was pinned. Any thread may ask. */
bool binary_is_intact(const struct binary *binary);

/* The binaries that these return stay valid until they are retired. */
struct binary *binaries_find(const struct binaries *binaries, const struct file_identity *identity);
/*
 * Takes the descriptors and the path in @description, and returns the binary of that identity. If
 * there is no room to pin a new one, it goes without its descriptors.
 */
struct binary *binaries_adopt(struct binaries *binaries, struct binary description);
/* Warns, once, that a file goes unpinned. */
void binaries_note_limit(struct binaries *binaries);
struct binary *binaries_missing(struct binaries *binaries, const char *path, u64 inode);
/* A copy of our own vDSO, which is the one that every 64-bit process has. */
struct binary *binaries_vdso(struct binaries *binaries);

static inline u32 binaries_count(const struct binaries *binaries)
{
	return binaries->by_identity.len;
}

struct binary *binaries_at(const struct binaries *binaries, u32 index);
void binaries_retire(struct binaries *binaries, struct binary *binary);

struct binary *binary_get(struct binary *binary);
void binary_put(struct binary *binary);

static inline bool binary_is_pinned(const struct binary *binary)
{
	return binary->fd >= 0 || binary->root_fd >= 0;
}

/* The way to the binary's own file, for a job. */
static inline struct route binary_route(const struct binary *binary)
{
	return (struct route){ binary->stalls, JOB_PATIENCE_MS, binary->fd, binary->path };
}

/* The way to a file that goes with the binary, for a job. */
static inline struct route route_beside(const struct binary *binary, int fd, const char *path)
{
	return (struct route){ binary->stalls, JOB_PATIENCE_MS, fd, path };
}
