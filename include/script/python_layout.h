/*
 * Where one build of CPython keeps what we read: offsets in bytes, each within the C type that its
 * group names. A member that a version lacks is 0.
 */
#pragma once

#include "shared_types.h"

/* An instruction of bytecode, in bytes. */
#define PYTHON_CODE_UNIT 2

struct python_layout {
	/* _PyRuntimeState, and PyInterpreterState: */
	__u16 interpreters;
	__u16 next_interpreter, threads;
	__u16 gil;	  /* up to 3.11 it lies in the first; later the second points to it */
	__u8 gil_waiters; /* its condition variable, within it */

	__u8 header; /* the size of a PyObject */
	struct {
		__u8 size; /* that covers the rest */
		__u8 next, interpreter, id;
		__u8 frame;	 /* or, in 3.11 and 3.12, the _PyCFrame that has it */
		__u8 base_frame; /* which a thread has from 3.15 while it runs no code */
	} thread;		 /* PyThreadState */
	struct {
		__u8 frame, previous;
	} cframe; /* _PyCFrame */
	struct {
		__u8 size;
		__u8 previous, code;
		__u8 instruction; /* an index up to 3.10, then a pointer */
		__u8 owner, is_entry;
		__u8 copy; /* of the bytecode, where each thread may have its own */
	} frame;	   /* PyFrameObject; from 3.11, _PyInterpreterFrame */
	struct {
		__u8 size; /* from 3.11, its bytecode follows */
		__u8 name, file, lines, first_line;
		__u8 first_traceable, version, copies;
	} code; /* PyCodeObject */
	struct {
		__u8 ascii_size, compact_size; /* of the two headers that characters may follow */
		__u8 kind_bit;		       /* in its state */
	} text;				       /* PyUnicodeObject */
	__u8 reserved[4];
};
ASSERT_SIZE(struct python_layout, 40);
