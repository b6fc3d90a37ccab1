/* Our tables against libdw, wherever a row of either begins, in some of Debian's large files. */
#include "unit.h"

#include <dwarf.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <unistd.h>

#include "tables/flat.h"
#include "tables/unwind_rows.h"
#include "worker/unwind_table.h"

/* A rule in libdw's terms. */
struct operations {
	Dwarf_Op *items, room[3];
	size_t len;
};

struct comparison {
	unwind_rows rows;
	Dwarf_CFI *cfi;
	size_t next_row, compared, full;
};

static bool matches(const struct operations *found, const Dwarf_Op *expected, size_t count)
{
	if (found->len != count)
		return false;
	for (size_t i = 0; i < count; i++)
		if (found->items[i].atom != expected[i].atom ||
		    found->items[i].number != expected[i].number ||
		    found->items[i].number2 != expected[i].number2)
			return false;
	return true;
}

#define IS(found, ...) \
	matches(found, (Dwarf_Op[]){ __VA_ARGS__ }, ARRAY_SIZE(((Dwarf_Op[]){ __VA_ARGS__ })))

static void find_register(Dwarf_Frame *frame, int number, struct operations *place)
{
	assert_int_equal(
		dwarf_frame_register(frame, number, place->room, &place->items, &place->len), 0);
}

static bool is_in_slot(const struct operations *place, u64 slot)
{
	return IS(place, { DW_OP_call_frame_cfa }, { DW_OP_plus_uconst, -8 * slot });
}

static bool agrees_on_register(Dwarf_Frame *frame, int number, u64 slot)
{
	struct operations place;

	find_register(frame, number, &place);
	/* libdw calls bx undefined where nothing is said of it, so that cannot be told apart. */
	if (!place.len)
		return slot == SLOT_UNCHANGED || (slot == SLOT_UNKNOWN && place.items);
	if (IS(&place, { DW_OP_call_frame_cfa }, { DW_OP_breg6 }))
		return slot == SLOT_AT_BP;
	for (u64 candidate = SLOT_FIRST;
	     candidate <= (number == X86_BX ? SLOT_DEEPEST_FOR_BX : SLOT_DEEPEST); candidate++)
		if (is_in_slot(&place, candidate))
			return slot == candidate;
	return slot == SLOT_UNKNOWN;
}

static bool agrees_on_cfa(Dwarf_Frame *frame, struct unwind_rule rule)
{
	const Dwarf_Op load = { DW_OP_breg0 + rule.base,
				8LL * (rule.words >> INDIRECT_ADDEND_BITS) };
	const u64 addend = 8ULL * (rule.words & ((1 << INDIRECT_ADDEND_BITS) - 1));
	struct operations cfa;

	assert_int_equal(dwarf_frame_cfa(frame, &cfa.items, &cfa.len), 0);
	switch (rule.kind) {
	case RULE_OFFSET:
		return IS(&cfa, { DW_OP_bregx, rule.base, 8LL * rule.words });
	case RULE_LARGE:
	case RULE_PROBING:
		return IS(&cfa, { DW_OP_bregx, rule.kind == RULE_LARGE ? X86_SP : X86_R11,
				  8LL * (rule.base << 16 | (u16)rule.words) });
	case RULE_POPPED:
		return IS(&cfa, { DW_OP_bregx, X86_SP });
	case RULE_INDIRECT:
		return addend ? IS(&cfa, load, { DW_OP_deref }, { DW_OP_plus_uconst, addend })
			      : IS(&cfa, load, { DW_OP_deref });
	case RULE_PLT:
		return IS(&cfa, { DW_OP_breg7, 8 }, { DW_OP_breg16 }, { DW_OP_lit15 },
			  { DW_OP_and }, { DW_OP_lit0 + rule.words }, { DW_OP_ge }, { DW_OP_lit3 },
			  { DW_OP_shl }, { DW_OP_plus });
	default:
		return false;
	}
}

