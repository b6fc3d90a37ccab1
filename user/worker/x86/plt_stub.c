#include "worker/architecture.h"

/* The slot of the stub at @address, or 0 if there is no stub. */
static u64 slot_of_stub(struct cursor code, u64 address)
{
	const u8 *start = code.at;
	s64 distance;

	cursor_accept(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	if (cursor_accept(&code, "\x41\xbb"))	  /* mold: mov $index, %r11d */
		cursor_u32(&code);
	cursor_accept(&code, "\xf2");	  /* bnd */
	cursor_expect(&code, "\xff\x25"); /* jmp *distance(%rip) */
	distance = cursor_int(&code, 4);
	return code.failed ? 0 : address + (u64)(code.at - start) + (u64)distance;
}

/* A stub is 8 or 16 bytes, and ends where the next one starts. */
struct plt_stub plt_stub_at(struct cursor code, u64 address)
{
	u64 slot = slot_of_stub(code, address);

	return (struct plt_stub){ slot, slot && !slot_of_stub(cursor_from(code, 8), address + 8)
						? 16
						: 8 };
}
