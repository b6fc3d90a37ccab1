/* The script walker at its limits, and its interleaving, on memory that is made up. */
#include "unit.h"

#include "made_python.h"

#define IN_LOOP(sp)	native_place(sp, true)
#define NOT_IN_LOOP(sp) native_place(sp, false)

struct outcome {
	size_t depth;
	u64 first, last; /* the functions of those frames */
	size_t unsent, name_bytes;
};

static struct outcome walk(struct made_python *python)
{
	u32_vec places = { (u32[]){ NOT_IN_LOOP(0), IN_LOOP(0) }, 2 };
	struct two_stacks stacks = { .places = &places, .is_whole = true };
	byte_vec pieces = { 0 };
	struct outcome outcome;

	replay_script(&python->source, &stacks, &pieces);
	outcome = (struct outcome){ stacks.script.len, stacks.script.items[0].function,
				    vec_last(&stacks.script).function };
	outcome.name_bytes = pieces.len;
	vec_for_each(frame, &stacks.script)
		outcome.unsent += frame->function == LOST_NAME_NOT_SENT;
	vec_deinit(&stacks.script);
	vec_deinit(&pieces);
	return outcome;
}

static u64 chain(struct made_python *python, int depth, size_t lines_size)
{
	u64 frame = python->source.runtime.minor >= 12 ? made_frame(python, 0, 0) : 0;

	for (int i = 0; i < depth; i++)
		frame = made_frame(python, made_code(python, "f", "f.py", lines_size), frame);
	return frame;
}

TEST(a_thread_is_sought_among_4096)
{
	CLEANUP(made_python_deinit) struct made_python python;

	made_python_init(&python, 12);
	made_thread(&python, MADE_THREAD, chain(&python, 3, 0));
	for (int others = 0; others < 4095; others++)
		made_thread(&python, 1, 0);
	assert_int_equal(walk(&python).depth, 3);
	made_thread(&python, 1, 0);
	assert_int_equal(walk(&python).first, LOST_NO_THREAD);
}

TEST(a_state_that_was_made_ready_for_another_thread_is_passed_over)
{
	CLEANUP(made_python_deinit) struct made_python python;

	made_python_init(&python, 9);
	made_thread(&python, MADE_THREAD, chain(&python, 2, 0));
	made_thread(&python, MADE_THREAD, 0);
	assert_int_equal(walk(&python).depth, 2);
}

TEST(a_chain_that_goes_in_a_circle_has_no_frames)
{
	for (u8 minor = 8; minor <= 12; minor++) {
		CLEANUP(made_python_deinit) struct made_python python;
		u64 code, outermost, frame;

		made_python_init(&python, minor);
		code = made_code(&python, "f", "f.py", 0);
		frame = outermost = made_frame(&python, code, 0);
		for (int i = 0; i < 6; i++)
			frame = made_frame(&python, code, frame);
		made_python_put(&python, outermost + python.source.runtime.python.frame.previous,
				frame);
		made_thread(&python, MADE_THREAD, frame);
		assert_int_equal(walk(&python).depth, 1);
		assert_int_equal(walk(&python).first, LOST_GARBAGE);
	}
}

TEST(a_chain_that_breaks_keeps_its_inner_frames)
{
	CLEANUP(made_python_deinit) struct made_python python;
	struct outcome outcome;

	made_python_init(&python, 11);
	made_thread(&python, MADE_THREAD,
		    made_frame(&python, made_code(&python, "f", "f.py", 0), 8));
	outcome = walk(&python);
	assert_int_equal(outcome.depth, 2);
	assert_true(outcome.first >= SCRIPT_MARKS);
	assert_int_equal(outcome.last, LOST_UNREADABLE);
}

TEST(an_object_with_strings_in_the_right_places_is_no_code_object)
{
	CLEANUP(made_python_deinit) struct made_python python;
	u64 code;

	made_python_init(&python, 9);
	python.bytes_type = python.text_type;
	code = made_code(&python, "f", "f.py", 0);
	made_thread(&python, MADE_THREAD, made_frame(&python, code, 0));
	assert_int_equal(walk(&python).first, LOST_GARBAGE);
}

