#include "worker/architecture.h"
#include "worker/arm64/frame_rules.h"

static const struct unwind_rule full_rule = { .kind = RULE_FULL };

u8 word_size_of(const GElf_Ehdr *header)
{
	return header->e_machine == EM_AARCH64 ? 8 : 0;
}

u64 register_of_column(u8 word_size __attribute__((unused)), u64 column)
{
	return column;
}

struct unwind_rule rule_with_record(enum rule_kind kind, s64 size, s64 return_at, enum fp_place fp)
{
	const s64 reach = 1 << (SLOT_BITS - 1);

	if (!is_words(size, 1, MOST_WORDS) || return_at >= 0)
		return full_rule;
	if (is_words(return_at, -reach, -1))
		return (struct unwind_rule){ kind, fp, (s32)(return_at / 8), .words = size / 8 };
	if (is_words(size + return_at, 0, reach - 1))
		return (struct unwind_rule){ kind, fp, (s32)((size + return_at) / 8),
					     .words = size / 8 };
	return full_rule;
}

struct unwind_rule rule_with_link(s64 size, u64 number, enum fp_place fp)
{
	if (!is_words(size, 0, MOST_WORDS) || number > ARM64_LR)
		return full_rule;
	return (struct unwind_rule){ RULE_IN_REGISTER, fp, (s32)number, .words = size / 8 };
}

static enum fp_place place_of_fp(struct place fp, struct place pc)
{
	if (fp.kind == UNCHANGED)
		return FP_UNCHANGED;
	return fp.kind == AT_CFA && pc.kind == AT_CFA && fp.value == pc.value - 8LL ? FP_IN_RECORD
										    : FP_UNKNOWN;
}

/* Before anything is saved, a loop may make a large frame a page at a time. */
static struct unwind_rule rule_of_probe(const struct cfi_frame *frame)
{
	if (frame->cfa_register >= ARM64_LR || !is_words(frame->cfa_offset, 0, MOST_WORDS))
		return full_rule;
	return (struct unwind_rule){ RULE_PROBING, FP_UNCHANGED, (s32)frame->cfa_register,
				     .words = frame->cfa_offset / 8 };
}

struct unwind_rule rule_of_cfi(const struct cie *cie, const struct cfi_frame *frame)
{
	struct place pc;
	enum fp_place fp;

	if (!frame)
		return full_rule;
	pc = frame->places[ARM64_PC];
	fp = place_of_fp(frame->places[ARM64_FP], pc);
	if (pc.kind == UNDEFINED)
		return (struct unwind_rule){ RULE_ENTRY };
	if (frame->has_cfa_expression || frame->is_cfa_indirect ||
	    frame->places[ARM64_SP].kind != UNCHANGED)
		return full_rule;
	if (pc.kind == AT_CFA && frame->cfa_register == ARM64_FP)
		return rule_with_record(RULE_FROM_FP, frame->cfa_offset, pc.value, fp);
	if (frame->cfa_register != ARM64_SP)
		return pc.kind == UNCHANGED && fp == FP_UNCHANGED ? rule_of_probe(frame)
								  : full_rule;
	/* glibc's lazy binding has left out of its frame the two words that the PLT has pushed. */
	if (pc.kind == AT_CFA && pc.value == 8)
		return frame->cfa_offset == -16
			       ? rule_without_frame()
			       : rule_with_record(RULE_FROM_SP, (s64)(frame->cfa_offset + 16ULL),
						  -8, fp);
	if (pc.kind == AT_CFA)
		return rule_with_record(RULE_FROM_SP, frame->cfa_offset, pc.value, fp);
	if (pc.kind == IN_REGISTER)
		return rule_with_link(frame->cfa_offset, (u64)pc.value, fp);
	return pc.kind == UNCHANGED ? rule_with_link(frame->cfa_offset, cie->return_register, fp)
				    : full_rule;
}
