#include "instructions.h"
#include "worker/architecture.h"

#define JUMP_BY_X17 0xd61f0220
/* ldr x17, [x16, #n] */
#define LOAD_X17      0xf9400211
#define LOAD_X17_MASK 0xffc003ff
#define LONGEST_STUB  24

/* [bti c;] adrp x16, page; ldr x17, [x16, #n]; [add x16, x16, #n;] [autia1716;] br x17 */
struct plt_stub plt_stub_at(struct cursor code, u64 address)
{
	u32 first = cursor_u32(&code), size = INSTRUCTION_SIZE, load;
	u64 page;

	if (first == CALL_LANDING_PAD) {
		first = cursor_u32(&code);
		size += INSTRUCTION_SIZE;
	}
	page = page_loaded_by(first, address + size - INSTRUCTION_SIZE);
	load = cursor_u32(&code);
	if (page && (load & LOAD_X17_MASK) == LOAD_X17)
		for (size += 2 * INSTRUCTION_SIZE; size <= LONGEST_STUB; size += INSTRUCTION_SIZE)
			if (cursor_u32(&code) == JUMP_BY_X17)
				return (struct plt_stub){ page + 8ULL * bits_of(load, 10, 12),
							  size };
	return (struct plt_stub){ 0, INSTRUCTION_SIZE };
}
