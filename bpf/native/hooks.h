/* What the walker of walk.h asks of whoever runs it: words of the stack, rules, and room. */
#pragma once

#include "calls.h"
#include "frames.h"
#include "jit_rules.h"
#include "native/rules.h"
#include "runtime/runtimes.h"

static __always_inline struct stack_piece piece_of(const struct walker *walker)
{
	return (struct stack_piece){ walker->piece_address, walker->piece.words };
}

/* Brings in the piece with @address; or if that is not aligned, its word alone. */
__noinline bool load_piece(struct walker *walker, __u64 address)
{
	if (!walker)
		return false;
	walker->piece_address = NO_PIECE;
	if (address % 8)
		return !bpf_probe_read_user(&walker->piece.words[(address & WORD_IN_PIECE) / 8], 8,
					    (void *)address);
	address &= ~WORD_IN_PIECE;
	if (bpf_probe_read_user(walker->piece.words, STACK_PIECE_SIZE, (void *)address))
		return false;
	walker->piece_address = address;
	return true;
}

static __always_inline bool walker_read(struct walker *walker, __u64 address, __u64 *word)
{
	if (!piece_has(piece_of(walker), address, 0) && !load_piece(walker, address))
		return false;
	*word = word_in(piece_of(walker), address);
	return true;
}

static __always_inline __u32 read_instruction(const struct registers *regs)
{
	__u32 code;

	bpf_probe_read_user(&code, sizeof(code), (void *)register_value(regs, REGISTER_IP));
	return code;
}

static __always_inline __u32 walker_leaf_code(struct walker *walker)
{
	return read_instruction(&walker->state.regs);
}

static __always_inline bool covers(const struct code_range *range, __u64 address)
{
	return address - range->start < range->end - range->start;
}

/* Makes the mapping at @address the current range, and lists it if it is a file's. */
__noinline enum walk_end enter_range(struct walker *walker, __u64 address)
{
	enum mapping_result result;
	__u64 count;

	if (!walker)
		return WALK_NEEDS_MAPPING;
	/* A JVM's code lies in several mappings, and a stack goes to and fro among them. */
	if (walker->has_resumed && is_in_loop(&walker->loop, address)) {
		__u64 start = walker->loop.parts[0].offset;

		walker->range = (struct code_range){ start, start + walker->loop.parts[0].size,
						     start, walker->image };
		walker->state.in_file = false;
		return WALK_GOES_ON;
	}
	for (__u32 i = 0; i < MAX_RANGES && i < walker->range_count; i++) {
		if (covers(&walker->ranges[i], address)) {
			walker->range = walker->ranges[i];
			walker->table = walker->range_tables[i];
			walker->state.in_file = true;
			return WALK_GOES_ON;
		}
	}

	result = find_code_range(walker->mm, address, &walker->search, &walker->range);
	if (result != MAPPING_FOUND)
		return result == MAPPING_NONE ? WALK_BAD_RULE : WALK_NEEDS_MAPPING;
	walker->state.in_file = walker->range.code != 0;
	if (!walker->state.in_file) {
		walker->range.code = walker->image;
		walker->range.offset = walker->range.start;
		walker->met_new_image |= !find_file(walker, walker->image);
		notice_runtime(walker);
		recall_runtime(walker);
		return WALK_GOES_ON;
	}

	walker->table = table_of(walker, walker->range.code);
	notice_runtime(walker);
	count = walker->range_count;
	opaque(count);
	if (count >= MAX_RANGES)
		return WALK_NEEDS_MAPPING;
	walker->ranges[count] = walker->range;
	walker->range_tables[count] = walker->table;
	walker->range_count++;
	return WALK_GOES_ON;
}

static __always_inline __u64 offset_of_code(const struct walker *walker, __u64 address)
{
	return address - walker->range.start + walker->range.offset;
}

/* Sets walker->jit_rule. */
__noinline int find_jit_rule(struct workspace *workspace)
{
	struct walker *walker;
	__u64 loop;

	if (!workspace)
		return 0;
	walker = &workspace->walker;
	loop = middle_of_loop(&walker->loop);
	walker->jit_rule = NO_RULE;
	if (walker->jit == JIT_SAVES_REGISTERS)
		return find_rule_by_return(walker, walker->runtime.base + loop, &walker->jit_rule);
	if (!is_in_loops_frame(walker))
		return 0;
	walker->range.code = walker->runtime.code;
	walker->table = table_of(walker, walker->runtime.code);
	if (find_rule(walker, loop, &walker->jit_rule))
		walker->jit_rule = rule_in_loops_frame(walker->jit_rule);
	walker->range.code = walker->image;
	return 0;
}

