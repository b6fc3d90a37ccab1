/* Looks ahead from one instruction, along all its paths, for where the code returns or jumps off.
 */
#pragma once

#include "decode/frame.h"

struct code_window {
	u64 start;
	struct cursor bytes;
};

/* A path, at a return or at a computed jump. */
struct exit {
	u64 address;
	enum flow flow;
	struct frame frame;
	bool has_chosen;     /* at a branch, or from a table */
	bool has_given_away; /* an address in its frame, by storing that elsewhere */
};

typedef bool exit_test(const struct exit *exit);

/* Moves @exit, which has an address and a frame, to the first that passes. False if none is near.
 */
bool find_exit(struct code_window window, exit_test *passes, struct exit *exit);