TEST(names_beyond_the_budget_of_a_walk_are_lost_but_their_frames_stay)
{
	CLEANUP(made_python_deinit) struct made_python python;
	struct outcome outcome;

	made_python_init(&python, 12);
	made_thread(&python, MADE_THREAD, chain(&python, 40, LONGEST_LINE_TABLE));
	outcome = walk(&python);
	assert_int_equal(outcome.depth, 40);
	assert_int_equal(outcome.unsent, 40 - (MIB / LONGEST_LINE_TABLE - 1));
}

TEST(lines_leave_room_for_the_name_in_the_smallest_budget)
{
	CLEANUP(made_python_deinit) struct made_python python;
	struct outcome outcome;

	made_python_init(&python, 12);
	python.source.name_budget = 32 * KIB;
	made_thread(&python, MADE_THREAD, chain(&python, 1, LONGEST_LINE_TABLE));
	outcome = walk(&python);
	assert_true(outcome.first >= SCRIPT_MARKS);
	assert_in_range(outcome.name_bytes, 16 * KIB, 18 * KIB);
}

#define LIST(type, ...) (type[]){ __VA_ARGS__ }, ARRAY_SIZE(((type[]){ __VA_ARGS__ }))

/* Anchors and levels are leaf first. */
static void check_levels(bool is_whole, u32 *native, size_t native_count, const u32 *anchors,
			 size_t count, const u32 *levels, size_t level_count)
{
	struct two_stacks stacks = { .places = &(u32_vec){ native, native_count }, is_whole };

	for (size_t i = 0; i < count; i++)
		vec_push(&stacks.script, { .anchor = anchors[i] });
	interleave_stacks(&stacks);
	assert_int_equal(level_count, count);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(stacks.script.items[i].level, levels[i]);
	vec_deinit(&stacks.script);
}

TEST(an_address_finds_its_native_frame_whatever_the_function)
{
	check_levels(true,
		     LIST(u32, IN_LOOP(0x100), NOT_IN_LOOP(0x200), NOT_IN_LOOP(0x300),
			  IN_LOOP(0x400), NOT_IN_LOOP(0x500)),
		     LIST(u32, ANCHOR_AT(0x210), ANCHOR_SAME_CALL, ANCHOR_AT(0x4f8)),
		     LIST(u32, 3, 3, 1));
}

TEST(a_signal_stack_above_the_threads_holds_no_anchor_of_that)
{
	check_levels(true, LIST(u32, NOT_IN_LOOP(0x9000), IN_LOOP(0x100), NOT_IN_LOOP(0x200)),
		     LIST(u32, ANCHOR_AT(0x110)), LIST(u32, 1));
}

TEST(a_leaf_that_has_no_frame_yet_is_passed_over)
{
	check_levels(true, LIST(u32, IN_LOOP(0), IN_LOOP(8), IN_LOOP(16), NOT_IN_LOOP(24)),
		     LIST(u32, ANCHOR_NEXT_CALL, ANCHOR_NEXT_CALL), LIST(u32, 2, 1));
}

TEST(frames_beyond_a_broken_native_stack_go_outside_it)
{
	check_levels(false, LIST(u32, IN_LOOP(0x100), NOT_IN_LOOP(0x200)),
		     LIST(u32, ANCHOR_AT(0x110), ANCHOR_AT(0x800), ANCHOR_NEXT_CALL),
		     LIST(u32, 1, 0, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thread_is_sought_among_4096),
		cmocka_unit_test(a_state_that_was_made_ready_for_another_thread_is_passed_over),
		cmocka_unit_test(a_chain_that_goes_in_a_circle_has_no_frames),
		cmocka_unit_test(a_chain_that_breaks_keeps_its_inner_frames),
		cmocka_unit_test(an_object_with_strings_in_the_right_places_is_no_code_object),
		cmocka_unit_test(names_beyond_the_budget_of_a_walk_are_lost_but_their_frames_stay),
		cmocka_unit_test(lines_leave_room_for_the_name_in_the_smallest_budget),
		cmocka_unit_test(an_address_finds_its_native_frame_whatever_the_function),
		cmocka_unit_test(a_signal_stack_above_the_threads_holds_no_anchor_of_that),
		cmocka_unit_test(a_leaf_that_has_no_frame_yet_is_passed_over),
		cmocka_unit_test(frames_beyond_a_broken_native_stack_go_outside_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
