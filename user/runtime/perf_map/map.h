/* /tmp/perf-PID.map, in which a JIT lists its code: "START SIZE NAME", in hex, one to a line. */
#pragma once

#include "base/cursor.h"
#include "runtime/perf_map/place.h"
#include "runtime/questions.h"

struct perf_map_entry {
	u64 start, end;
	size_t name; /* an offset in the text */
};

/* Start with { .fd = -1 }. */
struct perf_map {
	int fd;			       /* stays open, for a JIT may delete its map as it exits */
	struct file_identity identity; /* when it was last read, or refused */
	const char *refusal;	       /* why it is not trusted, or NULL */
	bool warned;
	bool must_agree; /* which of its entries are in force is not known */
	u64 limit;	 /* of what is read; 0 for all */
	u64 offset;	 /* how far it has been read */
	u64 tail_hash;	 /* of the bytes before that, to tell a rewrite from growth */
	u64 overflow;  /* how many bytes follow that found no room, and are read for each naming */
	u64 copy_size; /* of a remote file, which @fd holds in memory */
	VEC(struct perf_map_entry) entries; /* in the order written */
	VEC(char) text;
};

void perf_map_deinit(struct perf_map *map);

/* Reads what the JIT has written since the last call, keeping its memory within @room. */
void perf_map_update(struct perf_map *map, const struct map_place *place, size_t room);
/* Takes the whole lines in @text, and returns how many bytes they had. */
size_t perf_map_parse(struct perf_map *map, struct cursor text);

/* Where entries overlap, the later one wins, unless they must agree. */
void perf_map_answer(const struct perf_map *map, const struct inquiry *inquiry);
/* Of the last bytes before @offset in a file. */
u64 perf_map_hash_tail(int fd, u64 offset);
size_t perf_map_memory(const struct perf_map *map);
