/* Finds the program or library that a user means by a path, or by a name like "bash" or "libc". */
#pragma once

#include "binary/binary.h"
#include "process/inspector.h"

/*
 * The mappings and the root of process @pid come first, unless that is 0. @command is the program
 * that we are about to run, or NULL. This waits, so it is for before the start.
 */
struct error *find_file(struct binaries *binaries, struct inspector *inspector, u32 pid,
			const char *command, const char *name, struct binary **binary);
