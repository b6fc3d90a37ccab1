/* Where one JVM keeps what a walk reads. Members are offsets, unless they say otherwise. */
#pragma once

#include "shared_types.h"

/* What libjvm's file tells. The rest is in the tables that the first two lead to. */
enum hotspot_symbol {
	HOTSPOT_STRUCTS,
	HOTSPOT_TYPES,
	HOTSPOT_STUB_LIST,
	HOTSPOT_NOTES_ALL_PLACES, /* and not just safepoints */
	/* For virtual threads, of which those tables say nothing: */
	HOTSPOT_RETURN_BARRIER,
	HOTSPOT_ENTRY_RETURN,
	HOTSPOT_REFERENCE_SIZE,
	HOTSPOT_CONTINUATION_TAIL,
	HOTSPOT_CHUNK_PARENT,
	HOTSPOT_CHUNK_SP,
	HOTSPOT_CHUNK_BOTTOM,
	HOTSPOT_CHUNK_STACK,
	HOTSPOT_SYMBOLS,
};

/* The parts of a compiled method. */
enum hotspot_section {
	SECTION_CODE,
	SECTION_STUBS,
	SECTION_DEOPTIMIZER,
	SECTION_HANDLE_DEOPTIMIZER,
	SECTION_PLACES,
	SECTION_PLACES_END,
	SECTION_SCOPES,
	SECTION_METADATA,
	HOTSPOT_SECTIONS,
};

#define HOTSPOT_HEAPS 3

/* Each byte of the map at @segments says how far back the block with that segment begins. */
struct hotspot_heap {
	__u64 start, end, segments;
};

/* Variables are read anew by each walk, since a JVM that has just started has not set them. */
struct hotspot_layout {
	struct hotspot_heap heaps[HOTSPOT_HEAPS];
	struct {
		__u64 interpreter, call_stub_return, threads, stub_list;
		__u64 return_barrier, entry_return, notes_all_places;
		__u64 archive, archive_end;
	} variables; /* their addresses, or 0 */
	struct {
		__u64 tail, parent, sp, bottom, stack;
		__u64 reference_size, reference_base, reference_shift;
	} chunk; /* likewise, of variables that have offsets and sizes */
	/* A section is at the pointer in one member, or else at the blob, plus what another has. */
	struct {
		__u16 pointer, offset;
	} sections[HOTSPOT_SECTIONS];
	struct {
		__u16 size, method, compile_id, original_pc;
	} nmethod;
	struct {
		__u16 anchor, stack_base, state, next;
	} thread;
	struct {
		__u16 name, source;
	} class;
	struct {
		__u8 size, name, length, header_size, frame_complete, frame_size;
		__u8 has_short_members;
	} blob;
	struct {
		__u8 size, used, segment_shift;
	} block;
	struct {
		__u8 constant_part, size, pool, words, flags, code_size, name;
	} method;
	struct {
		__u8 size, holder, source;
	} pool;
	struct {
		__u8 length, body;
	} symbol;
	struct {
		__u8 start, size;
	} interpreter;
	struct {
		__u8 length, items;
	} thread_list;
};
