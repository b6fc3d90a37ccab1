/* The memory of a CPython of 3.8 to 3.12, made up: one interpreter, and what is added to it. */
#pragma once

#include "runtime/script_replay.h"

#define MADE_BASE 0x10000

struct made_python {
	struct script_source source; /* for the thread whose id is MADE_THREAD */
	byte_vec memory;	     /* from MADE_BASE */
	u64 interpreter, text_type, bytes_type;
};

#define MADE_THREAD 0x7000

void made_python_init(struct made_python *python, u8 minor);
void made_python_deinit(struct made_python *python);

/* Reads @memory, whoever has filled it. */
bool made_python_read(struct script_source *source, void *to, size_t size, u64 address);
void made_python_put(struct made_python *python, u64 address, u64 word);

/* Each returns the new object's address. A frame without @code is that of a call of the loop. */
u64 made_code(struct made_python *python, const char *name, const char *file, size_t lines_size);
u64 made_frame(struct made_python *python, u64 code, u64 previous);
/* It comes first in the list. */
u64 made_thread(struct made_python *python, u64 id, u64 frame);
