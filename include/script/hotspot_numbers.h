/* HotSpot packs a number into 1 to 5 bytes, of which all but the last are among the highest 64. */
#pragma once

#include "shared_types.h"

#define HOTSPOT_HIGH_BYTE      192
#define HOTSPOT_LONGEST_NUMBER 5

/* In place of an index in the bytecode. */
#define NOWHERE_IN_METHOD (~0U)

struct hotspot_number {
	__u32 value, size;
};

/* At the low end of @bytes. From JDK 20 on, no byte of it is zero. */
static __always_inline struct hotspot_number hotspot_unpack(__u64 bytes, __u32 major)
{
	struct hotspot_number number = { 0, 0 };
	__u32 excluded = major >= 20;

	while (number.size < HOTSPOT_LONGEST_NUMBER) {
		__u32 byte = bytes >> 8 * number.size & 0xff;

		number.value += (byte - excluded) << 6 * number.size++;
		if (byte < HOTSPOT_HIGH_BYTE)
			break;
	}
	return number;
}
