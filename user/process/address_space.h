/* A set of executable mappings. Its holders share it until one of them maps something. */
#pragma once

#include "base/vec.h"
#include "binary/binary.h"

/* A file as it was mapped. Every copy and remnant of that mapping shares it. */
struct mapped_file {
	u32 references;
	u64 inode;
	u64 mapped_by_ns; /* a Unix time at which it was already mapped */
	bool is_copy;	  /* anonymous memory has taken its place: see moved_text.h */
	/* For the main thread alone, once a sample has reached it: */
	struct code *binary; /* a reference */
	u64 code_id;	     /* the id under which the kernel last told of it */
	u64 asked_ns;	     /* the time of the last sample that had it sought; 0 if none has */
	u64 paid_off_ns;     /* when the versions pinned so far will have been made up for */
	bool is_asked;	     /* such a job is under way */
	char path[];
};

struct mapping {
	u64 start, end;
	u64 offset;
	struct mapped_file *file; /* NULL for generated code */
	u64 serial;		  /* which change of its address space made it */
	bool is_shared;
};

struct address_space {
	u32 references;
	VEC(struct mapping) mappings; /* sorted, and without overlaps */
	u64 changes;
};

/* Executable memory, as an mmap record or /proc describes it. */
struct mapping_report {
	u64 start, end, offset, inode;
	bool shared;
	const char *path;
	u64 seen_ns; /* in Unix time */
	bool is_copy;
};

/* The pid in the name of a file that is called as a jitdump is; else 0. */
u32 jitdump_pid(const char *path);
/* Draws the line between files and generated code where bpf/native/mappings.h does. */
bool is_of_file(const struct mapping_report *report);

/* NULL for generated code. */
struct mapped_file *mapped_file_create(const struct mapping_report *report);
struct mapped_file *mapped_file_get(struct mapped_file *file);
void mapped_file_put(struct mapped_file *file);

struct address_space *address_space_create(void);
struct address_space *address_space_share(struct address_space *space);
void address_space_put(struct address_space *space);

/* Replaces whatever lay there. *space changes if it was shared. */
void address_space_map(struct address_space **space, const struct mapping_report *report);
/* The same with each mapping of a file in @from. */
void address_space_map_files(struct address_space **space, const struct address_space *from);
/* Valid until the next change. */
const struct mapping *address_space_find(const struct address_space *space, u64 address);
/* Whether anything has been mapped within @range since @space had seen so many @changes. */
bool address_space_has_changed(const struct address_space *space, const struct mapping *range,
			       u64 changes);
u64 address_space_generated_bytes(const struct address_space *space);
/* Narrows @mapping to the stretch around @address in which @space has nothing. */
void address_space_clip(const struct address_space *space, u64 address, struct mapping *mapping);
