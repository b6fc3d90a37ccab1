/* A recording is a file of snapshots of one thread. Each is these flat arrays, in this order. */
#pragma once

#include "registers.h"
#include "tables/flat.h"

struct snapshot_head {
	struct registers regs;
	u64 main_stack;	   /* the sp with which the process started */
	u64 stack_address; /* of the first byte of the stack */
	u64 leaf_code;
};

struct snapshot {
	FLAT_ARRAY(struct snapshot_head) head; /* one */
	FLAT_ARRAY(char) maps; /* the text of /proc/PID/maps; empty if that has not changed */
	FLAT_ARRAY(u8) stack;
	FLAT_ARRAY(u64) callers; /* the true return addresses, outermost first */
};
