/*
 * Reaches files that may be on a file system that has stopped answering.
 *
 * Any call on such a file can sleep beyond the reach of SIGKILL, even close(). A thread that did
 * so would keep the process from ending, and with it the BPF programs. So we hold only O_PATH
 * descriptors there, and an opener, a child that lives for one request, does the rest. Local files
 * need none.
 *
 * Each function returns a descriptor, or -1 with errno: ETIMEDOUT for a stall.
 */
#pragma once

#include "files/file_access.h"
#include "files/stalls.h"

/* The argv[0] that selects the role. */
#define OPENER_NAME "profile-opener"

struct route {
	struct stalls *stalls;
	u32 patience_ms;
	int fd;		  /* the root to resolve in, or the pinned file */
	const char *path; /* to resolve, or only for the warning */
};

/* resolve_in_root(), by an opener. A stall is blamed on @place. */
int opener_resolve(struct route route, u64 place);
/*
 * Opens a file for a worker. What it gives for a remote file is a socket in whose queue the
 * descriptor stays in flight, since closing that waits for nothing.
 */
int opener_open(struct route route, bool wants_crc, struct file_facts *facts);
/* Opens a file for us to read: for a remote one, a copy of at most @limit bytes. */
int opener_open_or_copy(struct route route, u64 limit);

/* Takes what opener_open() gave, and returns the file itself. */
int receive_if_in_flight(int fd);

int opener_main(void);