static __always_inline enum walk_end find_generated_rule(struct walker *walker, __u64 address,
							 struct unwind_rule *rule)
{
	if (!runs_scripts(walker, address)) {
		if (has_called_python(walker))
			*rule = rule_of_trampoline(&walker->state.regs);
		if (walker->jit && settings.use_tables) {
			find_jit_rule(workspace_of(walker));
			*rule = walker->jit_rule;
		}
		walker->unruled_ip = address;
		walker->unruled_depth = walker->state.depth + 1;
		return WALK_GOES_ON;
	}
	walker->is_paused = !walker->has_resumed;
	if (walker->is_paused)
		return WALK_NEEDS_MAPPING;
	follow_anchor(&walker->state, walker->anchor, rule);
	return WALK_GOES_ON;
}

/*
 * Generated code may leave the frame pointer of its caller alone, which then leads to the caller's
 * caller. That shows if the call there is of a function in the file that makes a frame.
 */
__noinline bool has_skipped_frame(struct walker *walker, __u64 ip)
{
	__u64 *code;

	if (!walker)
		return false;
	code = walker->search.node.words;
	bpf_probe_read_user(code, sizeof(*code), (void *)(ip - sizeof(*code)));
	if (!ends_in_direct_call(*code))
		return false;
	bpf_probe_read_user(code, PROLOGUE_SIZE, (void *)(ip + distance_of_call(*code)));
	return walker->has_skipped = may_begin_frame((__u8 *)code);
}

static __always_inline bool may_recover(const struct walker *walker)
{
	return settings.use_tables && walker->unruled_depth &&
	       !is_compiled_language(walker->language) && !is_32bit_task(&walker->state.regs);
}

static __always_inline enum walk_end walker_find_rule(struct walker *walker, __u64 address,
						      struct unwind_rule *rule)
{
	if (!covers(&walker->range, address)) {
		enum walk_end end = enter_range(walker, address);

		if (end != WALK_GOES_ON)
			return end;
	}
	if (!walker->state.in_file)
		return find_generated_rule(walker, address, rule);
	if (!settings.use_tables)
		return WALK_GOES_ON;
	if (walker->state.guessed && walker->state.depth == walker->unruled_depth &&
	    may_recover(walker) && has_skipped_frame(walker, address + 1))
		return WALK_NO_RULE;
	return find_rule(walker, offset_of_code(walker, address), rule) ? WALK_GOES_ON
									: WALK_NEEDS_TABLE;
}

/* The cache of rules also keeps, under the inverse of its tag, each place that has passed. */
__noinline enum walk_end check_call(struct workspace *workspace, __u64 ip)
{
	struct walker *walker;
	__u64 tag, code;

	if (!workspace)
		return WALK_BAD_RULE;
	walker = &workspace->walker;
	tag = ~rule_tag(walker, offset_of_code(walker, ip));
	if (cache_entry(walker, tag)->tag == tag ||
	    bpf_probe_read_user(&code, sizeof(code), (void *)(ip - sizeof(code))))
		return WALK_GOES_ON;
	if (!ends_in_direct_call(code) && !ends_in_indirect_call(code))
		return WALK_BAD_RULE;
	if (walker->state.in_file)
		cache_entry(walker, tag)->tag = tag;
	return WALK_GOES_ON;
}

static __always_inline enum walk_end walker_check_call(struct walker *walker, __u64 ip)
{
	return check_call(workspace_of(walker), ip) == WALK_GOES_ON ? WALK_GOES_ON : WALK_BAD_RULE;
}

static __always_inline void walker_add_frame(struct walker *walker, __u64 address)
{
	push_frame(workspace_of(walker),
		   make_frame(walker->state.in_file ? FRAME_FILE : FRAME_GENERATED,
			      walker->range.code, offset_of_code(walker, address)));
	note_place(walker, offset_of_code(walker, address));
}
