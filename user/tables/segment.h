/* Code is sampled by file offset, but symbols and DWARF speak of link-time addresses. */
#pragma once

#include "base/compiler.h"

/* An executable PT_LOAD. */
struct segment {
	u64 offset, address, size;
};

static inline bool offset_to_address(const struct segment *segments, size_t count, u64 offset,
				     u64 *address)
{
	for (size_t i = 0; i < count; i++) {
		if (offset - segments[i].offset < segments[i].size) {
			*address = offset - segments[i].offset + segments[i].address;
			return true;
		}
	}
	return false;
}

static inline bool address_to_offset(const struct segment *segments, size_t count, u64 address,
				     u64 *offset)
{
	for (size_t i = 0; i < count; i++) {
		if (address - segments[i].address < segments[i].size) {
			*offset = address - segments[i].address + segments[i].offset;
			return true;
		}
	}
	return false;
}
