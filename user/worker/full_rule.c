#include "worker/full_rule.h"

#include <dwarf.h>

#include "registers.h"
#include "tables/full_rule.h"
#include "worker/named_symbols.h"

static void put_operations(byte_vec *flat, const Dwarf_Op *operations, size_t count)
{
	VEC(struct dwarf_operation) copy = { 0 };

	for (size_t i = 0; i < count; i++)
		vec_push(&copy,
			 { operations[i].atom, operations[i].number, operations[i].number2 });
	flat_put_vec(flat, &copy);
	vec_deinit(&copy);
}

static Dwarf_Frame *find_frame(struct elf_set *set, u64 address)
{
	Dwarf_Frame *frame;
	Dwarf_CFI *cfi;

	if (!set->eh_frame)
		set->eh_frame = dwarf_getcfi_elf(set->files[FILE_MAIN]);
	if (!dwarf_cfi_addrframe(set->eh_frame, address, &frame))
		return frame;
	cfi = dwarf_getcfi(elf_set_dwarf(set, FILE_MAIN));
	return dwarf_cfi_addrframe(cfi, address, &frame) ? NULL : frame;
}

void build_full_rule(struct elf_set *set, u64 offset, byte_vec *flat)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *operations, room[3];
	size_t count;
	u64 address;

	/* 32-bit code numbers its registers in another way. */
	if (is_of_this_machine(set) &&
	    offset_to_address(set->segments.items, set->segments.len, offset, &address))
		frame = find_frame(set, address);
	if (!frame || dwarf_frame_cfa(frame, &operations, &count))
		return;
	put_operations(flat, operations, count);
	for (int number = 0; number < REGISTER_COUNT; number++) {
		int column =
			number == REGISTER_IP ? dwarf_frame_info(frame, NULL, NULL, NULL) : number;

		if (dwarf_frame_register(frame, column, room, &operations, &count))
			count = 0;
		/* Nothing is said of a return address that is still in its register. */
		if (column != number && !count && !operations)
			put_operations(flat, &(Dwarf_Op){ DW_OP_regx, column }, 1);
		else
			put_operations(flat, operations, count);
	}
}
