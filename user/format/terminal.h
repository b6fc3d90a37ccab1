/* What an output can show. All zeroes is a file or a pipe: plain ASCII, and lines of any length. */
#pragma once

#include "base/compiler.h"

struct terminal {
	u32 columns;
	bool colour;
	bool unicode;
};

/* Asks @fd and the environment. */
struct terminal terminal_detect(int fd);
