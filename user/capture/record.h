/* A record from a buffer, checked and taken apart. Its pointers last while it is being handled. */
#pragma once

#include "base/compiler.h"
#include "records.h"

struct raw_sample {
	const struct sample_record *header;
	const u64 *kernel_frames;
	const struct raw_frame *user_frames;
	const struct script_frame *script_frames;
	const struct code_range *ranges;
	const struct handover *handover; /* or NULL */
};

struct name_piece {
	const struct name_piece_record *header;
	const u8 *bytes;
};

/* Executable memory, in a process or in the kernel. */
struct mapped_code {
	u64 start, size, offset;
	u64 inode;
	bool shared;	  /* or of huge pages, whose file is only their memory */
	bool is_unloaded; /* only the kernel's own code is reported as it goes */
	const char *name;
};

struct record {
	enum record_type type;
	u32 cpu;
	u64 time_ns;
	u32 pid, tid;		      /* 0 for tasks outside our namespace */
	u32 own_pid, parents_own_pid; /* RECORD_FORK: as they know themselves; 0 if not known */
	union {
		struct raw_sample sample;
		const struct count_record *count;
		struct {
			const struct stack_piece_record *header;
			const u8 *bytes;
		} piece;
		struct name_piece name;
		u32 parent;
		const struct change_record *change;
		const struct missed_page_record *page;
		const struct copy_question_record *question;
		struct mapped_code code;
		u64 lost_records;
	};
};

/* What the events of the BPF engine ask for: the parser depends on it. */
#define BPF_SAMPLE_LAYOUT (PERF_SAMPLE_TIME | PERF_SAMPLE_RAW)
/* Add this to an 8-aligned address, and the BPF record in a perf sample copied there is aligned. */
#define RECORD_ALIGNMENT_SHIFT 4

/* False for a record that is damaged or that says nothing to us. Sets all but the CPU and time. */
bool record_parse(struct record *record, const void *bytes, size_t size);
