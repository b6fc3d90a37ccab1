/* Where one version of V8 keeps what a walk reads. Members are offsets, unless they say so. */
#pragma once

#include "shared_types.h"

struct v8_layout {
	/* A bit for each type of frame: */
	__u32 exit_frames; /* that call C++ */
	__u32 wasm_frames;
	/* The numbers of the types of objects: */
	struct {
		__u16 first_function, last_function, shared, scope, script, debug_info;
		__u16 bytecode, bytes, code, instructions;
	} types;
	struct {
		__u8 shared;
	} function;
	struct {
		__u8 scope, script, flags;
	} shared;
	struct {
		__u8 variables, start; /* the second is 0 if that follows the names */
	} scope;
	struct {
		__u8 start, positions;
	} bytecode;
	struct {
		__u8 header_size; /* of the object that has the instructions */
		__u8 start;	  /* 0 if that is the Code itself */
		__u8 size, flags, data, positions;
		__u8 baseline_kind;
		__u8 maglev_kind; /* if v8_maglev.h can read that code */
	} code;
	/* In what optimized code has for its deoptimizer: */
	struct {
		__u8 literals, serial, shared, inlinings;
		__u8 is_shared_wrapped;
	} data;
};
