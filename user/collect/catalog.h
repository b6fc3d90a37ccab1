/*
 * All code that samples have reached, and which of it each of the kernel's code ids stands for. It
 * tells the kernel of those ids. discovery.h adds to it, and eviction.h takes away.
 */
#pragma once

#include "collect/services.h"
#include "runtime/instances.h"

struct code_id {
	u64 id;
	struct code *code; /* NULL until the first job to pin it has ended */
	u64 used_ns;
	u64 asked_ns;	  /* the time of the sample that set off the last such job */
	u64 jvm_retry_ns; /* a later sample has its JVM described anew; 0 if there is no need */
	u64 outdated_ns;  /* a later sample has its runtime described anew; 0 if there is no need */
	u32 misses;	  /* samples that found it missing */
	bool is_asked;
	bool published, has_published_runtime;
};

struct table_slot {
	const struct binary *binary;
	size_t size; /* that its table takes in the kernel, or would if there were room */
	u32 slot;    /* or NO_TABLE */
};

struct catalog {
	struct code_pool pool;
	struct binaries binaries;
	struct instances instances;
	struct table ids;   /* of struct code_id */
	struct table slots; /* of struct table_slot */
	struct services services;
	const struct memory_budget *memory;
	bool use_tables, warned_of_no_room;
	u32 max_pinned;	      /* that the descriptors surely suffice for */
	atomic_uint arriving; /* what a job has pinned, and is not listed yet */
	u32 leaving;	      /* at most so many are */
	u64 reviewed_ns;
};

void catalog_init(struct catalog *catalog, struct services services,
		  const struct memory_budget *memory, bool use_tables);
/* After the services have ended. Safe on zeroes. */
void catalog_deinit(struct catalog *catalog);

/* A job has been set off to pin the code of @id, for a sample of that Unix time. */
void catalog_note_asking(struct catalog *catalog, u64 id, u64 sampled_ns);
/* On the inspector's thread: whether there is room for one more pin. The next follows anyway. */
bool catalog_arrive(struct catalog *catalog);
/* Once what arrived is listed. */
void catalog_depart(struct catalog *catalog, bool was_refused);

/* Lets @id stand for @code. */
void catalog_set_id(struct catalog *catalog, u64 id, struct code *code);
/* For a sample that has reached @id: its code, or NULL. The kernel is told, if it may be. */
struct code *catalog_use_id(struct catalog *catalog, u64 id);
/* The kernel then hands us each walk that reaches it. */
void catalog_forget_id(struct catalog *catalog, u64 id);
/* The process with that @image has mapped a jitdump at that Unix time. */
void catalog_outdate(struct catalog *catalog, u64 image, u64 time_ns);
/* Its ids must have been forgotten. */
void catalog_retire(struct catalog *catalog, struct code *code);

/* The binaries, and then the instances. Retiring one moves only those after it. */
u32 catalog_size(const struct catalog *catalog);
struct code *catalog_at(const struct catalog *catalog, u32 index);
