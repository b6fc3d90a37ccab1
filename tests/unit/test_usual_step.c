/* The short way from a frame to its caller, against the long one. */
#include "unit.h"

#include "stack_piece.h"
#include "unwind_row.h"
#include "walk_state.h"

#define PIECE	    0x7ff00000ULL
#define PIECE_WORDS (STACK_PIECE_SIZE / 8)

struct walker {
	struct walk_state state;
	struct stack_piece piece;
	struct unwind_rule rule;
	int frames;
};

#include "walk.h"

static bool walker_read(struct walker *walker, __u64 address, __u64 *word)
{
	assert_true(piece_has(walker->piece, address, 0));
	*word = word_in(walker->piece, address);
	return true;
}

static __u32 walker_leaf_code(struct walker *walker)
{
	fail_msg("frame %u is no leaf", walker->state.depth);
	return 0;
}

static enum walk_end walker_find_rule(struct walker *walker, __u64 address,
				      struct unwind_rule *rule)
{
	assert_int_equal(address, register_value(&walker->state.regs, REGISTER_IP) - 1);
	*rule = walker->rule;
	return WALK_GOES_ON;
}

static enum walk_end walker_check_call(struct walker *walker, __u64 ip)
{
	fail_msg("frame %u at %llx needs no proof", walker->state.depth, ip);
	return WALK_BAD_RULE;
}

static void walker_add_frame(struct walker *walker, __u64 address)
{
	walker->frames += address != 0;
}

static struct unwind_rule any_rule(u64 *seed)
{
	return (struct unwind_rule){
		.kind = random_below(seed, 2) ? RULE_OFFSET : random_below(seed, RULE_FULL + 1),
		.base = random_below(seed, 16),
		.bp_slot = random_below(seed, 16),
		.bx_slot = random_below(seed, 8),
		.is_derived = !random_below(seed, 8),
		.words = (__s16)(random_below(seed, 64) - 8),
	};
}

/* Around the piece. Some are not known, and some not aligned. */
static struct walk_state any_frame(u64 *seed)
{
	struct walk_state state = { .regs.known = ALL_REGISTERS, .depth = 2, .max_depth = 3 };

	for (int i = 0; i < REGISTER_COUNT; i++)
		state.regs.values[i] = PIECE + 4 * random_below(seed, 3 * PIECE_WORDS) - 512;
	register_forget(&state.regs, random_below(seed, REGISTER_COUNT));
	return state;
}

TEST(a_usual_step_is_that_of_its_rule_or_changes_nothing)
{
	const int tries = 200000;
	__u64 words[PIECE_WORDS];
	int taken = 0;
	u64 seed = 1;

	for (int i = 0; i < PIECE_WORDS; i++)
		words[i] = i % 10 ? 0x400000 + i : 0;
	for (int i = 0; i < tries; i++) {
		struct walker walker = { any_frame(&seed), { PIECE, words }, any_rule(&seed) };
		struct walk_state after = walker.state;

		if (take_usual_step(&after, walker.rule, walker.piece)) {
			assert_int_equal(walk_step(&walker), WALK_GOES_ON);
			after.depth += walker.frames;
			taken++;
		}
		assert_memory_equal(&after, &walker.state, sizeof(after));
	}
	assert_in_range(taken, tries / 100, tries / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_usual_step_is_that_of_its_rule_or_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
