/*
 * compare_rules [-v] FILE
 *
 * Derives FILE's rules as if it had no tables, and holds them against those of its CFI at each
 * instruction. Prints the bytes that the CFI describes, those that got a rule, those that agree,
 * and the microseconds that deriving took. With -v it first lists the stretches that do not agree.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "decode/instruction.h"
#include "tables/unwind_rows.h"
#include "worker/architecture.h"
#include "worker/cfi_program.h"
#include "worker/derive.h"

struct comparison {
	struct elf_set set;
	unwind_rows described, derived;
	u64 bytes, with_rule, agreeing;
	bool is_verbose;
};

#if HAS_LINK_REGISTER
static s64 return_at(struct unwind_rule rule)
{
	return rule.slot < 0 ? rule.slot : rule.slot - (s64)rule.words;
}

/* Whether the frame pointer is at the record, which we count from, can be told from the CFI. */
static bool agree(struct unwind_rule ours, struct unwind_rule theirs)
{
	bool ours_is_saved = ours.kind == RULE_FROM_SP || ours.kind == RULE_FROM_FP;
	bool theirs_is_saved = theirs.kind == RULE_FROM_SP || theirs.kind == RULE_FROM_FP;
	bool same_cfa = (ours.kind == RULE_FROM_FP) == (theirs.kind == RULE_FROM_FP) &&
			ours.words == theirs.words;

	if (ours_is_saved && theirs_is_saved)
		return return_at(ours) == return_at(theirs) && ours.fp == theirs.fp &&
		       (same_cfa || (ours.kind != theirs.kind && ours.fp == FP_IN_RECORD));
	/* From when a register is stored until it changes, it is in both places. */
	if (ours_is_saved && theirs.kind == RULE_IN_REGISTER)
		return same_cfa || ours.kind == RULE_FROM_FP;
	return same_cfa && ours.kind == theirs.kind && ours.slot == theirs.slot;
}
#else
/* From when a register is pushed until it changes, and once it is popped, it is in both places. */
static bool agree_on_slot(u8 ours, u8 theirs)
{
	return ours == theirs || (ours == SLOT_UNCHANGED && theirs != SLOT_UNKNOWN) ||
	       (theirs == SLOT_UNCHANGED && ours != SLOT_UNKNOWN);
}

static bool agree(struct unwind_rule ours, struct unwind_rule theirs)
{
	return ours.kind == theirs.kind && ours.base == theirs.base && ours.words == theirs.words &&
	       agree_on_slot(ours.bp_slot, theirs.bp_slot) &&
	       agree_on_slot(ours.bx_slot, theirs.bx_slot);
}
#endif

static u32 bits_in(struct unwind_rule rule)
{
	u32 bits;

	memcpy(&bits, &rule, sizeof(bits));
	return bits;
}

static void compare_function(void *context, const struct fde *fde)
{
	struct comparison *comparison = context;
	struct cursor code = elf_set_code(&comparison->set, fde->start);
	struct instruction instruction;
	bool did_agree = true, may_run = true;
	u64 offset;

	for (u64 at = fde->start; at < fde->end && elf_set_offset(&comparison->set, at, &offset);
	     at += instruction.size) {
		struct unwind_rule ours = unwind_rows_find(comparison->derived, offset);
		struct unwind_rule theirs = unwind_rows_find(comparison->described, offset);
		bool agrees = agree(ours, theirs);

		decode_instruction(&code, at, &instruction);
		may_run |= !instruction.is_padding;
		if (!may_run)
			continue;
		may_run = goes_onward(&instruction);
		comparison->bytes += instruction.size;
		comparison->with_rule += rule_is_none(ours) ? 0 : instruction.size;
		comparison->agreeing += agrees ? instruction.size : 0;
		if (comparison->is_verbose && !agrees && did_agree)
			printf("%" PRIx64 " in %" PRIx64 ": %08x for %08x\n", at, fde->start,
			       bits_in(ours), bits_in(theirs));
		did_agree = agrees;
	}
}

static void add_described(void *builder, const struct fde *fde)
{
	add_fde_rows(builder, fde);
}

static unwind_rows take_rows(struct row_builder *builder, byte_vec *flat)
{
	row_builder_put(builder, &(struct outlet){ flat });
	row_builder_deinit(builder);
	return unwind_rows_of(flat);
}

int main(int argc, char **argv)
{
	struct comparison comparison = { .is_verbose = argc == 3 };
	struct row_builder described = { &comparison.set }, derived = { &comparison.set };
	byte_vec flats[2] = { 0 };
	int fds[REQUEST_FILES];
	u64 start, elapsed;

	if (argc < 2 || argc > 3)
		errx(2, "usage: compare_rules [-v] FILE");
	memset(fds, -1, sizeof(fds));
	fds[FILE_MAIN] = open(argv[argc - 1], O_RDONLY);
	if (elf_set_init(&comparison.set, fds))
		errx(1, "%s: not an ELF file", argv[argc - 1]);

	cfi_visit(&comparison.set, add_described, &described);
	comparison.described = take_rows(&described, &flats[0]);
	start = monotonic_ns();
	add_undescribed_code(&derived);
	derive_rules(&derived, true);
	comparison.derived = take_rows(&derived, &flats[1]);
	elapsed = monotonic_ns() - start;

	cfi_visit(&comparison.set, compare_function, &comparison);
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", comparison.bytes,
	       comparison.with_rule, comparison.agreeing, elapsed / NS_PER_US);
	vec_deinit(&flats[0]);
	vec_deinit(&flats[1]);
	elf_set_deinit(&comparison.set);
	return 0;
}
