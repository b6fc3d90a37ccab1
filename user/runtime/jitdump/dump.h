/*
 * jit-PID.dump, in which a JIT tells what code it has put where, and when. Only an index is kept in
 * memory: names and lines are read from the file when they are asked for.
 */
#pragma once

#include "base/table.h"
#include "runtime/jitdump/clock.h"
#include "runtime/jitdump/records.h"
#include "runtime/perf_map/place.h"

/* The code that has a range of addresses from some time on. */
struct tenant {
	u64 start;
	u64 time_ns;	/* or UNDATED */
	u64 record;	/* the offset of that which loaded it; 0 if code has moved away */
	u64 name_hash;	/* 0 if its name is not known */
	u32 size;	/* of the code */
	u32 lines_back; /* how far its debug information lies before @record; or 0 */
};

#define MAX_GENERATIONS 8

/* The reader is the process whose code is wanted. It and its forebears may have added records. */
struct heir {
	u32 pid;	       /* as it knows itself */
	struct period parting; /* when the reader ceased to share its code; or zeroes */
};

struct jitdump {
	char *path;
	int pinned_fd, fd;	 /* the second is for reading: of a remote file, a copy */
	struct map_place writer; /* without descriptors */
	struct heir heirs[MAX_GENERATIONS]; /* the reader first */
	u32 heir_count;
	struct period inherited; /* when the reader ceased to share the writer's code; or zeroes */
	struct dump_clock clock;
	const char *refusal; /* why it is not used, or NULL */
	bool warned;

	struct dump_header header;
	struct file_identity copied; /* what a remote file was when @fd was made */
	u64 offset;		     /* of the next record; 0 before the header is read */
	struct {
		u64 address, offset;
	} lines;		    /* the last debug information */
	VEC(struct tenant) tenants; /* in the order written */
	size_t whole_tenants;	    /* the others are of a record that is still being written */
	struct table loads;	    /* by code index; filled when the first move is met */
	bool has_moves;
	u64 horizon_ns; /* what was written from then on has found no room; 0 if all has */
};

/* Takes @pinned_fd. Set the members up to @clock afterwards, as far as they apply. */
struct jitdump *jitdump_create(const char *path, int pinned_fd);
void jitdump_destroy(struct jitdump *dump);

/* Reads what has been written since the last call, keeping its memory within @room. */
void jitdump_update(struct jitdump *dump, size_t room);
size_t jitdump_memory(const struct jitdump *dump);

/* Parses at most @limit bytes of the record at @offset, which go into @bytes. */
bool jitdump_read_record(const struct jitdump *dump, u64 offset, size_t limit, byte_vec *bytes,
			 struct dump_record *record);
/* As in struct tenant. */
u64 hash_of_name(struct cursor name);

/* A longer name counts as none. */
#define LONGEST_LOAD (64 * KIB)
