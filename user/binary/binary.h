/*
 * A binary is an ELF file, pinned by a descriptor. There is one for each file, however many
 * processes map it and by whatever path. code.h has its lifetime.
 */
#pragma once

#include "binary/code.h"
#include "files/identity.h"
#include "files/opener.h"
#include "script/description.h"

enum binary_kind {
	BINARY_ELF,
	BINARY_MISSING, /* a file that could not be opened: only its path is known */
};

struct binary {
	struct code code;
	enum binary_kind kind;
	struct file_identity identity;
	char *path;  /* as the process that first led to it sees it */
	int fd;	     /* O_PATH */
	int root_fd; /* that process's root, or -1 if it is ours */
	struct stalls *stalls;
	_Atomic u64 digest;		    /* see files/digest.h; once a job has taken it */
	atomic_bool parsed;		    /* a worker has had to read it */
	atomic_bool starved;		    /* and had too little memory for that */
	struct runtime_description runtime; /* zeroes unless it is known to be an interpreter */
	bool was_refused;		    /* that or a JVM of it, with a warning */
	atomic_bool has_debug_fault;
	char debug_fault[512];
};

struct binaries {
	struct table by_identity;
	struct code_pool *pool;
};

void binaries_init(struct binaries *binaries, struct code_pool *pool);
void binaries_deinit(struct binaries *binaries);

/* A description that holds no descriptor. Any thread may make it. */
struct binary missing_binary(const char *path, u64 inode);

/* Whether the file surely has the contents with which it was pinned. Any thread may ask. */
bool binary_is_intact(const struct binary *binary);

/*
 * Why debug information of the binary could not be read, as "cause; cure"; or NULL. One thread
 * notes it, the first stands, and any thread may ask.
 */
const char *binary_debug_fault(const struct binary *binary);
void binary_note_debug_fault(struct binary *binary, const char *fault);

/* The binaries that these return stay valid until they are retired. */

/*
 * Takes the descriptors and the path in @description, and returns the binary of that identity. If
 * there is no room to pin a new one, it goes without its descriptors.
 */
struct binary *binaries_adopt(struct binaries *binaries, struct binary description);
struct binary *binaries_missing(struct binaries *binaries, const char *path, u64 inode);
/* A copy of our own vDSO, which is the one that every 64-bit process has. */
struct binary *binaries_vdso(struct binaries *binaries);

static inline u32 binaries_count(const struct binaries *binaries)
{
	return binaries->by_identity.len;
}

struct binary *binaries_at(const struct binaries *binaries, u32 index);
void binaries_retire(struct binaries *binaries, struct binary *binary);

/* NULL if @code is generated, or NULL itself. */
static inline struct binary *binary_of(struct code *code)
{
	return code && !code->is_generated ? container_of(code, struct binary, code) : NULL;
}

static inline bool is_missing(struct code *code)
{
	return binary_of(code) && binary_of(code)->kind == BINARY_MISSING;
}

static inline bool is_at_hand(struct code *code)
{
	return code && !code->retired && !is_missing(code);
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