static bool agrees(Dwarf_Frame *frame, struct unwind_rule rule)
{
	struct operations ip;
	bool is_signal;

	find_register(frame, dwarf_frame_info(frame, NULL, NULL, &is_signal), &ip);
	if (is_signal)
		return rule.kind == RULE_SIGNAL;
	if (!ip.len)
		return rule.kind == RULE_ENTRY;
	if (rule.kind == RULE_FULL)
		return true;
	return (rule.kind == RULE_POPPED ? IS(&ip, { DW_OP_regx, rule.base })
					 : is_in_slot(&ip, 1)) &&
	       agrees_on_cfa(frame, rule) && agrees_on_register(frame, X86_BP, rule.bp_slot) &&
	       agrees_on_register(frame, X86_BX, rule.bx_slot);
}

static void compare_at(struct comparison *comparison, Dwarf_Frame *frame, u64 offset)
{
	struct unwind_rule rule = unwind_rows_find(comparison->rows, offset);

	if (!agrees(frame, rule))
		fail_msg("at offset %#" PRIx64 ": kind %d, base %d, words %d, bp %d, bx %d", offset,
			 rule.kind, rule.base, rule.words, rule.bp_slot, rule.bx_slot);
	comparison->compared++;
	comparison->full += rule.kind == RULE_FULL;
}

/* Compares all through libdw's row at @offset, and returns where that ends. */
static u64 compare_row(struct comparison *comparison, const struct segment *segment, u64 offset)
{
	const u64 shift = segment->address - segment->offset;
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Addr end;

	if (dwarf_cfi_addrframe(comparison->cfi, offset + shift, &frame))
		return offset + 1;
	dwarf_frame_info(frame, NULL, &end, NULL);
	compare_at(comparison, frame, offset);
	for (; comparison->next_row < comparison->rows.len; comparison->next_row++) {
		u64 start = comparison->rows.items[comparison->next_row].offset;

		if (start >= end - shift)
			break;
		if (start > offset)
			compare_at(comparison, frame, start);
	}
	return end - shift;
}

static void open_first(struct elf_set *set, const char *pattern)
{
	int fds[REQUEST_FILES] = { -1, -1, -1 };
	glob_t paths;

	assert_int_equal(glob(pattern, 0, NULL, &paths), 0);
	fds[FILE_MAIN] = open(paths.gl_pathv[0], O_RDONLY | O_CLOEXEC);
	globfree(&paths);
	elf_version(EV_CURRENT);
	assert_succeeds(elf_set_init(set, fds));
	close(fds[FILE_MAIN]);
}

static void compare_file(const char *pattern)
{
	struct comparison comparison = { 0 };
	byte_vec flat = { 0 };
	struct elf_set set;

	open_first(&set, pattern);
	build_thorough_table(&set, &(struct outlet){ &flat });
	comparison.rows = unwind_rows_of(&flat);
	for (size_t i = 1; i < comparison.rows.len; i++)
		assert_true(comparison.rows.items[i - 1].offset < comparison.rows.items[i].offset);

	comparison.cfi = dwarf_getcfi_elf(set.files[FILE_MAIN]);
	vec_for_each(segment, &set.segments)
		for (u64 offset = segment->offset; offset < segment->offset + segment->size;)
			offset = compare_row(&comparison, segment, offset);
	assert_true(comparison.compared > 10000);
	assert_in_range(comparison.full, 0, comparison.compared / 1000);
	dwarf_cfi_end(comparison.cfi);
	elf_set_deinit(&set);
	vec_deinit(&flat);
}

TEST(libc_has_the_rules_of_libdw)
{
	compare_file("/lib/x86_64-linux-gnu/libc.so.6");
}

TEST(libstdcxx_has_the_rules_of_libdw)
{
	compare_file("/usr/lib/x86_64-linux-gnu/libstdc++.so.6");
}

/* The cold part of its interpreter is large and has one rule, which deriving must not spoil. */
TEST(python_has_the_rules_of_libdw)
{
	compare_file("/usr/bin/python3");
}

TEST(cc1_has_the_rules_of_libdw)
{
	compare_file("/usr/lib*/gcc/x86_64-linux-gnu/*/cc1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(libc_has_the_rules_of_libdw),
		cmocka_unit_test(libstdcxx_has_the_rules_of_libdw),
		cmocka_unit_test(python_has_the_rules_of_libdw),
		cmocka_unit_test(cc1_has_the_rules_of_libdw),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
